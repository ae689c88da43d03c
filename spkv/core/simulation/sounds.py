"""Synthetic sounds, for users who have no noise corpus. Each call draws a new one, at an arbitrary level."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from spkv.core.arrays import Float32, Float64
from spkv.core.simulation.filters import HERTZ, RATE, at_level, equalised, uneven

WAVETABLE = 512
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 4, 7, 9))


def white_noise(length: int, rng: Generator) -> Float32:
    """Uniform on ±½, which is quick to draw. Any filter makes it nearly Gaussian."""
    return rng.random(length, np.float32) - 0.5


def coloured_noise(length: int, rng: Generator) -> Float32:
    """From brown to blue. It is steady, or swells like wind and traffic."""
    noise = equalised(white_noise(length, rng), _colour(rng))
    if rng.random() < 0.5:
        return noise
    return noise * np.exp(rng.uniform(0.2, 1) * _drift(length, rng.uniform(0.3, 5), rng))


def hum(length: int, rng: Generator) -> Float32:
    """The mains and its harmonics."""
    hertz = rng.choice([50, 60]) * rng.choice([1, 2]) + rng.normal(0, 0.1)
    return _played(_timbre(hertz, rng.uniform(0.5, 2), rng), hertz / RATE * np.arange(length))


def clatter(length: int, rng: Generator) -> Float32:
    """Clicks, knocks and thuds, from a few to a patter."""
    sound = np.zeros(length + RATE, np.float32)
    per_second = np.exp(rng.uniform(0, 3.5))
    for _ in range(rng.integers(1, 4)):
        decay = np.exp(rng.uniform(np.log(0.002), np.log(0.15))) * RATE
        times = np.arange(int(5 * decay), dtype=np.float32)
        burst = equalised(white_noise(len(times), rng), _colour(rng) + uneven(6, rng))
        burst = at_level(burst * np.exp(-times / decay).astype(np.float32), 0)
        for start in rng.integers(length, size=1 + int(per_second * length / RATE / 2)):
            sound[start : start + len(burst)] += burst * rng.lognormal(0, 0.7)
    return sound[:length]


def music(length: int, rng: Generator) -> Float32:
    """A tonal bed: a few instruments play random notes of one scale to one beat."""
    sound = np.zeros(length, np.float32)
    scale, key = SCALES[rng.integers(len(SCALES))], rng.uniform(-6, 6)
    beat = int(rng.uniform(0.12, 0.4) * RATE)
    for _ in range(rng.integers(2, 6)):
        note = beat * int(rng.choice([1, 2, 2, 4, 8]))
        lowest = 110 * 2 ** (key / 12 + rng.integers(-1, 4))
        pitches = lowest * 2 ** (rng.choice(scale, -(-length // note)) / 12)
        times = np.arange(note) / RATE
        envelope = np.minimum(np.minimum(times / rng.uniform(0.003, 0.08), times[::-1] / 0.02), 1)
        envelope *= np.exp(-times * rng.uniform(0, 6)) * rng.lognormal(0, 0.5)
        notes = _played(_timbre(2 * lowest, rng.uniform(0.7, 2.5), rng), np.outer(pitches, times))
        sound += (notes * envelope.astype(np.float32)).reshape(-1)[:length]
    return sound


def machine(length: int, rng: Generator) -> Float32:
    """An engine, a saw or a siren: a wandering pitch, and noise that pulses with it."""
    hertz = np.exp(rng.uniform(np.log(15), np.log(900)))
    pitch = hertz * np.exp(rng.uniform(0.01, 0.25) * _drift(length, rng.uniform(0.3, 3), rng))
    tone = _played(_timbre(1.3 * hertz, rng.uniform(0, 1.5), rng), np.cumsum(pitch / RATE, dtype=float))
    rattle = white_noise(length, rng) * (1 + np.abs(tone)) * np.exp(rng.uniform(-3, 1), dtype=np.float32)
    return equalised(tone + rattle, uneven(5, rng))


def babble(length: int, voices: Sequence[Float32], rng: Generator) -> Float32:
    """A crowd of four to eight of the voices. One may be heard twice, at different places."""
    crowd = (at_level(excerpt(length, voices, rng), rng.normal(0, 2)) for _ in range(rng.integers(4, 9)))
    return sum(crowd, np.zeros(length, np.float32))


def excerpt(length: int, recordings: Sequence[Float32], rng: Generator) -> Float32:
    """One of the recordings, from a random place on and round again."""
    recording = recordings[int(rng.integers(len(recordings)))]
    return np.resize(np.roll(recording, -rng.integers(len(recording))), length)


def _colour(rng: Generator) -> Float64:
    return rng.uniform(-7, 2) * np.log2(np.maximum(HERTZ, 60) / 1000) + uneven(4, rng)


def _drift(length: int, turns_a_second: float, rng: Generator) -> Float32:
    """A random curve of about unit deviation."""
    turns = 2 + int(length / RATE * turns_a_second)
    knots = np.linspace(0, length, turns)
    return np.interp(np.arange(length), knots, rng.standard_normal(turns)).astype(np.float32)


def _timbre(highest_hz: float, roll_off: float, rng: Generator) -> Float32:
    """One period of a wave whose harmonics stay below half the rate up to that pitch."""
    harmonics = np.arange(1, np.clip(int(RATE / 2 / highest_hz), 1, WAVETABLE // 8) + 1)
    weights = rng.lognormal(0, 0.7, len(harmonics)) / harmonics**roll_off
    wave = np.fft.irfft(np.r_[0, weights * np.exp(2j * np.pi * rng.random(len(weights)))], WAVETABLE)
    return at_level(wave.astype(np.float32), 0)


def _played(wave: Float32, cycles: Float64) -> Float32:
    return wave[(cycles * WAVETABLE).astype(np.int64) & (WAVETABLE - 1)]
