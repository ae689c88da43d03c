"""Score trials by the PLDA log-likelihood ratio of one speaker against two.

MODELS, TESTS and the cohorts are vectors, and may be one archive. Trials name utterances as models, or the
models of --enroll, whose sessions each count as evidence.

Example:
  spkv score-plda --enroll spk2utt plda.h5 enrol.h5 test.h5 trials plda_scores.h5
  spkv score-plda --z-cohort cohort.h5 --t-cohort cohort.h5 plda.h5 eval.h5 eval.h5 trials plda_scores.h5
"""

from dataclasses import dataclass

from spkv.core.arrays import Float64, Ints
from spkv.core.factors.plda import PldaSides
from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.io.plda import read_projection, read_two_covariance
from spkv.stages.scorers.scorer import Scorer
from spkv.stages.scorers.vectors import VectorScoringOptions, session_means, write_vector_scores
from spkv.system.source import Source


@dataclass(frozen=True, kw_only=True)
class Options(VectorScoringOptions):
    pass


class PldaScorer(Scorer):
    def __init__(self, plda: Archive) -> None:
        self._projection, self._sides = read_projection(plda), PldaSides(read_two_covariance(plda))

    def model_side(self, models: Source, rows: Ints) -> Float64:
        return self._sides.models(*session_means(models, rows, self._projection))

    def test_side(self, tests: Source, rows: Ints) -> Float64:
        return self._sides.tests(self._projection(tests.array("vector", rows)))


def run(
    plda: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    back_end, paths = Archive(plda, "plda"), (models, tests, trials, scores)
    write_vector_scores("score-plda", lambda: PldaScorer(back_end), [back_end], paths, options)
