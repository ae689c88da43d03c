"""Simulated telephone lines, handsets and rooms at 8 kHz. `docs/channels.md` describes each model.

They are plausible, not measured. Every call draws a new channel from `rng`. Levels are relative to the RMS
of the speech.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spkv.core.arrays import Float32, Float64

RATE = 8000
TAPS = 256
HERTZ = np.fft.rfftfreq(TAPS, 1 / RATE)
# A response is drawn at these frequencies, which are closer where hearing is finer, and interpolated.
KNOTS = np.array([0, 250, 500, 800, 1150, 1600, 2100, 2700, 3300, 4000])
BLOCKS_AT_ONCE = 32  # they stay in the cache


def telephone(speech: Float32, rng: Generator) -> Float32:
    """Noise, then a band-pass with an uneven response. The μ-law coding is left to the file."""
    low, high = rng.uniform(250, 350), rng.uniform(3200, 3500)
    band = -10 * np.log10((1 + (low / np.maximum(HERTZ, 1)) ** 8) * (1 + (HERTZ / high) ** 48))
    noisy = speech + _noise(speech, rng.uniform(15, 35), rng)
    return _at_level(_equalised(noisy, band + _uneven(1, rng)), rng.uniform(-30, -22))


def electret(speech: Float32, rng: Generator) -> Float32:
    """A linear handset in a noisy place, on a telephone line."""
    return telephone(_picked_up(speech, _uneven(3, rng), rng), rng)


def carbon(speech: Float32, rng: Generator) -> Float32:
    """A resonant handset that compresses one half of the wave more than the other, on a telephone line."""
    resonance = rng.uniform(6, 14) / (1 + ((HERTZ - rng.uniform(1200, 2400)) / 500) ** 2)
    pressure = _picked_up(speech, resonance + _uneven(3, rng), rng)
    drive, bias = rng.uniform(1, 2.5), rng.uniform(0.1, 0.4)
    current = np.tanh(drive * _at_level(pressure, 0) + bias) - float(np.tanh(bias))
    return telephone(current.astype(np.float32, copy=False), rng)


def room(speech: Float32, rng: Generator) -> Float32:
    """A distant microphone: the direct sound, an exponentially decaying diffuse tail, and noise."""
    decay_seconds, direct_db = rng.uniform(0.2, 0.6), rng.uniform(0, 10)
    length = int(decay_seconds * RATE)
    response = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    response[: RATE // 400] = 0  # the first reflection comes after 2.5 ms
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    heard = _picked_up(convolve(speech, response), _uneven(3, rng), rng)
    return _at_level(heard, rng.uniform(-34, -26))


class Channel(NamedTuple):
    apply: Callable[[Float32, Generator], Float32]
    medium: str
    handset: str = ""


CHANNELS = {
    "telephone": Channel(telephone, "telephone"),
    "electret": Channel(electret, "telephone", "electret"),
    "carbon": Channel(carbon, "telephone", "carbon"),
    "room": Channel(room, "microphone"),
}


def convolve(samples: Float32, taps: Float64, delay: int = 0) -> Float32:
    """`np.convolve(samples, taps)[delay:][: len(samples)]`, by overlap-save."""
    from scipy.fft import irfft, rfft

    size = 4 << (len(taps) - 1).bit_length()
    step = size - len(taps) + 1
    blocks = -(-(len(samples) + delay) // step)
    padded = np.pad(samples, (len(taps) - 1, blocks * step - len(samples)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, size)[::step]
    spectrum, result = rfft(taps.astype(np.float32), size), np.empty((blocks, step), np.float32)
    for first in range(0, blocks, BLOCKS_AT_ONCE):
        rows = slice(first, first + BLOCKS_AT_ONCE)
        result[rows] = irfft(rfft(windows[rows]) * spectrum)[:, -step:]
    return result.reshape(-1)[delay : delay + len(samples)]


def _picked_up(speech: Float32, gains_db: Float64, rng: Generator) -> Float32:
    """Speech and ambient noise through a microphone's response."""
    return _equalised(speech + _noise(speech, rng.uniform(25, 45), rng), gains_db)


def _uneven(deviation_db: float, rng: Generator) -> Float64:
    return np.interp(HERTZ, KNOTS, rng.normal(0, deviation_db, len(KNOTS)))


def _equalised(samples: Float32, gains_db: Float64) -> Float32:
    """Through a linear-phase filter with these gains at HERTZ, and without its delay."""
    taps = np.fft.fftshift(np.fft.irfft(10 ** (gains_db / 20))) * np.hanning(TAPS + 1)[:-1]
    return convolve(samples, taps, TAPS // 2)


def _rms(samples: Float32) -> float:
    return float(np.sqrt(np.mean(np.square(samples))))


def _noise(speech: Float32, snr_db: float, rng: Generator) -> Float32:
    """White. It is uniform, which is quick to draw; the filter that follows makes it nearly Gaussian."""
    return (rng.random(len(speech), np.float32) - 0.5) * (12**0.5 * _rms(speech) * 10 ** (-snr_db / 20))


def _at_level(samples: Float32, level_db: float) -> Float32:
    return samples * (10 ** (level_db / 20) / (_rms(samples) or 1))
