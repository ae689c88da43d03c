"""Training the back end for vectors: a projection, and PLDA on what it gives."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spkv.core.arrays import Ints, lengths_of
from spkv.core.factors.plda import (
    Projection,
    Scatter,
    SingularError,
    TwoCovariance,
    train_projection,
    train_two_covariance,
)
from spkv.errors import SpkvError
from spkv.options import BaseOptions, option
from spkv.parallel.runner import Runner
from spkv.system.source import Source

LONGEST_VECTOR = 4096
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class PldaOptions(BaseOptions):
    lda: int | None = option(None, "Keep this many dimensions. By default all are kept.", low=2)
    length_norm: bool = option(True, "Scale the projected vectors to unit length.")
    shrinkage: float | None = option(
        None, "0 is maximum likelihood, 1 is equal variances. By default it follows the set.", low=0, high=1
    )
    iterations: int = option(10, "EM iterations.", low=1, high=1000)


def train_plda(
    source: Source, rows: Ints, options: PldaOptions, runner: Runner
) -> tuple[Projection, TwoCovariance]:
    """Train on these rows of vectors with speaker labels."""
    name, speakers = source.items.source, source.items.by_speaker(rows)[1]
    _check_sizes(name, speakers, source.array("vector", rows[:1]).shape[1], options.lda)
    log.info("%d vectors of %d speakers", sum(map(len, speakers)), len(speakers))
    try:
        raw = _scatter(runner, source, speakers, None)
        projection = train_projection(raw, options.lda, options.length_norm, options.shrinkage)
        projected = _scatter(runner, source, speakers, projection)
        return projection, train_two_covariance(projected, options.iterations, options.shrinkage)
    except SingularError as error:
        raise SpkvError(f"{name}: {error}") from error


def _check_sizes(name: str, speakers: Sequence[Ints], length: int, lda: int | None) -> None:
    if length > LONGEST_VECTOR:
        raise SpkvError(f"{name}: vectors of length {length} are above PLDA's limit of {LONGEST_VECTOR}.")
    if len(speakers) < 2 or all(len(rows) == 1 for rows in speakers):
        lack = "one speaker" if len(speakers) < 2 else "one vector of each speaker"
        raise SpkvError(f"{name} has {lack}, but PLDA needs several. `score-cosine` needs no training.")
    if lda and lda > length:
        raise SpkvError(f"{name}: --lda {lda} is more than the vectors' length of {length}.")
    if lda and lda >= len(speakers):
        raise SpkvError(
            f"{name}: {len(speakers)} speakers are too few for --lda {lda}, which needs {lda + 1}. "
            "Use more speakers, a lower --lda, or none."
        )


def _scatter(
    runner: Runner, source: Source, speakers: Sequence[Ints], projection: Projection | None
) -> Scatter:
    chunks = [speakers[part] for part in source.group_chunks(speakers)]
    means, within = [], np.zeros(())
    for part in runner.map(partial(_scatter_of_chunk, source, projection), chunks, "covariances"):
        means.append(part.means)
        within = within + part.within
    return Scatter(lengths_of(speakers), np.concatenate(means), within)


def _scatter_of_chunk(source: Source, projection: Projection | None, speakers: Sequence[Ints]) -> Scatter:
    vectors = source.array("vector", np.concatenate(speakers))
    return Scatter.of(projection(vectors) if projection else vectors, lengths_of(speakers))
