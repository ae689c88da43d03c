"""Score trials by the PLDA log-likelihood ratio of one speaker against two.

MODELS, TESTS and the cohorts are vectors, and may be one archive. Trials name utterances as models, or the
models of --enroll, whose sessions each count as evidence.

Example:
  spkv score-plda --enroll spk2utt plda.h5 enrol.h5 test.h5 trials plda_scores.h5
  spkv score-plda --z-cohort cohort.h5 --t-cohort cohort.h5 plda.h5 eval.h5 eval.h5 trials plda_scores.h5
"""

from dataclasses import dataclass

from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.stages.scorers.vectors import VectorScoringOptions, write_vector_scores


@dataclass(frozen=True, kw_only=True)
class Options(VectorScoringOptions):
    pass


def run(
    plda: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    back_end, paths = Archive(plda, "plda"), (models, tests, trials, scores)
    write_vector_scores("score-plda", back_end, paths, options)
