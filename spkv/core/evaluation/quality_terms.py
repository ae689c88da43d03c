"""How the conditions of its two recordings move the score of a trial.

It is learnt from non-targets alone. One person's recordings often have one microphone, so with the targets
it would learn that like conditions are evidence of one speaker, which is the very error to remove.
"""

import numpy as np

from spkv.core.arrays import Float32, Float64, Ints
from spkv.core.evaluation.metrics import BLOCK

RANGE_QUANTILES = (0.005, 0.995)
MOST_TRIALS = 20_000
# Trials share their recordings, so it is those that count. With this many tests, the terms are about halved.
FEW_TESTS = 150


def fit_shifts(scores: Float64, quality: Float32, nontargets: Ints) -> tuple[Float64, Float64]:
    """The range of each measure (2, measures), and the weights (terms, systems).

    scores: (trials, systems). quality: of both sides, (trials, 2, measures). nontargets: their rows.
    """
    rows = np.random.default_rng(0).choice(nontargets, min(len(nontargets), MOST_TRIALS), replace=False)
    scores, quality = scores[rows], quality[rows]
    bounds = np.quantile(quality.reshape(-1, quality.shape[2]), RANGE_QUANTILES, axis=0).astype(float)
    terms = _terms(quality, bounds)
    terms -= terms.mean(axis=0)
    ridge = len(terms) * (FEW_TESTS / len(np.unique(quality[:, 1], axis=0))) ** 2
    return bounds, np.linalg.solve(terms.T @ terms + ridge * np.eye(terms.shape[1]), terms.T @ scores)


def shifts(quality: Float32, bounds: Float64, weights: Float64) -> Float64:
    """What to take from each score: (trials, systems)."""
    blocks = range(0, len(quality), BLOCK)
    return np.concatenate([_terms(quality[at : at + BLOCK], bounds) @ weights for at in blocks])


def _terms(quality: Float32, bounds: Float64) -> Float64:
    """Each measure of each side, from −2 to 2 over its range, and their products: what the sides share."""
    scaled = (quality.clip(*bounds) - bounds.mean(axis=0)) * 4 / np.maximum(bounds[1] - bounds[0], 1)
    return np.hstack([scaled[:, 0], scaled[:, 1], scaled[:, 0] * scaled[:, 1]])
