"""The kernels of Zhang et al., eq. 12 to 15."""

from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Floats
from spkv.core.scoring.supervectors import inner_products, unit_length


class Kernel(NamedTuple):
    """linear, cosine, gaussian or polynomial. A `gamma` of None is 1 / (the size of a vector)."""

    name: str = "linear"
    gamma: float | None = None
    constant: float = 1.0
    degree: int = 2

    @property
    def is_linear(self) -> bool:
        """Whether it is the inner product of prepared vectors, so that an SVM folds into one of them."""
        return self.name in ("linear", "cosine")

    def prepared(self, vectors: Floats) -> Floats:
        return unit_length(vectors) if self.name == "cosine" else vectors

    def __call__(self, left: Floats, right: Floats) -> Floats:
        """The kernel of every pair of prepared vectors: (left, right)."""
        products = inner_products(left, right)
        if self.is_linear:
            return products
        gamma = self.gamma or 1 / left.shape[1]
        if self.name == "polynomial":
            return (gamma * products + self.constant) ** self.degree
        distances = np.vecdot(left, left)[:, None] + np.vecdot(right, right) - 2 * products
        return np.exp(-gamma * np.maximum(distances, 0))
