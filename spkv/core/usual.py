"""What is usual in a set of recordings, and how far another lies from it.

A new speaker lies further out than those who were fitted, so limits come from folds of speakers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Bools, Float64, Floats, Ints

FOLDS = 8
MOST_DIRECTIONS = 24
FAR = np.array([[-1e9], [1e9]])
RIDGE = 2.0  # in recordings
LIMIT_QUANTILE, LIMIT_MARGIN = 0.99, 1.15


@dataclass(frozen=True, eq=False)
class Trend:
    """A linear prediction of some values from some causes, which count only within their bounds.

    bounds: of the causes, (2, causes). weights: (1 + causes, values). spread: of what is left, (values,).
    """

    bounds: Float64
    weights: Float64
    spread: Float64

    @classmethod
    def of(
        cls, causes: Floats, values: Floats, least_spread: Floats | float = 1e-3, is_bounded: bool = False
    ) -> "Trend":
        """is_bounded: by the causes' range here, so that it never extrapolates."""
        centre, scale = causes.mean(axis=0), np.maximum(causes.std(axis=0), 0.1)
        standard, mean = (causes - centre) / scale, values.mean(axis=0)
        # A cause that has few recordings to learn from, among many causes, is shrunk more.
        system = standard.T @ standard + RIDGE * len(centre) * np.eye(len(centre))
        slopes = np.linalg.solve(system, standard.T @ (values - mean))
        left = values - mean - standard @ slopes
        used = np.trace(np.linalg.solve(system, standard.T @ standard))
        spread = np.sqrt((left**2).sum(axis=0) / max(len(values) - 1 - used, 1))
        slopes /= scale[:, None]
        bounds = np.array([causes.min(axis=0), causes.max(axis=0)], float) + (not is_bounded) * FAR
        return cls(bounds, np.vstack([mean - centre @ slopes, slopes]), np.maximum(spread, least_spread))

    def expected(self, causes: Floats) -> Float64:
        return self.weights[0] + causes.clip(*self.bounds) @ self.weights[1:]

    def deviations(self, causes: Floats, values: Floats) -> Float64:
        return (values - self.expected(causes)) / self.spread


@dataclass(frozen=True, eq=False)
class Directions:
    """The main ways in which long vectors vary about their trend. basis: (directions, size)."""

    trend: Trend
    basis: Float64

    @classmethod
    def of(cls, causes: Floats, vectors: Floats) -> "Directions":
        trend = Trend.of(causes, vectors)
        left = vectors - trend.expected(causes)
        left /= np.linalg.norm(left, axis=1, keepdims=True) + 1e-12
        count = min(MOST_DIRECTIONS, min(left.shape) // 4)
        return cls(trend, np.linalg.eigh(left.T @ left)[1].T[::-1][:count].copy())

    def rest(self, causes: Floats, vectors: Floats) -> Float64:
        """The part of each vector that lies outside them."""
        left = vectors - self.trend.expected(causes)
        return left - left @ self.basis.T @ self.basis


@dataclass(frozen=True, eq=False)
class Region:
    """Where rows of deviations lie: within `bounds` (2, measures), and within a Mahalanobis `limit`."""

    centre: Float64
    whitener: Float64
    bounds: Float64
    limit: float

    @classmethod
    def of(cls, rows: Float64, speakers: Ints, slack: Float64) -> "Region":
        """slack: what to add to the upper bounds."""
        people = len(np.unique(speakers))

        def shape(kept: Bools | slice) -> tuple[Float64, Float64]:
            own = rows[kept] - rows[kept].mean(axis=0)
            # With few speakers, the correlations are mostly chance.
            covariance = own.T @ own / len(own) + np.eye(rows.shape[1]) * (2 / people + 0.02)
            return rows[kept].mean(axis=0), np.linalg.cholesky(np.linalg.inv(covariance))

        def distances(kept: Bools, held: Bools) -> Float64:
            centre, whitener = shape(kept)
            return np.linalg.norm((rows[held] - centre) @ whitener, axis=1)

        limit = LIMIT_MARGIN * np.quantile(held_out(distances, speakers), LIMIT_QUANTILE)
        margin = (0.6 + 20 / people) * np.array([[-1], [1]]) + np.outer([0, 1], slack)
        return cls(*shape(slice(None)), np.quantile(rows, [0.005, 0.995], axis=0) + margin, float(limit))

    def is_outside(self, rows: Float64) -> Bools:
        is_far = np.linalg.norm((rows - self.centre) @ self.whitener, axis=1) > self.limit
        return is_far | (self.excess(rows) > 1).any(axis=1)

    def excess(self, rows: Float64) -> Float64:
        """Each deviation as a share of the way from the centre to its bound."""
        return (rows - self.centre) / (np.where(rows > self.centre, *self.bounds[::-1]) - self.centre)


def held_out(values_of: Callable[[Bools, Bools], Float64], speakers: Ints) -> Float64:
    """A value for each row. values_of(kept, held) learns from the first rows, and judges the second."""
    folds = np.unique(speakers, return_inverse=True)[1] % FOLDS
    masks = (folds == fold for fold in np.unique(folds))
    values = np.concatenate([values_of(held if held.all() else ~held, held) for held in masks])
    return values[np.argsort(np.argsort(folds, kind="stable"))]
