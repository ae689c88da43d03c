"""Recognising a recording that was saved again with loss, at another rate or with another gain.

A cheap sketch of each recording finds the likely pairs, and their waveforms then decide.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkv.core.arrays import Array, Float32, Ints
from spkv.core.features.resample import resample

FRAMES_A_SECOND = 100
SKETCHED_SECONDS = 30
CODEC_SECONDS = 0.4  # the most that a codec delays and pads
# Rhythms of the loudness survive any codec, so they lead the search. The exact strengths of a few tones are
# as good as random for each utterance, so they part two takes of the same words.
RHYTHMS_HZ, RHYTHM_DISTANCE = np.linspace(0.8, 11, 12), 0.2
TONES_HZ, TONE_DISTANCE = np.linspace(301, 997, 32), 0.25
NEIGHBOURS = 8
RATE, WINDOW = 4000, 256
# Two takes of one word by one speaker reached 0.70, and Opus at 8 kbit/s fell to 0.87.
LEAST_COHERENCE = 0.82


def sketch(samples: Float32, rate: int) -> Float32:
    """The seconds, then the strength of each rhythm and each tone. Delay and gain leave these alone."""
    hop = max(round(rate / FRAMES_A_SECOND), 1)
    count = min(len(samples) // hop, SKETCHED_SECONDS * FRAMES_A_SECOND)
    frames = samples[: count * hop].reshape(count, hop).clip(-1e6, 1e6)
    rhythm_waves, tone_waves, tone_phases = _waves(rate, hop)
    changes = np.diff(np.sqrt(np.vecdot(frames, frames)), prepend=0, append=0).astype(np.float32)
    rhythms = np.abs(changes @ rhythm_waves[: count + 1]) / np.sqrt(RHYTHMS_HZ)
    tones = np.abs(((frames @ tone_waves).view(np.complex64) * tone_phases[:count]).sum(axis=0))
    scaled = (each / (np.linalg.norm(each) or 1) for each in (rhythms, np.sqrt(tones)))
    return np.concatenate([[len(samples) / rate], *scaled]).astype(np.float32)


def likely_copies(sketches: Float32) -> Ints:
    """The pairs of rows (pairs, 2) whose sketches are close. Each row is tried with a few neighbours."""
    from scipy.spatial import KDTree

    seconds, rhythms, tones = np.split(sketches, [1, 1 + len(RHYTHMS_HZ)], axis=1)
    points = np.hstack([seconds * (RHYTHM_DISTANCE / CODEC_SECONDS / 2), rhythms])
    found = KDTree(points).query(points, NEIGHBOURS + 1, eps=2, distance_upper_bound=RHYTHM_DISTANCE)[1]
    first, place = np.nonzero((found < len(points)) & (found != np.arange(len(points))[:, None]))
    pairs = np.sort(np.column_stack([first, found[first, place]]), axis=1)
    return np.unique(
        pairs[np.linalg.norm(tones[pairs[:, 0]] - tones[pairs[:, 1]], axis=1) < TONE_DISTANCE], axis=0
    )


def coherence(recordings: Sequence[Float32], rates: Sequence[int]) -> float:
    """How far a delay and a filter turn one of two recordings into the other, from 0 to 1."""
    from scipy.fft import irfft, next_fast_len, rfft

    first, second = (
        resample(samples / (np.abs(samples).max() or 1), rate, RATE)
        for samples, rate in zip(recordings, rates, strict=True)
    )
    reach, compared = round(CODEC_SECONDS * RATE), SKETCHED_SECONDS * RATE
    size = next_fast_len(min(max(len(first), len(second)), compared) + 2 * reach, real=True)
    matches = irfft(rfft(first[:compared], size) * rfft(second[:compared], size).conj(), size)
    delay = int(np.abs(np.roll(matches, reach)[: 2 * reach]).argmax()) - reach
    first, second = first[max(delay, 0) :], second[max(-delay, 0) :]
    if (length := min(len(first), len(second))) < 8 * WINDOW:
        return 0
    window = np.hanning(WINDOW).astype(np.float32)
    a, b = (rfft(sliding_window_view(x[:length], WINDOW)[:: WINDOW // 2] * window) for x in (first, second))
    # Frames and frequencies count by less than their power, so that one loud vowel cannot decide.
    weights = 1 / (np.linalg.norm(a, axis=1) + np.linalg.norm(b, axis=1) + 1e-10)
    powers = np.sqrt((weights @ np.abs(a) ** 2) * (weights @ np.abs(b) ** 2)) + 1e-20
    return float(np.average(np.abs(weights @ (a * b.conj())) / powers, weights=np.sqrt(powers)))


@lru_cache(8)
def _waves(rate: int, hop: int) -> tuple[Array, Float32, Array]:
    """The rhythms at each frame, the tones within a frame, and the tones at each frame's start."""

    def waves(times: Array, hertz: Array) -> Array:
        return np.exp(2j * np.pi * np.outer(times, hertz)).astype(np.complex64)

    starts = np.arange(SKETCHED_SECONDS * FRAMES_A_SECOND + 1) * (hop / rate)
    within = waves(np.arange(hop) / rate, TONES_HZ).view(np.float32)
    return waves(starts, RHYTHMS_HZ), within, waves(starts, TONES_HZ)
