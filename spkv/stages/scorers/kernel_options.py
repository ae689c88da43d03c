"""The options that `score-kernel` and `train-svm` share."""

from dataclasses import dataclass

from spkv.options import BaseOptions, option


@dataclass(frozen=True, kw_only=True)
class KernelOptions(BaseOptions):
    gamma: float | None = option(
        None, "γ of the Gaussian and polynomial kernels. By default 1 / (the rank of V).", above=0
    )
    constant: float = option(1.0, "r of the polynomial kernel.", low=0)
    degree: int = option(2, "d of the polynomial kernel.", low=1, high=10)
