"""Score trials by the GMM-UBM log-likelihood ratio, averaged over frames.

Both likelihoods are summed over each frame's top components in the UBM. TESTS and the Z cohort are
features. No channel is removed from a test; `score-ls` and `score-ss` do that.

Example:
  spkv score-llr --z-cohort cohort_feats.h5 --t-cohort cohort.h5 ubm.h5 models.h5 feats.h5 trials llr.h5
"""

from dataclasses import dataclass

from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.system.source import INPUTS


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    top: int = option(5, "Components that count for each frame.", low=1, high=16384)


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    archives = Archive(background, *BACKGROUNDS), Archive(models, "models"), Archive(tests, *INPUTS)
    write_scores("score-llr", *archives, trials, scores, options, INPUTS)
