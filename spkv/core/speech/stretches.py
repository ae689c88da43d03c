"""Stretches of a recording: an array (stretches, 2) of starts and ends in seconds."""

import numpy as np

from spkv.core.arrays import Bools, Float32, Float64, Ints

# In log odds. A stretch lasts while the network leans to speech, and counts if it is sure for long enough.
LEANING, SURE, SURE_STEPS = 0.0, 2.5, 3


def runs_of(mask: Bools) -> Ints:
    """The first index of each run of true values, and the one after its last: (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def speech_runs(log_odds: Float32) -> Ints:
    """The runs of the detector's steps that are speech."""
    runs = runs_of(log_odds > LEANING)
    sure_before = np.concatenate([[0], np.cumsum(log_odds > SURE)])
    return runs[np.diff(sure_before[runs])[:, 0] >= SURE_STEPS]


def covered(times: Float64, stretches: Float64) -> Bools:
    """Which of the ascending `times` lie in a stretch. The stretches may overlap, and come in any order."""
    starts, ends = np.searchsorted(times, stretches.T)
    changes = np.bincount(starts, minlength=len(times) + 1) - np.bincount(ends, minlength=len(times) + 1)
    return np.cumsum(changes[:-1]) > 0


def split_stretches(stretches: Float64, frames: Ints, cuts: Ints) -> tuple[Float64, Ints]:
    """Stretches of these numbers of frames, cut again after each of the frame counts `cuts`."""
    edges = np.concatenate([[0], np.cumsum(frames)])
    bounds = np.union1d(edges, cuts)
    rows = np.searchsorted(edges, bounds[:-1], side="right") - 1
    shares = (np.column_stack([bounds[:-1], bounds[1:]]) - edges[rows, None]) / frames[rows, None]
    return stretches[rows, :1] + shares * np.diff(stretches[rows]), np.diff(bounds)
