"""Confidence intervals and paired tests from bootstrap draws.

Percentiles of the draws cover too little when speakers are few: the errors come from a handful of them, so
an estimate is skewed, and a minimum over thresholds is biased low. These are Student intervals instead.
"""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from spkv.core.arrays import Float64
from spkv.core.evaluation.costs import Costs

CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Resampled:
    """The METRICS of the trials themselves, and of each draw: (draws, metrics).

    speakers: those who have target trials. rarer_trials: the size of the smaller class.
    """

    estimates: Float64
    draws: Float64
    speakers: int
    rarer_trials: int
    costs: Costs

    def intervals(self) -> Float64:
        """The interval of each metric, (metrics, 2): symmetric in the log of the metric plus one error."""
        cost = fmean(point.default_cost for point in self.costs)
        one_error = np.array([1, cost, 1, cost, 1, 1, 1]) / self.rarer_trials
        chance = np.array([0.5, cost, 1, np.inf, np.inf, np.inf, 1])
        margins = self._standard_errors(np.log(self.draws + one_error)) * self._critical_value()
        low, high = (self.estimates + one_error) * np.exp([-margins, margins]) - one_error
        # Errors come whole, so half of one is added. With none, up to three could be expected.
        high = np.maximum(high + one_error / 2, 3 * one_error)
        return np.column_stack([low.clip(0, self.estimates), np.minimum(high, chance)])

    def minus(self, other: "Resampled") -> tuple[Float64, Float64, Float64]:
        """The differences from a system with the same draws, their intervals, and two-sided p-values."""
        from scipy.special import stdtr

        differences, errors = (
            self.estimates - other.estimates,
            self._standard_errors(self.draws - other.draws),
        )
        margins = errors * self._critical_value()
        p_values = 2 * stdtr(self.speakers - 1, -np.abs(differences) / np.maximum(errors, 1e-12))
        return differences, np.column_stack([differences - margins, differences + margins]), p_values

    def _standard_errors(self, draws: Float64) -> Float64:
        # Draws from n speakers have (n − 1)/n of the variance of fresh samples.
        return np.sqrt(draws.var(axis=0, ddof=1) * self.speakers / (self.speakers - 1))

    def _critical_value(self) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.speakers - 1, (1 + CONFIDENCE) / 2))
