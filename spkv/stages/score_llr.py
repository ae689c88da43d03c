"""Score trials by the GMM-UBM log-likelihood ratio, averaged over frames.

Both likelihoods are summed over each frame's top components in the UBM. TESTS and the Z cohort are
features. No channel is removed from a test; `score-ls` and `score-ss` do that.

Example:
  spkv score-llr --z-cohort cohort_feats.h5 --t-cohort cohort.h5 ubm.h5 models.h5 feats.h5 trials llr.h5
"""

from dataclasses import dataclass

from spkv.core.arrays import Array, Floats, Ints
from spkv.core.gmm.likelihood_ratio import TopComponents, align_top, llr_scores
from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS, read_ubm
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.scorer import Scorer
from spkv.system.source import INPUTS, Source


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    top: int = option(5, "Components that count for each frame.", low=1, high=16384)


class LikelihoodRatioScorer(Scorer):
    block_gain = 1.0

    def __init__(self, background: Archive, options: Options) -> None:
        self._ubm, self._top = read_ubm(background), options.top
        self.test_weight = options.top / 2

    def test_side(self, tests: Source, rows: Ints) -> list[list[TopComponents]]:
        tests.require_frames("score-llr")
        return align_top(self._ubm, tests.utterances(rows), self._top)

    def compare(self, models: Array, tests: list[list[TopComponents]]) -> Floats:
        return llr_scores(models, tests)


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    base, sides = Archive(background, *BACKGROUNDS), (Archive(models, "models"), Archive(tests, *INPUTS))
    write_scores(
        "score-llr",
        lambda: LikelihoodRatioScorer(base, options),
        [base],
        *sides,
        trials,
        scores,
        options,
        INPUTS,
    )
