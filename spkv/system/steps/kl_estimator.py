"""Each model's distance from the world, which D-norm divides by."""

from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Array, Float64, Ints, Text
from spkv.core.gmm.divergence import Divergence, monte_carlo_kl
from spkv.core.gmm.mixture import Gmm
from spkv.errors import SpkvError, listing
from spkv.system.parts import part
from spkv.system.source import Source
from spkv.system.steps.step import Step

# KL2 must exceed this many standard errors to be divided by.
CLEARLY_POSITIVE = 3


@part("kl_estimator")
@dataclass(frozen=True, eq=False)
class KlEstimator(Step):
    """Models to the fields of a `Divergence`, each (models,). A model's samples are seeded by its id."""

    kind = "kl"
    world: Gmm
    samples: int
    seed: int

    def __call__(self, source: Source, rows: Ints) -> dict[str, Array]:
        results = [
            monte_carlo_kl(
                self.world, offset, self.samples, np.random.default_rng([self.seed, *name.encode()])
            )
            for name, offset in zip(
                source.items.ids[rows].tolist(), source.array("offset", rows), strict=True
            )
        ]
        return dict(zip(Divergence._fields, np.array(results).T, strict=True))


def checked_kl2(source: str, ids: Text, kl2: Float64, error: Float64) -> Float64:
    if (unclear := ~(kl2 > CLEARLY_POSITIVE * error)).any():
        values = zip(ids[unclear], kl2[unclear], error[unclear], strict=True)
        title = f"{source}: KL2 is not clearly above zero. Use more speech, or more samples in kl-mc, for"
        raise SpkvError(
            listing(title, [f"{name}: {value:.2g} ± {spread:.2g}" for name, value, spread in values])
        )
    return kl2
