"""How each model's mean scores go with its KL distances (Ben et al., section 2.3)."""

from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Bools, Float64, Ints

FEWEST_MODELS = 3


class Relation(NamedTuple):
    """slope: that of the least-squares line `distance = slope · score`. None where a figure is undefined."""

    models: int
    correlation: float | None
    slope: float | None


def mean_scores(scores: Float64, model_rows: Ints, chosen: Bools, models: int) -> Float64:
    """Each model's mean over the chosen trials; NaN for a model with none."""
    rows = model_rows[chosen]
    with np.errstate(invalid="ignore"):
        return np.bincount(rows, scores[chosen], models) / np.bincount(rows, minlength=models)


def relation(means: Float64, distances: Float64) -> Relation:
    known = ~np.isnan(means)
    means, distances = means[known], distances[known]
    varies = len(means) >= FEWEST_MODELS and np.ptp(means) > 0 and np.ptp(distances) > 0
    return Relation(
        len(means),
        float(np.corrcoef(means, distances)[0, 1]) if varies else None,
        float(means @ distances / (means @ means)) if means.any() else None,
    )
