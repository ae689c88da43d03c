"""The scorers of i-vectors and embeddings. A model may have several sessions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkv.core.arrays import Array, Float64, Floats, Ints, lengths_of, offsets_of
from spkv.core.factors.plda import PldaSides, Projection, TwoCovariance
from spkv.core.scoring.supervectors import (
    unit_length,
)
from spkv.system.parts import part
from spkv.system.scorers.scorer import Scorer
from spkv.system.source import Enrolled, Source


@part("cosine_scorer")
@dataclass(frozen=True, eq=False)
class CosineScorer(Scorer):
    """The cosine, after the projection if there is one. A model is the mean direction of its sessions."""

    projection: Projection | None = None

    def model_side(self, models: Source, rows: Ints) -> Floats:
        return unit_length(_session_means(models, rows, self._directions)[0])

    def test_side(self, tests: Source, rows: Ints) -> Floats:
        return self._directions(tests.array("vector", rows))

    def _directions(self, vectors: Array) -> Floats:
        return unit_length(self.projection(vectors) if self.projection else vectors.astype(float))


@part("plda_scorer")
@dataclass(frozen=True, eq=False)
class PldaScorer(Scorer):
    """The log-likelihood ratio of one speaker against two. Each session of a model counts as evidence."""

    projection: Projection
    plda: TwoCovariance

    @cached_property
    def _sides(self) -> PldaSides:
        return PldaSides(self.plda)

    def model_side(self, models: Source, rows: Ints) -> Float64:
        return self._sides.models(*_session_means(models, rows, self.projection))

    def test_side(self, tests: Source, rows: Ints) -> Float64:
        return self._sides.tests(self.projection(tests.array("vector", rows)))


def _session_means(models: Source, rows: Ints, prepare: Callable[[Array], Floats]) -> tuple[Float64, Ints]:
    """The mean of each model's prepared vectors, and their number."""
    sizes = np.ones(len(rows), int)
    if isinstance(models, Enrolled):
        groups = [models.groups[row] for row in rows]
        models, rows, sizes = models.sessions, np.concatenate(groups), lengths_of(groups)
    sums = np.add.reduceat(prepare(models.array("vector", rows)), offsets_of(sizes)[:-1])
    return sums / sizes[:, None], sizes
