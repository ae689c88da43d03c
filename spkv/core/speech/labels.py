"""Labels for clean speech, on which the detector is trained and measured."""

import numpy as np
from scipy import ndimage

from spkv.core.arrays import Bools, Float32

FRAME = 80  # samples at 8 kHz to a label


def speech_labels(clean: Float32) -> Bools:
    """A label for every 10 ms of clean speech, from its energy. Pauses below 200 ms count as speech."""
    emphasised = np.diff(clean, prepend=0) + 0.2 * clean
    power = np.square(emphasised[: len(clean) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    level = 10 * np.log10(ndimage.uniform_filter1d(power, 3).clip(0) + 1e-14)
    loud = np.quantile(level, 0.99)
    floor = np.quantile(level[level > loud - 70], 0.1)
    runs, count = ndimage.label(level > np.clip(floor + 8, loud - 38, loud - 20))
    # Breaths and clicks never get as loud as a vowel, or do not last.
    is_vowel = np.bincount(runs, level > loud - 20, count + 1) >= 4
    voiced = is_vowel[runs] & (runs > 0)
    nearby = (runs > 0) & ndimage.binary_dilation(voiced, iterations=15)
    return ndimage.binary_closing(np.pad(nearby, 20), np.ones(20))[20:-20]
