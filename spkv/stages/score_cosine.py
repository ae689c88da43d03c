"""Score trials by the cosine between i-vectors or embeddings.

MODELS, TESTS and the cohorts are vectors, and may be one archive. Trials name utterances as models, or the
models of --enroll, each of which is the mean of its sessions at unit length.

Example:
  spkv score-cosine vectors.h5 vectors.h5 trials cosine.h5
  spkv score-cosine --plda plda.h5 --enroll spk2utt enrol.h5 test.h5 trials wccn.h5
"""

from dataclasses import dataclass
from pathlib import Path

from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.vectors import VectorScoringOptions, write_vector_scores


@dataclass(frozen=True, kw_only=True)
class Options(VectorScoringOptions):
    plda: Path | None = option(None, "First apply the centring and the WCCN or LDA of this back end.")


def run(
    models: StrPath, tests: StrPath, trials: StrPath, scores: StrPath, options: Options = Options()
) -> None:
    back_end = Archive(options.plda, "plda") if options.plda else None
    paths = (models, tests, trials, scores)
    write_vector_scores("score-cosine", back_end, paths, options)
