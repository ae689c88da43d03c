"""Score trials by Symmetric Scoring (Zhang et al., eq. 8).

Each test is enrolled exactly as the models were, and a score is the KL kernel of the two offsets. TESTS
and the Z cohort are features, statistics, or models that are enrolled already.

Example:
  spkv score-ss --z-cohort cohort_stats.h5 --t-cohort cohort.h5 jfa.h5 models.h5 stats.h5 trials ss.h5
"""

from dataclasses import dataclass

from spkv.core.arrays import Array, Floats, Ints
from spkv.core.scoring.supervectors import approximation_gap, inner_products, kl_kernel_space, unit_length
from spkv.errors import UsageError
from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.scorer import Scorer
from spkv.system.enrolment import Enrolment
from spkv.system.source import TEST_KINDS, Source


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    approximate: bool = option(False, "Keep only the first two terms of eq. 10. Z-norm restores the rest.")
    length_norm: bool = option(False, "Divide by the lengths of both offsets, which gives their cosine.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.approximate and self.length_norm:
            raise UsageError("--approximate and --length-norm exclude each other.")


class SymmetricScorer(Scorer):
    def __init__(self, enrolment: Enrolment, options: Options) -> None:
        self._enrolment = enrolment
        self._approximate, self._length_norm = options.approximate, options.length_norm

    def model_side(self, models: Source, rows: Ints) -> Array:
        side = kl_kernel_space(self._enrolment.of_each(models, rows, "offset"), self._enrolment.ubm.weights)
        return unit_length(side) if self._length_norm else side

    def test_side(self, tests: Source, rows: Ints) -> Array:
        return self.model_side(tests, rows)

    def compare(self, models: Array, tests: Array) -> Floats:
        scores = inner_products(models, tests)
        return (
            scores + approximation_gap(models, self._enrolment.ubm)[:, None] if self._approximate else scores
        )


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    base, speakers = Archive(background, *BACKGROUNDS), Archive(models, "models")

    def scorer() -> Scorer:
        return SymmetricScorer(Enrolment.from_record(base, speakers.record.options), options)

    write_scores(
        "score-ss", scorer, [base], speakers, Archive(tests, *TEST_KINDS), trials, scores, options, TEST_KINDS
    )
