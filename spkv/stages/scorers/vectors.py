"""What the scorers of vectors share: models of one session or of several."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array, Float64, Floats, Ints, lengths_of, offsets_of
from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.data.model_lists import sessions_of_models
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.scorer import Scorer
from spkv.system.source import Enrolled, Source


@dataclass(frozen=True, kw_only=True)
class VectorScoringOptions(ScoringOptions):
    enroll: Path | None = option(
        None, "Lines of `model utterance...`, as in spk2utt. By default each vector in MODELS is a model."
    )


def session_means(models: Source, rows: Ints, prepare: Callable[[Array], Floats]) -> tuple[Float64, Ints]:
    """The mean of each model's prepared vectors, and their number."""
    sizes = np.ones(len(rows), int)
    if isinstance(models, Enrolled):
        groups = [models.groups[row] for row in rows]
        models, rows, sizes = models.sessions, np.concatenate(groups), lengths_of(groups)
    sums = np.add.reduceat(prepare(models.array("vector", rows)), offsets_of(sizes)[:-1])
    return sums / sizes[:, None], sizes


def write_vector_scores(
    stage: str,
    make_scorer: Callable[[], Scorer],
    backgrounds: list[Archive],
    paths: tuple[StrPath, StrPath, StrPath, StrPath],
    options: VectorScoringOptions,
) -> None:
    """paths: of the models, the tests, the trials and the output."""
    models, tests = (Archive(path, "vectors") for path in paths[:2])
    enrolled = None
    if options.enroll:
        enrolled = Enrolled(Source.of(models), *sessions_of_models(models.items, options.enroll))
    write_scores(stage, make_scorer, backgrounds, models, tests, *paths[2:], options, enrolled=enrolled)
