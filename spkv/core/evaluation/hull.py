"""The convex hull of an ROC, which holds all that the best threshold or calibration could achieve."""

from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Array, Float64
from spkv.core.evaluation.costs import OperatingPoint


@dataclass(frozen=True, eq=False)
class Hull:
    """The vertices, from accepting everything (p_miss 0, p_fa 1) to accepting nothing (1, 0)."""

    p_miss: Float64
    p_fa: Float64

    @classmethod
    def of(cls, targets: Array, nontargets: Array) -> "Hull":
        """From the count of each class in bins of rising score: pool adjacent violators."""
        used = targets + nontargets > 0
        misses = np.concatenate([[0], np.cumsum(targets[used])])
        rejections = np.concatenate([[0], np.cumsum(nontargets[used])])
        misses, rejections = _convex_chain(misses, rejections)
        return cls(misses / misses[-1], 1 - rejections / rejections[-1])

    def eer(self) -> float:
        """Where the hull meets p_miss = p_fa."""
        return float(np.interp(0, self.p_miss - self.p_fa, self.p_miss))

    def min_cost(self, point: OperatingPoint) -> float:
        return float(point.cost(self.p_miss, self.p_fa).min())

    def best_errors(self, point: OperatingPoint) -> tuple[float, float]:
        """p_miss and p_fa where the cost is least."""
        best = point.cost(self.p_miss, self.p_fa).argmin()
        return float(self.p_miss[best]), float(self.p_fa[best])

    def min_cllr(self) -> float:
        """Cllr after the best monotonic calibration, whose likelihood ratios are the edges' slopes."""
        targets, nontargets = np.diff(self.p_miss), -np.diff(self.p_fa)
        mixed = (targets > 0) & (nontargets > 0)
        targets, nontargets = targets[mixed], nontargets[mixed]
        bits = targets @ np.log2(1 + nontargets / targets) + nontargets @ np.log2(1 + targets / nontargets)
        return float(bits / 2)


def _convex_chain(y: Array, x: Array) -> tuple[Array, Array]:
    """The points of a rising chain at which its lower hull turns."""
    # Dropping every concave point at once about halves the chain. A stack finishes what that is slow at.
    while len(y) > 2:
        rise, run = y[1:] - y[:-1], x[1:] - x[:-1]
        keep = np.ones(len(y), bool)
        keep[1:-1] = rise[:-1] * run[1:] < rise[1:] * run[:-1]
        y, x = y[keep], x[keep]
        if len(y) > 0.8 * len(keep):
            break
    chain: list[tuple[float, float]] = []
    for new_y, new_x in zip(y.tolist(), x.tolist(), strict=True):
        while len(chain) > 1:
            (old_y, old_x), (last_y, last_x) = chain[-2:]
            if (last_y - old_y) * (new_x - last_x) < (new_y - last_y) * (last_x - old_x):
                break
            chain.pop()
        chain.append((new_y, new_x))
    y, x = np.array(chain).T
    return y, x
