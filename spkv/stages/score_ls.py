"""Score trials by Linear Scoring (Zhang et al., eq. 4).

A score is the inner product of the model's offset and the test's first-order statistics, less the
test's channel. TESTS and the Z cohort are features or statistics.

Example:
  spkv score-ls --z-cohort cohort_stats.h5 --t-cohort cohort.h5 jfa.h5 models.h5 stats.h5 trials ls.h5
"""

from dataclasses import dataclass

from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.system.source import INPUTS


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    pass


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    archives = Archive(background, *BACKGROUNDS), Archive(models, "models"), Archive(tests, *INPUTS)
    write_scores("score-ls", *archives, trials, scores, options, INPUTS)
