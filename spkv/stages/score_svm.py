"""Score trials with the SVMs of train-svm (Zhang et al., eq. 11).

TESTS and the Z cohort are features, statistics or models; the T cohort is SVMs. An utterance that was one of
the SVMs' impostors gets its held-out score, so the impostors can be the Z cohort.

Example:
  spkv score-svm --z-cohort cohort_stats.h5 --t-cohort cohort_svms.h5 jfa.h5 svms.h5 stats.h5 trials svm.h5
"""

import logging
from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Array, Floats, Ints
from spkv.core.items import Items
from spkv.core.scoring.supervectors import inner_products
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.kernel_space import KernelSpace
from spkv.stages.scorers.scorer import Scorer
from spkv.system.source import TEST_KINDS, Source

SAME_LENGTH = 1e-3
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    pass


@dataclass(frozen=True)
class SvmTests:
    """to_impostors: the kernel (tests, impostors), with no columns if the SVMs are folded.

    impostor: which of the impostors each test is, or -1.
    """

    vectors: Floats
    to_impostors: Floats
    impostor: Ints

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice) -> "SvmTests":
        return SvmTests(self.vectors[rows], self.to_impostors[rows], self.impostor[rows])


class SvmScorer(Scorer):
    """A model's row is its arrays side by side: weights or vector, bias, any duals, any held-out scores."""

    def __init__(self, background: Archive, svms: Archive) -> None:
        record = svms.record
        enrolled = next(entry for entry in record.lineage if entry["digest"] == record.inputs[1])["options"]
        self._space = KernelSpace(background, enrolled, record.options)
        self._impostors, self._lengths = svms.read_items("impostors/"), svms.read("impostors/lengths")
        self._impostor_vectors = None if self._space.kernel.is_linear else svms.read("impostors/vectors")
        self._holds_out = "held_out" in svms

    def model_side(self, models: Source, rows: Ints) -> Array:
        names = [name for name in ("weights", "vector", "bias", "duals", "held_out") if name in models]
        arrays = [models.array(name, rows).reshape(len(rows), -1) for name in names]
        return np.hstack(arrays, dtype=arrays[0].dtype)

    def test_side(self, tests: Source, rows: Ints) -> SvmTests:
        kernel, vectors = self._space.kernel, self._space.vectors(tests, rows)
        impostor = self._impostors.find(tests.items.ids[rows])
        # The id alone could be that of another corpus's utterance.
        is_same = np.isclose(np.sqrt(np.vecdot(vectors, vectors)), self._lengths[impostor], SAME_LENGTH, 0)
        vectors = kernel.prepared(vectors)
        known = self._impostor_vectors
        to_impostors = vectors[:, :0] if known is None else kernel(vectors, known)
        return SvmTests(vectors, to_impostors, np.where(is_same & self._holds_out, impostor, -1))

    def compare(self, models: Array, tests: SvmTests) -> Floats:
        size, count = tests.vectors.shape[1], len(self._impostors)
        scores = self._space.kernel(models[:, :size], tests.vectors).astype(np.float64)
        if self._impostor_vectors is not None:
            own, others = models[:, size + 1, None], models[:, size + 2 : size + 2 + count]
            scores = own * scores + inner_products(others, tests.to_impostors)
        scores += models[:, size, None]
        seen = tests.impostor >= 0
        scores[:, seen] = models[:, tests.impostor[seen] - count]
        return scores


def run(
    background: StrPath,
    svms: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    base, machines = Archive(background, *BACKGROUNDS), _svm_archive(svms)
    if options.t_cohort:
        _refuse_other_setup(machines, _svm_archive(options.t_cohort))

    def scorer() -> Scorer:
        if options.z_cohort:
            _report_overlap(machines, Archive(options.z_cohort).items)
        return SvmScorer(base, machines)

    sides = machines, Archive(tests, *TEST_KINDS)
    write_scores("score-svm", scorer, [base], *sides, trials, scores, options, TEST_KINDS)


def _svm_archive(path: StrPath) -> Archive:
    archive = Archive(path, "models")
    if "svm_setup" not in archive.record.fingerprints:
        raise SpkvError(f"{path} holds speaker models, but SVMs are needed here. Run train-svm on it.")
    return archive


def _refuse_other_setup(svms: Archive, cohort: Archive) -> None:
    if svms.record.fingerprints["svm_setup"] != cohort.record.fingerprints["svm_setup"]:
        raise SpkvError(
            f"{svms.path} and {cohort.path} do not belong together: they were trained with other impostors "
            "or options. `spkv info` shows how each was made."
        )


def _report_overlap(svms: Archive, cohort: Items) -> None:
    """Say how much of the Z cohort the SVMs have seen."""
    impostors = svms.read_items("impostors/")
    seen = np.isin(cohort.ids, impostors.ids)
    if seen.any() and "held_out" in svms:
        log.info("%d of the Z cohort are the SVMs' impostors, and get held-out scores", seen.sum())
    elif seen.any():
        log.warning("%d of the Z cohort are the SVMs' impostors: with --folds 0 they bias Z-norm", seen.sum())
    speakers = cohort.label_or_blank("speaker")
    if (related := ~seen & (speakers != "") & np.isin(speakers, impostors.label_or_blank("speaker"))).any():
        log.warning(
            "%d of the Z cohort, such as '%s', are other utterances of the SVMs' impostors. They score too "
            "low and bias Z-norm: use the impostors themselves, or other speakers",
            related.sum(),
            cohort.ids[related][0],
        )
