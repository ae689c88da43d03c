"""The kernel that `score-kernel` and the SVM commands share, and the vectors that it compares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spkv.core.arrays import Floats, Ints
from spkv.core.scoring.kernels import Kernel
from spkv.core.scoring.supervectors import kl_kernel_space
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.options import BaseOptions, option
from spkv.system.enrolment import Enrolment
from spkv.system.source import Source


@dataclass(frozen=True, kw_only=True)
class KernelOptions(BaseOptions):
    gamma: float | None = option(
        None, "γ of the Gaussian and polynomial kernels. By default 1 / (the rank of V).", above=0
    )
    constant: float = option(1.0, "r of the polynomial kernel.", low=0)
    degree: int = option(2, "d of the polynomial kernel.", low=1, high=10)


class KernelSpace:
    """The KL kernel is the linear one on scaled offsets. The others are on the speaker factors y.

    recorded: a stage's options, with `kernel`. enrolled: the options with which the models were enrolled.
    """

    def __init__(self, background: Archive, enrolled: Mapping[str, Any], recorded: Mapping[str, Any]) -> None:
        name = recorded["kernel"]
        self._on_factors = name != "kl"
        if self._on_factors and not ("eigenvoices" in background and background.shape("eigenvoices")[1]):
            raise SpkvError(
                f"{background.path} has no eigenvoices, so there are no speaker factors for the {name} "
                "kernel. Train it with train-jfa --eigenvoices N."
            )
        settings = (recorded[setting] for setting in Kernel._fields[1:])
        self.kernel = Kernel(name if self._on_factors else "linear", *settings)
        self._enrolment = Enrolment.from_record(background, enrolled)

    def vectors(self, source: Source, rows: Ints) -> Floats:
        """One for each row, which is enrolled now unless `source` holds models."""
        if self._on_factors:
            return self._enrolment.of_each(source, rows, "y").astype(np.float64)
        return kl_kernel_space(self._enrolment.of_each(source, rows, "offset"), self._enrolment.ubm.weights)
