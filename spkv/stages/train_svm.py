"""Train an SVM for each speaker model, against a set of impostors (Zhang et al., eq. 11).

MODELS come from map-adapt. IMPOSTORS are features, statistics or models, with one negative example an item.
A model's negatives are those of its gender, less its own speaker and recordings. The kl kernel is on the
supervector (eq. 9), and the others are on the speaker factors (eq. 12 to 15).

Each SVM is also retrained without each fold of the impostors, to score that fold. So the impostors can serve
as the Z cohort of score-svm. Train the T cohort with the same impostors and options.

Example:
  spkv train-svm jfa.h5 models.h5 cohort_stats.h5 svms.h5
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from spkv.core.arrays import Array, Bools, Ints
from spkv.core.items import Items
from spkv.core.sampling import shuffled_rows
from spkv.core.scoring.cohort import CohortRule, usable_scores
from spkv.core.scoring.svm import SvmProblem
from spkv.errors import SpkvError, UsageError
from spkv.io.archive import Archive
from spkv.io.archive.fingerprints import refuse_mixed_enrolment, shared_fingerprints
from spkv.io.archive.record import digest_of
from spkv.io.archive.writer import item_arrays
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.parallel.chunks import chunk_slices
from spkv.parallel.runner import local_runner
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import PerItemOptions
from spkv.stages.engine.parts import write_in_parts
from spkv.stages.engine.shared_options import where_option
from spkv.stages.scorers.kernel_space import KernelOptions, KernelSpace
from spkv.system.source import TEST_KINDS, Source

CHUNK_MODELS = (16, 128)
MOST_IMPOSTORS = 20_000  # each worker holds a Gram matrix of 3 GiB
NEGATIVES = CohortRule(exclude=("speaker", "recording"), like_side=("gender",))
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(KernelOptions, PerItemOptions):
    kernel: Literal["kl", "linear", "cosine", "gaussian", "polynomial"] = option("kl", "The kernel.")
    cost: float = option(1.0, "C, the price of a margin violation.", above=0, high=1e6)
    folds: int = option(
        5, "Folds of impostor speakers to hold out. With 0, impostors in a Z cohort bias it.", low=0, high=100
    )
    where: tuple[str, ...] = where_option("models")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds == 1:
            raise UsageError("--folds must be 0, or at least 2.")


class SvmTrainer:
    """Holds the impostors and their Gram matrix. Called with models, it gives the arrays of their SVMs.

    enrolled: the options with which the models were enrolled.
    """

    def __init__(
        self, background: Archive, enrolled: Mapping[str, Any], impostors: Archive, options: Options
    ) -> None:
        source, self._options = Source.of(impostors), options
        self._impostors = source.items
        if len(source.items) > MOST_IMPOSTORS:
            raise SpkvError(
                f"{impostors.path} has {len(source.items)} impostors. The limit is {MOST_IMPOSTORS}."
            )
        self._space = KernelSpace(background, enrolled, options.recorded())
        with local_runner(options.jobs) as runner:
            chunks = source.chunks(np.arange(len(source.items)))
            vectors = np.concatenate(
                list(runner.map(partial(self._space.vectors, source), chunks, "impostors"))
            )
            self._lengths = np.sqrt(np.vecdot(vectors, vectors))
            self._vectors = self._space.kernel.prepared(vectors)
            self._gram = self._space.kernel(self._vectors, self._vectors).astype(np.float64)
        self._folds = _speaker_folds(source.items, options.folds or 1)

    def shared_arrays(self) -> dict[str, Array]:
        """What score-svm needs to know of the impostors."""
        arrays = item_arrays(self._impostors, "impostors/") | {"impostors/lengths": self._lengths}
        return arrays | ({} if self._space.kernel.is_linear else {"impostors/vectors": self._vectors})

    def __call__(self, models: Source, rows: Ints) -> dict[str, Array]:
        kernel = self._space.kernel
        vectors = kernel.prepared(self._space.vectors(models, rows))
        to_impostors, to_itself = kernel(vectors, self._vectors), kernel(vectors, vectors).diagonal()
        problems = [
            SvmProblem(self._gram, *own, self._options.cost)
            for own in zip(to_impostors, to_itself, strict=True)
        ]
        cases = list(zip(problems, self._negatives(models.items.take(rows)), strict=True))
        own, others, bias = map(np.array, zip(*(each.solve(usable) for each, usable in cases), strict=True))
        arrays = {"bias": bias}
        if self._options.folds:
            arrays["held_out"] = np.array(
                [each.held_out_scores(usable, self._folds) for each, usable in cases]
            )
        if not kernel.is_linear:
            return arrays | {"vector": vectors, "duals": np.column_stack([own, others])}
        own, others = own.astype(vectors.dtype), others.astype(vectors.dtype)
        return arrays | {"weights": own[:, None] * vectors + others @ self._vectors}

    def _negatives(self, models: Items) -> Bools:
        """(models, impostors)"""
        usable, _ = usable_scores(
            np.zeros((len(models), len(self._impostors))), models, self._impostors, NEGATIVES
        )
        for name, row in zip(models.ids, usable, strict=True):
            if len(np.unique(self._folds[row])) < (2 if self._options.folds else 1):
                raise SpkvError(
                    f"{self._impostors.source} has {row.sum()} impostors for the model '{name}', too few. "
                    "It needs several other speakers of the model's gender."
                )
        return usable


def _speaker_folds(impostors: Items, folds: int) -> Ints:
    """A fold for each impostor. A speaker's utterances stay together, and each gender is dealt out evenly."""
    speakers = impostors.label_or_blank("speaker")
    names, firsts, codes = np.unique(
        np.where(speakers == "", impostors.ids, speakers), return_index=True, return_inverse=True
    )
    order = shuffled_rows(names, seed=0)
    order = order[np.argsort(impostors.label_or_blank("gender")[firsts[order]], kind="stable")]
    return np.argsort(order)[codes] % folds


def run(
    background: StrPath, models: StrPath, impostors: StrPath, svms: StrPath, options: Options = Options()
) -> None:
    archives = Archive(background, *BACKGROUNDS), Archive(models, "models"), Archive(impostors, *TEST_KINDS)
    base, speakers, negatives = archives
    settings = {name: value for name, value in options.recorded().items() if name != "where"}
    fingerprints = shared_fingerprints(*archives) | {"svm_setup": digest_of(negatives.digest, settings)}
    refuse_mixed_enrolment([each for each in archives if each.kind not in ("features", "stats")])
    build = Build("train-svm", svms, options, archives)
    if build.is_up_to_date():
        return
    rows = speakers.items.where(options.where)
    log.info("%d models against %d impostors", len(rows), len(negatives.items))
    trainer = SvmTrainer(base, speakers.record.options, negatives, options)
    chunks = [rows[part] for part in chunk_slices(np.ones(len(rows)), *CHUNK_MODELS)]
    fixed = item_arrays(speakers.items.take(rows)) | trainer.shared_arrays()
    write_in_parts(
        build, options, "models", fingerprints, partial(trainer, Source.of(speakers)), chunks, fixed
    )
