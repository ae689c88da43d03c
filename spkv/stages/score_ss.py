"""Score trials by Symmetric Scoring (Zhang et al., eq. 8).

Each test is enrolled exactly as the models were, and a score is the KL kernel of the two offsets. TESTS
and the Z cohort are features, statistics, or models that are enrolled already.

Example:
  spkv score-ss --z-cohort cohort_stats.h5 --t-cohort cohort.h5 jfa.h5 models.h5 stats.h5 trials ss.h5
"""

from dataclasses import dataclass

from spkv.errors import UsageError
from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.system.source import TEST_KINDS


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    approximate: bool = option(False, "Keep only the first two terms of eq. 10. Z-norm restores the rest.")
    length_norm: bool = option(False, "Divide by the lengths of both offsets, which gives their cosine.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.approximate and self.length_norm:
            raise UsageError("--approximate and --length-norm exclude each other.")


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    archives = Archive(background, *BACKGROUNDS), Archive(models, "models"), Archive(tests, *TEST_KINDS)
    write_scores("score-ss", *archives, trials, scores, options, TEST_KINDS)
