"""A mixture of diagonal Gaussians."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkv.core.arrays import Float64, Floats


@dataclass(frozen=True, eq=False)
class Gmm:
    """weights: (C,). means, variances: (C, F)."""

    weights: Float64
    means: Float64
    variances: Float64

    @property
    def shape(self) -> tuple[int, int]:
        components, size = self.means.shape
        return components, size

    @cached_property
    def deviations(self) -> Float64:
        return np.sqrt(self.variances)

    @cached_property
    def overall_mean(self) -> Float64:
        return self.weights @ self.means

    @cached_property
    def overall_variance(self) -> Float64:
        return self.weights @ (self.variances + (self.means - self.overall_mean) ** 2)

    def adapted(self, offset: Floats) -> "Gmm":
        """The speaker model with this whitened offset (C*F,)."""
        return Gmm(self.weights, self.means + self.deviations * offset.reshape(self.shape), self.variances)
