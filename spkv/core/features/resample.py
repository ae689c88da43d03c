"""Changing the sampling rate: the filter of `scipy.signal.resample_poly`, applied as matrix products."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from spkv.core.arrays import Float32

ZERO_CROSSINGS = 10
KAISER_BETA = 5.0
BAND_OUTPUTS = 16  # more outputs to a product would mostly multiply zeros
PERIODS_AT_ONCE = 512  # their samples stay in the cache from one band to the next


def resample(samples: Float32, old_rate: int, new_rate: int) -> Float32:
    if old_rate == new_rate:
        return samples
    common = math.gcd(old_rate, new_rate)
    up, down = new_rate // common, old_rate // common
    inputs, outputs, margin, bands = _polyphase_bands(up, down)
    length = -(-len(samples) * up // down)
    periods = -(-length // outputs)
    padded = np.zeros(periods * inputs + 2 * margin + 1, np.float32)
    padded[margin : margin + len(samples)] = samples
    # Row p holds every sample that the outputs of period p depend on.
    windows = as_strided(padded, (periods, inputs + 2 * margin + 1), (4 * inputs, 4))
    result = np.empty((periods, outputs), np.float32)
    for first in range(0, periods, PERIODS_AT_ONCE):
        rows = slice(first, first + PERIODS_AT_ONCE)
        for sources, targets, taps in bands:
            np.matmul(windows[rows, sources], taps, out=result[rows, targets])
    return result.reshape(-1)[:length]


@lru_cache(maxsize=16)
def _polyphase_bands(up: int, down: int) -> tuple[int, int, int, list[tuple[slice, slice, Float32]]]:
    """The inputs and outputs of one period of the filter's phases, its reach, and its matrix in bands."""
    half = ZERO_CROSSINGS * max(up, down)
    lowpass = np.sinc(np.arange(-half, half + 1) / max(up, down)) * np.kaiser(2 * half + 1, KAISER_BETA)
    lowpass = np.pad(lowpass * up / lowpass.sum(), 1)
    margin = half // up
    # BLAS reads a band in place only if the bands of consecutive periods do not overlap.
    repeats = math.ceil((BAND_OUTPUTS * down + 2 * half + up) / (up * down))
    outputs = math.lcm(up, BAND_OUTPUTS) if up < BAND_OUTPUTS else up
    outputs *= math.ceil(repeats * up / outputs)
    bands = []
    for first in range(0, outputs, BAND_OUTPUTS):
        targets = np.arange(first, min(first + BAND_OUTPUTS, outputs))
        sources = np.arange(-((half - first * down) // up), (targets[-1] * down + half) // up + 1)
        taps = lowpass.take(targets * down - sources[:, None] * up + half + 1, mode="clip").astype(np.float32)
        bands.append(
            (slice(sources[0] + margin, sources[-1] + margin + 1), slice(first, targets[-1] + 1), taps)
        )
    return outputs * down // up, outputs, margin, bands
