"""The back end for fixed-length vectors: centring, WCCN or LDA, length normalisation, and PLDA.

In two-covariance PLDA a speaker is y ~ N(mean, between) and each session is y + N(0, within).
"""

from dataclasses import dataclass, replace

import numpy as np

from spkv.core.arrays import Float64, Floats, Ints, offsets_of
from spkv.core.scoring.supervectors import unit_length
from spkv.errors import SpkvError

# A variance below this share of the largest is rounding.
SINGULAR_BELOW = 1e-12


class SingularError(SpkvError):
    """The message lacks the file's name, which the caller knows."""


@dataclass(frozen=True, eq=False)
class Scatter:
    """sizes: (speakers,) sessions. means: (speakers, D). within: (D, D), about each speaker's mean."""

    sizes: Ints
    means: Float64
    within: Float64

    @classmethod
    def of(cls, vectors: Floats, sizes: Ints) -> "Scatter":
        """Speaker i has the next `sizes[i]` vectors."""
        means = np.add.reduceat(vectors, offsets_of(sizes)[:-1], dtype=float) / sizes[:, None]
        residuals = vectors - np.repeat(means, sizes, axis=0)
        return cls(sizes, means, residuals.T @ residuals)

    @property
    def repeats(self) -> int:
        """The sessions beyond each speaker's first, which alone show how a speaker varies."""
        return int(self.sizes.sum()) - len(self.sizes)


@dataclass(frozen=True, eq=False)
class Projection:
    """centre: (D,). matrix: (D, K)."""

    centre: Float64
    matrix: Float64
    length_norm: bool

    def __call__(self, vectors: Floats) -> Float64:
        projected = (vectors - self.centre) @ self.matrix
        return unit_length(projected).astype(float, copy=False) if self.length_norm else projected


@dataclass(frozen=True, eq=False)
class TwoCovariance:
    mean: Float64
    between: Float64
    within: Float64


class PldaSides:
    """Models and tests as rows whose inner product is the log-likelihood ratio."""

    def __init__(self, plda: TwoCovariance) -> None:
        self._mean = plda.mean
        self._ratios, self._basis = diagonalize(plda.between, plda.within)

    def models(self, means: Floats, sizes: Ints) -> Float64:
        """Each model is the mean of `sizes` sessions. They predict a test as N(expected, variances)."""
        uncertainty = self._ratios / (sizes[:, None] * self._ratios + 1)
        expected = sizes[:, None] * uncertainty * ((means - self._mean) @ self._basis)
        variances, prior = 1 + uncertainty, 1 + self._ratios
        constant = (np.log(prior / variances) - expected**2 / variances).sum(axis=1) / 2
        return np.column_stack([expected / variances, (1 / prior - 1 / variances) / 2, constant])

    def tests(self, vectors: Floats) -> Float64:
        values = (vectors - self._mean) @ self._basis
        return np.column_stack([values, values**2, np.ones(len(values))])


def diagonalize(between: Float64, within: Float64) -> tuple[Float64, Float64]:
    """The diagonal of `between`, largest first, and the basis that gives it while `within` becomes I."""
    variances, axes = np.linalg.eigh(within)
    if variances[0] <= SINGULAR_BELOW * variances[-1]:
        raise SingularError(
            "the vectors do not vary within speakers in every direction. Use more sessions of each speaker, "
            "or more shrinkage."
        )
    whitening = axes / np.sqrt(variances)
    ratios, rotation = np.linalg.eigh(whitening.T @ between @ whitening)
    return np.maximum(ratios[::-1], 0), whitening @ rotation[:, ::-1]


def shrunk(covariance: Float64, observations: int, shrinkage: float | None) -> Float64:
    """Moved towards equal variances: by default, as far as one more observation a dimension would."""
    size = len(covariance)
    share = size / (size + observations) if shrinkage is None else shrinkage
    return (1 - share) * covariance + share * np.trace(covariance) / size * np.eye(size)


def train_projection(
    scatter: Scatter, lda: int | None, length_norm: bool, shrinkage: float | None
) -> Projection:
    """WCCN, turned so that the directions that best separate speakers come first. LDA keeps those."""
    centre = scatter.means.mean(axis=0)
    centred = scatter.means - centre
    within = shrunk(scatter.within / scatter.repeats, scatter.repeats, shrinkage)
    return Projection(centre, diagonalize(centred.T @ centred, within)[1][:, :lda], length_norm)


def train_two_covariance(scatter: Scatter, iterations: int, shrinkage: float | None) -> TwoCovariance:
    """EM from a regular start. Its estimates are then shrunk, since a small set makes them too extreme."""

    def regular(plda: TwoCovariance) -> TwoCovariance:
        between = shrunk(plda.between, len(scatter.sizes) - 1, shrinkage)
        return TwoCovariance(plda.mean, between, shrunk(plda.within, scatter.repeats, shrinkage))

    mean = scatter.means.mean(axis=0)
    centred = scatter.means - mean
    plda = regular(TwoCovariance(mean, centred.T @ centred / len(centred), scatter.within / scatter.repeats))
    for _ in range(iterations):
        plda = em_step(plda, scatter)
        # Where the vectors do not vary at all, EM would drive `within` to zero.
        plda = replace(plda, within=shrunk(plda.within, 0, 1e3 * SINGULAR_BELOW))
    return regular(plda)


def em_step(plda: TwoCovariance, scatter: Scatter) -> TwoCovariance:
    """In the basis that makes both covariances diagonal, all speakers' posteriors are diagonal too."""
    ratios, basis = diagonalize(plda.between, plda.within)
    back, sizes = plda.within @ basis, scatter.sizes[:, None]
    uncertainty = ratios / (sizes * ratios + 1)
    voices = plda.mean + (sizes * uncertainty * ((scatter.means - plda.mean) @ basis)) @ back.T
    mean = voices.mean(axis=0)
    spread, errors = voices - mean, (scatter.means - voices) * np.sqrt(sizes)
    between = spread.T @ spread + (back * uncertainty.sum(axis=0)) @ back.T
    within = scatter.within + errors.T @ errors + (back * (sizes * uncertainty).sum(axis=0)) @ back.T
    return TwoCovariance(mean, between / len(sizes), within / sizes.sum())
