"""From one or more systems' scores to log-likelihood ratios, by prior-weighted logistic regression."""

import math
from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Bools, Float32, Float64, Ints
from spkv.core.evaluation.metrics import BLOCK, log_loss
from spkv.core.evaluation.quality_terms import fit_shifts, shifts
from spkv.errors import SpkvError

REFERENCE_FRAMES = 1000
# Duration terms are shrunk as by a standard normal prior, so a side whose duration hardly varies gets none.
DURATION_PRECISION = 0.5
MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Calibration:
    """`llr = [scores, 1] @ weights @ [1, log(model frames / 1000), log(test frames / 1000)]`.

    weights: (systems + 1, 3), or one column when there are no duration terms.
    frame_range: the fewest and most frames in training, of the models and of the tests: (2, 2).
    counts: the target and non-target trials in training.
    quality_range, quality_weights: if it has them, the scores first lose their `quality_terms.shifts`.
    """

    weights: Float64
    frame_range: Ints
    counts: Ints
    quality_range: Float64 | None = None
    quality_weights: Float64 | None = None

    @property
    def uses_quality(self) -> bool:
        return self.quality_weights is not None

    @property
    def fusion(self) -> tuple[float, ...]:
        """Each system's share of the weight."""
        weights = self.weights[:-1, 0] if len(self.weights) > 2 else np.ones(1)
        return tuple((weights / np.abs(weights).sum()).tolist())

    @property
    def uses_durations(self) -> bool:
        return bool(self.weights.shape[1] > 1)

    @property
    def bounds(self) -> tuple[float, float]:
        """No error in n trials shows a rate of about 1/n at best, so no ratio beyond n is supported."""
        targets, nontargets = self.counts
        return -math.log(targets + 1), math.log(nontargets + 1)

    def __call__(self, scores: Float64, frames: Ints, quality: Float32 | None = None) -> Float64:
        """scores: (trials, systems). frames: (trials, 2). quality: (trials, 2, measures).

        Neither durations nor quality are extrapolated.
        """
        terms = self._shifted(scores, quality) @ self.weights[:-1] + self.weights[-1]
        if not self.uses_durations:
            return terms[:, 0]
        return (terms * _duration_basis(frames.clip(*self.frame_range.T))).sum(axis=1)

    def terms(self, scores: Float64, frames: Ints, quality: Float32 | None = None) -> Float64:
        """What each weight multiplies: (trials, weights)."""
        basis = _duration_basis(frames.clip(*self.frame_range.T))[:, : self.weights.shape[1]]
        scores = np.column_stack([self._shifted(scores, quality), np.ones(len(scores))])
        return (scores[:, :, None] * basis[:, None]).reshape(len(scores), -1)

    def _shifted(self, scores: Float64, quality: Float32 | None) -> Float64:
        if self.quality_range is None or self.quality_weights is None:
            return scores
        if quality is None:
            raise SpkvError("This calibration needs the quality of each trial's recordings.")
        return scores - shifts(quality, self.quality_range, self.quality_weights)


def _duration_basis(frames: Ints) -> Float64:
    return np.column_stack([np.ones(len(frames)), np.log(np.maximum(frames, 1) / REFERENCE_FRAMES)])


def train_calibration(
    scores: Float64,
    frames: Ints,
    is_target: Bools,
    prior: float,
    durations: bool,
    start: Calibration | None = None,
    quality: Float32 | None = None,
) -> Calibration:
    """`start` only saves steps: the optimum is unique. With `quality`, it has terms for that."""
    quality_terms: tuple[Float64, ...] = ()
    if quality is not None:
        quality_terms = fit_shifts(scores, quality, np.flatnonzero(~is_target))
        scores = scores - shifts(quality, *quality_terms)
    counts = np.array([is_target.sum(), (~is_target).sum()])
    basis = _duration_basis(frames) if durations else np.ones((len(scores), 1))
    means, deviations = scores.mean(axis=0), scores.std(axis=0)
    deviations[np.ptp(scores, axis=0) == 0] = 1
    standard = np.column_stack([(scores - means) / deviations, np.ones(len(scores))])
    to_raw = np.diag(np.append(1 / deviations, 1))
    to_raw[-1, :-1] = -means / deviations
    # Laplace's rule keeps the weights finite on separable data: each class gets one more trial, which is
    # spread over the scores of the other class.
    targets, nontargets = counts
    as_target = np.where(is_target, 1, 1 / nontargets) * prior / (targets + 1)
    as_nontarget = np.where(is_target, 1 / targets, 1) * (1 - prior) / (nontargets + 1)
    ridge = np.zeros((standard.shape[1], basis.shape[1]))
    ridge[:, 1:] = DURATION_PRECISION * 4 * prior * (1 - prior) / counts.min()
    problem = _Regression(
        standard, basis, as_target, as_nontarget, math.log(prior / (1 - prior)), ridge.ravel()
    )
    first = np.linalg.solve(to_raw, start.weights) if start else np.zeros(ridge.shape)
    weights = to_raw @ problem.solve(first.astype(float).ravel()).reshape(ridge.shape)
    frame_range = np.column_stack([frames.min(axis=0), frames.max(axis=0)])
    return Calibration(weights, frame_range, counts, *quality_terms)


@dataclass(frozen=True, eq=False)
class _Regression:
    """A trial's features are the products of its `scores` and its `basis`; it has a weight in each class."""

    scores: Float64
    basis: Float64
    as_target: Float64
    as_nontarget: Float64
    offset: float
    ridge: Float64

    def at(self, weights: Float64) -> tuple[float, Float64, Float64]:
        """The loss in nats, its gradient and its Hessian."""
        loss, gradient, hessian = self.ridge @ weights**2 / 2, self.ridge * weights, np.diag(self.ridge)
        for start in range(0, len(self.scores), BLOCK):
            rows = slice(start, start + BLOCK)
            features = (self.scores[rows].T[:, None] * self.basis[rows].T).reshape(len(weights), -1)
            as_target, total = self.as_target[rows], self.as_target[rows] + self.as_nontarget[rows]
            log_odds = weights @ features + self.offset
            softplus = log_loss(log_odds) * math.log(2)
            posterior = np.exp(log_odds - softplus)
            loss += total @ softplus - as_target @ log_odds
            gradient += features @ (total * posterior - as_target)
            hessian += (features * (total * posterior * (1 - posterior))) @ features.T
        return float(loss), gradient, hessian

    def solve(self, weights: Float64) -> Float64:
        """Newton's method. Least squares shares the weight among systems that repeat each other."""
        loss, gradient, hessian = self.at(weights)
        for _ in range(MOST_STEPS):
            step = np.linalg.lstsq(hessian, gradient, rcond=1e-12)[0]
            if gradient @ step < 1e-10 * loss:
                return weights - step
            while (tried := self.at(weights - step))[0] > loss:
                step /= 2
            weights, (loss, gradient, hessian) = weights - step, tried
        raise SpkvError("The calibration did not converge. Look for scores that lie far from all the others.")


def cross_validate(
    scores: Float64,
    frames: Ints,
    is_target: Bools,
    folds: Ints,
    prior: float,
    whole: Calibration,
    quality: Float32 | None = None,
) -> Float64:
    """Each trial's ratio by a calibration that has met neither of its speakers.

    folds: (trials, 2), the fold of the model's speaker and of the test's. whole: trained on all the trials.
    """
    low, high = folds.min(axis=1), folds.max(axis=1)
    ratios = np.empty(len(scores))
    for pair in np.unique(low * (width := high.max() + 1) + high):
        first, second = divmod(pair, width)
        others = (low != first) & (low != second) & (high != first) & (high != second)
        if is_target[others].all() or not is_target[others].any():
            raise SpkvError(
                "Cross-validation leaves a fold with no target or no non-target trials to train on. "
                "It needs more speakers, or more folds."
            )
        held_out = (low == first) & (high == second)
        known, new = (None, None) if quality is None else (quality[others], quality[held_out])
        trained = train_calibration(
            scores[others], frames[others], is_target[others], prior, whole.uses_durations, whole, known
        )
        ratios[held_out] = trained(scores[held_out], frames[held_out], new)
    return ratios


def weight_covariance(
    trained: Calibration,
    scores: Float64,
    frames: Ints,
    quality: Float32 | None,
    is_target: Bools,
    speakers: Ints,
    prior: float,
) -> Float64:
    """How the weights would vary with other speakers: the sandwich estimate, with each speaker a cluster.

    speakers: (trials, 2), numbered from 0.
    """
    size, count = trained.weights.size, speakers.max() + 1
    hessian, gradients = np.zeros((size, size)), np.zeros((size, count))
    for start in range(0, len(scores), BLOCK):
        rows = slice(start, start + BLOCK)
        terms = trained.terms(scores[rows], frames[rows], None if quality is None else quality[rows])
        posterior = (1 + np.tanh((terms @ trained.weights.ravel() + math.log(prior / (1 - prior))) / 2)) / 2
        weights = np.where(is_target[rows], *np.array([prior, 1 - prior]) / trained.counts)
        hessian += (terms.T * weights * posterior * (1 - posterior)) @ terms
        model, test = speakers[rows].T
        for total, each in zip(gradients, terms.T * weights * (posterior - is_target[rows]), strict=True):
            total += np.bincount(model, each, count) + np.bincount(test, each * (model != test), count)
    steps = np.linalg.pinv(hessian, 1e-9) @ gradients
    return steps @ steps.T
