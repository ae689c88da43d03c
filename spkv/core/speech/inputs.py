"""What the detector's network hears: two spectra for each step of 40 ms, whatever the gain."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkv.core.arrays import Float32
from spkv.core.features.spectrum import FilterBank

RATE = 8000
STEP = 320  # samples
WINDOW = 256
# The bins from 60 to 3,800 Hz. What lies outside them depends on the resampler.
_BINS = np.eye(WINDOW // 2 + 1)[2:122]
_BANK = FilterBank(WINDOW, STEP, 0.9, np.vstack([_BINS.sum(axis=0), _BINS]))
INPUTS = 1 + len(_BINS)
LEVEL_REACH = 25  # steps on each side, within which the loudest frame sets the level
# Lower values tell of filters and digital silence, not of the sound.
LEAST_SHARE, LEAST_LEVEL, LEAST_ENERGY = np.float32(3e-6), np.float32(1e-6), np.float32(1e-20)


def steps_in(samples: Float32) -> int:
    return -(-len(samples) // STEP)


def network_inputs(samples: Float32) -> list[Float32]:
    """For the first and the second half of each step, (INPUTS, steps), padded as `FilterBank` pads.

    Row 0 is the log of the frame's energy over that of the loudest frame nearby. The others are the logs of
    each bin's share in that energy.
    """
    steps = steps_in(samples)
    halves = [_BANK(samples[start:], steps) for start in (0, STEP // 2)]
    louder = np.zeros(halves[0].shape[1] + 2 * LEVEL_REACH, np.float32)
    np.maximum(halves[0][0], halves[1][0], out=louder[LEVEL_REACH:-LEVEL_REACH])
    loudest = sliding_window_view(louder, halves[0].shape[1]).max(axis=0) + LEAST_ENERGY
    for half in halves:
        half[1:] *= 1 / (half[0] + LEAST_ENERGY)
        half[1:] += LEAST_SHARE
        half[0] = half[0] / loudest + LEAST_LEVEL
        np.log(half, out=half)
    return halves
