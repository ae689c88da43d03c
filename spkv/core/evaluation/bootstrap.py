"""Resampling speakers, since trials that share a speaker are not independent.

A draw picks as many speakers as there are, with replacement. A trial between two speakers then counts once
for each pair of their copies, and a trial within one speaker once for each copy.
"""

from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Bools, Float64, Ints
from spkv.core.evaluation.costs import Costs
from spkv.core.evaluation.hull import Hull
from spkv.core.evaluation.intervals import Resampled
from spkv.core.evaluation.metrics import Detection, log_loss, metrics_of

FEWEST_SPEAKERS = 5


@dataclass(frozen=True, eq=False)
class SpeakerPairs:
    """The speakers of each trial, numbered from 0 with no gaps, and whether the trial is a target."""

    model: Ints
    test: Ints
    is_target: Bools
    count: int

    @classmethod
    def of(cls, model: Ints, test: Ints, is_target: Bools) -> "SpeakerPairs":
        present = np.zeros(max(model.max(), test.max()) + 1, bool)
        present[model] = present[test] = True
        numbers = np.cumsum(present) - 1
        return cls(numbers[model], numbers[test], is_target, int(present.sum()))

    @property
    def with_targets(self) -> int:
        return int(np.count_nonzero(np.bincount(self.model[self.is_target])))


class _WeightedClass:
    """The targets or the non-targets, merged where they share both speakers and a bin of scores."""

    def __init__(self, scores: Float64, sign: int, model: Ints, test: Ints, edges: Float64) -> None:
        speakers = int(max(model.max(), test.max())) + 1
        # Speaker -1 is always drawn once: it is the partner of a speaker who meets themselves.
        codes = np.maximum(model, test) * (speakers + 1) + np.where(
            model == test, 0, np.minimum(model, test) + 1
        )
        pairs, pair_of_trial = np.unique(codes, return_inverse=True)
        self._first, self._second = pairs // (speakers + 1), pairs % (speakers + 1) - 1
        self._losses = np.bincount(pair_of_trial, log_loss(sign * scores))
        cells = pair_of_trial * (len(edges) + 1) + np.searchsorted(edges, scores, "right")
        cells, counts = np.unique(cells, return_counts=True)
        self._pair, self._bin = np.divmod(cells, len(edges) + 1)
        self._counts = counts.astype(float)
        self._bins = len(edges) + 1

    def draw(self, copies: Float64) -> tuple[Float64, float]:
        """The number of trials in each bin, and their total loss."""
        weights = copies[self._first] * copies[self._second]
        counts = np.bincount(self._bin, weights[self._pair] * self._counts, self._bins)
        return counts.astype(float, copy=False), float(weights @ self._losses)


def bootstrap(scores: Float64, speakers: SpeakerPairs, costs: Costs, draws: int, seed: int) -> Resampled:
    """The draws depend on the trials and the seed alone."""
    thresholds = np.array([point.threshold for point in costs])
    edges = np.union1d(scores[speakers.is_target], thresholds)
    last_rejected = np.searchsorted(edges, thresholds)
    targets, nontargets = (
        _WeightedClass(scores[rows], sign, speakers.model[rows], speakers.test[rows], edges)
        for rows, sign in ((speakers.is_target, -1), (~speakers.is_target, 1))
    )
    random = np.random.default_rng(seed)
    copies = np.ones(speakers.count + 1)
    results: list[list[float]] = []
    while len(results) < draws:
        copies[:-1] = np.bincount(
            random.integers(speakers.count, size=speakers.count), minlength=speakers.count
        )
        (hits, target_loss), (impostors, nontarget_loss) = targets.draw(copies), nontargets.draw(copies)
        misses, rejections = np.cumsum(hits), np.cumsum(impostors)
        if misses[-1] and rejections[-1]:
            p_miss, p_fa = misses[last_rejected] / misses[-1], 1 - rejections[last_rejected] / rejections[-1]
            cllr = (target_loss / misses[-1] + nontarget_loss / rejections[-1]) / 2
            results.append(metrics_of(Hull.of(hits, impostors), p_miss, p_fa, cllr, costs))
    estimates = list(Detection.of(scores, speakers.is_target).measure(costs).values())
    rarer = int(min(speakers.is_target.sum(), (~speakers.is_target).sum()))
    return Resampled(np.array(estimates), np.array(results), speakers.with_targets, rarer, costs)
