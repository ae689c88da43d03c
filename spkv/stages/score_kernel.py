"""Score trials by a kernel on the speaker factors, with no SVM (Zhang et al., eq. 12 to 15).

BACKGROUND is a JFA model with eigenvoices. TESTS and the Z cohort are features, statistics, or models that
are enrolled already.

Example:
  spkv score-kernel --kernel cosine jfa.h5 models.h5 stats.h5 trials cosine.h5
"""

from dataclasses import dataclass
from typing import Literal

from spkv.core.arrays import Array, Floats, Ints
from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.kernel_space import KernelOptions, KernelSpace
from spkv.stages.scorers.scorer import Scorer
from spkv.system.source import TEST_KINDS, Source


@dataclass(frozen=True, kw_only=True)
class Options(KernelOptions, ScoringOptions):
    kernel: Literal["linear", "cosine", "gaussian", "polynomial"] = option("cosine", "The kernel.")


class KernelScorer(Scorer):
    def __init__(self, space: KernelSpace) -> None:
        self._space = space

    def model_side(self, models: Source, rows: Ints) -> Array:
        return self._space.kernel.prepared(self._space.vectors(models, rows))

    def test_side(self, tests: Source, rows: Ints) -> Array:
        return self.model_side(tests, rows)

    def compare(self, models: Array, tests: Array) -> Floats:
        return self._space.kernel(models, tests)


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    base, speakers = Archive(background, *BACKGROUNDS), Archive(models, "models")
    sides = speakers, Archive(tests, *TEST_KINDS)

    def scorer() -> Scorer:
        return KernelScorer(KernelSpace(base, speakers.record.options, options.recorded()))

    write_scores("score-kernel", scorer, [base], *sides, trials, scores, options, TEST_KINDS)
