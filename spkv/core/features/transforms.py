"""What follows the cepstra. Inputs have a row for each value and a column for each frame."""

from functools import cache

import numpy as np

from spkv.core.arrays import Float32, Ints

VARIANCE_FLOOR = 1e-8


def remove_mean(values: Float32) -> Float32:
    return values - values.mean(axis=1, keepdims=True)


def standardize(values: Float32) -> Float32:
    centred = remove_mean(values)
    variances = np.vecdot(centred, centred) / centred.shape[1]
    centred /= np.sqrt(np.maximum(variances, VARIANCE_FLOOR))[:, None]
    return centred


def mva(values: Float32, order: int) -> Float32:
    """Mean subtraction, variance normalisation and ARMA smoothing. The edge frames are not smoothed."""
    from spkv.core.features import kernels

    smoothed = standardize(values)
    kernels.smooth_arma(smoothed, order)
    return smoothed


def with_deltas(values: Float32, orders: int) -> Float32:
    """The rows, then their Δ, then the Δ of those, and so on."""
    from spkv.core.features import kernels

    stacked = np.empty((orders + 1, *values.shape), np.float32)
    stacked[0] = values
    for order in range(orders):
        kernels.deltas(stacked[order], stacked[order + 1])
    return stacked.reshape(-1, values.shape[1])


def warp(values: Float32, kept: Ints, window: int) -> Float32:
    """Feature warping of the `kept` frames, as (frames, values). Ties take their mid-rank."""
    from spkv.core.features import kernels

    window = min(window, len(kept))
    warped = np.empty((len(kept), len(values)), np.float32)
    kernels.warp(values, kept, window, _normal_quantiles(window), warped)
    return warped


@cache
def _normal_quantiles(window: int) -> Float32:
    """Φ⁻¹((rank − ½) / window) for the ranks 1, 1½, 2, ..."""
    from scipy.special import ndtri

    return ndtri(np.arange(1, 2 * window) / (2 * window)).astype(np.float32)
