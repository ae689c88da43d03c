"""Score trials by the cosine between i-vectors or embeddings.

MODELS, TESTS and the cohorts are vectors, and may be one archive. Trials name utterances as models, or the
models of --enroll, each of which is the mean of its sessions at unit length.

Example:
  spkv score-cosine vectors.h5 vectors.h5 trials cosine.h5
  spkv score-cosine --plda plda.h5 --enroll spk2utt enrol.h5 test.h5 trials wccn.h5
"""

from dataclasses import dataclass
from pathlib import Path

from spkv.core.arrays import Array, Floats, Ints
from spkv.core.scoring.supervectors import unit_length
from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.io.plda import read_projection
from spkv.options import option
from spkv.stages.scorers.scorer import Scorer
from spkv.stages.scorers.vectors import VectorScoringOptions, session_means, write_vector_scores
from spkv.system.source import Source


@dataclass(frozen=True, kw_only=True)
class Options(VectorScoringOptions):
    plda: Path | None = option(None, "First apply the centring and the WCCN or LDA of this back end.")


class CosineScorer(Scorer):
    def __init__(self, plda: Archive | None = None) -> None:
        self._projection = read_projection(plda) if plda else None

    def model_side(self, models: Source, rows: Ints) -> Floats:
        return unit_length(session_means(models, rows, self._directions)[0])

    def test_side(self, tests: Source, rows: Ints) -> Floats:
        return self._directions(tests.array("vector", rows))

    def _directions(self, vectors: Array) -> Floats:
        return unit_length(self._projection(vectors) if self._projection else vectors.astype(float))


def run(
    models: StrPath, tests: StrPath, trials: StrPath, scores: StrPath, options: Options = Options()
) -> None:
    backgrounds = [Archive(options.plda, "plda")] if options.plda else []
    paths = (models, tests, trials, scores)
    write_vector_scores("score-cosine", lambda: CosineScorer(*backgrounds), backgrounds, paths, options)
