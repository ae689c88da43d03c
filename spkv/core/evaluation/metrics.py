"""EER, detection costs and Cllr."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from spkv.core.arrays import Bools, Float64
from spkv.core.evaluation.costs import Costs
from spkv.core.evaluation.hull import Hull

METRICS = ("eer", "min_dcf", "min_dcf_norm", "act_dcf", "act_dcf_norm", "cllr", "min_cllr")
BLOCK = 1 << 15  # scores at a time, so that temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Detection:
    """The scores of target and of non-target trials, each sorted. Neither may be empty."""

    targets: Float64
    nontargets: Float64

    @classmethod
    def of(cls, scores: Float64, is_target: Bools) -> "Detection":
        """NaN marks a trial that has no score; it is left out."""
        targets, nontargets = scores[is_target], scores[~is_target]
        targets.sort()
        nontargets.sort()
        return cls(*(each[: np.searchsorted(each, np.nan)] for each in (targets, nontargets)))

    def error_rates(self, thresholds: Float64) -> tuple[Float64, Float64]:
        """p_miss and p_fa when scores that reach a threshold are accepted."""
        accepted = len(self.nontargets) - np.searchsorted(self.nontargets, thresholds)
        return np.searchsorted(self.targets, thresholds) / len(self.targets), accepted / len(self.nontargets)

    @cached_property
    def hull(self) -> Hull:
        # Only a target's score can be a best threshold, so a bin runs from one of them to the next.
        starts = np.flatnonzero(np.concatenate([[True], self.targets[1:] != self.targets[:-1]]))
        below = np.searchsorted(self.nontargets, self.targets[starts])
        return Hull.of(
            np.diff(np.concatenate([[0, 0], starts[1:], [len(self.targets)]])),
            np.diff(np.concatenate([[0], below, [len(self.nontargets)]])),
        )

    def cllr(self) -> float:
        """The mean loss in bits of reading the scores as natural-log likelihood ratios."""
        return (_mean_loss(self.targets, -1) + _mean_loss(self.nontargets, 1)) / 2

    def measure(self, costs: Costs) -> dict[str, float]:
        p_miss, p_fa = self.error_rates(np.array([point.threshold for point in costs]))
        return dict(zip(METRICS, metrics_of(self.hull, p_miss, p_fa, self.cllr(), costs), strict=True))


def metrics_of(hull: Hull, p_miss: Float64, p_fa: Float64, cllr: float, costs: Costs) -> list[float]:
    """The values of METRICS. p_miss and p_fa are at the Bayes threshold of each operating point."""

    def plain_and_normalised(values: Sequence[float]) -> tuple[float, float]:
        return fmean(values), fmean(v / point.default_cost for v, point in zip(values, costs, strict=True))

    least = plain_and_normalised([hull.min_cost(point) for point in costs])
    actual = plain_and_normalised([point.cost(p_miss, p_fa)[i] for i, point in enumerate(costs)])
    return [hull.eer(), *least, *actual, cllr, hull.min_cllr()]


def log_loss(wrongness: Float64) -> Float64:
    """log2(1 + exp(x)) without overflow: the loss of a non-target with score x, or a target with −x."""
    return (np.log1p(np.exp(-np.abs(wrongness))) + np.maximum(wrongness, 0)) / math.log(2)


def _mean_loss(scores: Float64, sign: int) -> float:
    blocks = (scores[start : start + BLOCK] for start in range(0, len(scores), BLOCK))
    return float(sum(log_loss(sign * block).sum() for block in blocks)) / len(scores)
