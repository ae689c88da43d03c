"""The kernel that `score-kernel` and the SVMs share, and scoring by it alone."""

from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Array, Floats, Ints
from spkv.core.scoring.kernels import Kernel
from spkv.core.scoring.supervectors import kl_kernel_space
from spkv.system.parts import part
from spkv.system.scorers.scorer import Scorer
from spkv.system.source import Source
from spkv.system.steps.map_adapter import MapAdapter


@part("kernel_space")
@dataclass(frozen=True, eq=False)
class KernelSpace:
    """A kernel and its vectors. `kl` is the linear one on scaled offsets; the others are on the factors y."""

    adapter: MapAdapter
    name: str
    gamma: float | None
    constant: float
    degree: int

    @property
    def kernel(self) -> Kernel:
        return Kernel("linear" if self.name == "kl" else self.name, self.gamma, self.constant, self.degree)

    def vectors(self, source: Source, rows: Ints) -> Floats:
        """One for each row, which is enrolled now unless `source` holds models."""
        if self.name != "kl":
            return self.adapter.of_each(source, rows, "y").astype(np.float64)
        return kl_kernel_space(self.adapter.of_each(source, rows, "offset"), self.adapter.jfa.ubm.weights)


@part("kernel_scorer")
@dataclass(frozen=True, eq=False)
class KernelScorer(Scorer):
    """A kernel on the speaker factors, with no SVM (Zhang et al., eq. 12 to 15)."""

    space: KernelSpace

    def model_side(self, models: Source, rows: Ints) -> Array:
        return self.space.kernel.prepared(self.space.vectors(models, rows))

    def test_side(self, tests: Source, rows: Ints) -> Array:
        return self.model_side(tests, rows)

    def compare(self, models: Array, tests: Array) -> Floats:
        return self.space.kernel(models, tests)
