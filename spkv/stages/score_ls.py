"""Score trials by Linear Scoring (Zhang et al., eq. 4).

A score is the inner product of the model's offset and the test's first-order statistics, less the
test's channel. TESTS and the Z cohort are features or statistics.

Example:
  spkv score-ls --z-cohort cohort_stats.h5 --t-cohort cohort.h5 jfa.h5 models.h5 stats.h5 trials ls.h5
"""

from dataclasses import dataclass

from spkv.core.arrays import Float32, Ints
from spkv.core.factors.subspace import Subspace
from spkv.core.scoring.supervectors import linear_test_side
from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS, read_jfa
from spkv.io.files.atomic import StrPath
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.scorer import Scorer
from spkv.system.source import INPUTS, Source


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    pass


class LinearScorer(Scorer):
    def __init__(self, background: Archive) -> None:
        jfa = read_jfa(background)
        self._ubm, self._channels = jfa.ubm, Subspace(jfa.eigenchannels, len(jfa.ubm.weights))

    def test_side(self, tests: Source, rows: Ints) -> Float32:
        return linear_test_side(tests.stats(self._ubm, rows), self._channels)


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    base, sides = Archive(background, *BACKGROUNDS), (Archive(models, "models"), Archive(tests, *INPUTS))
    write_scores("score-ls", lambda: LinearScorer(base), [base], *sides, trials, scores, options, INPUTS)
