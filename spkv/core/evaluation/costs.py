"""Detection costs."""

import math
from typing import NamedTuple

from spkv.core.arrays import Float64


class OperatingPoint(NamedTuple):
    """An application: how likely a target is, and what each kind of error costs."""

    p_target: float
    c_miss: float = 1.0
    c_fa: float = 1.0

    @property
    def weights(self) -> tuple[float, float]:
        return self.c_miss * self.p_target, self.c_fa * (1 - self.p_target)

    @property
    def threshold(self) -> float:
        """Bayes' threshold on a natural-log likelihood ratio. A score that reaches it is accepted."""
        miss, false_alarm = self.weights
        return math.log(false_alarm / miss)

    @property
    def default_cost(self) -> float:
        """The cost of deciding by the prior alone, by which costs are normalised."""
        return min(self.weights)

    def cost(self, p_miss: Float64, p_fa: Float64) -> Float64:
        miss, false_alarm = self.weights
        return miss * p_miss + false_alarm * p_fa

    def __str__(self) -> str:
        return f"P_target {self.p_target:g}, C_miss {self.c_miss:g}, C_fa {self.c_fa:g}"


# Where an evaluation has two points, its cost is their mean.
Costs = tuple[OperatingPoint, ...]
PRESETS: dict[str, Costs] = {
    **dict.fromkeys(["sre00", "sre04", "sre05", "sre06", "sre08"], (OperatingPoint(0.01, c_miss=10.0),)),
    "sre10": (OperatingPoint(0.001),),
    "sre12": (OperatingPoint(0.01), OperatingPoint(0.001)),
    **dict.fromkeys(["sre16", "sre18", "sre19"], (OperatingPoint(0.01), OperatingPoint(0.005))),
    "sre21": (OperatingPoint(0.01), OperatingPoint(0.05)),
    "sre24": (OperatingPoint(0.01), OperatingPoint(0.005)),
    "voxceleb": (OperatingPoint(0.01),),
    "voxsrc": (OperatingPoint(0.05),),
}
