"""Filters and levels, from which the sounds and the channels are made."""

import numpy as np
from numpy.random import Generator

from spkv.core.arrays import Float32, Float64, Floats

RATE = 8000
TAPS = 256
HERTZ = np.fft.rfftfreq(TAPS, 1 / RATE)
# A response is drawn at these frequencies, which are closer where hearing is finer, and interpolated.
KNOTS = np.array([0, 250, 500, 800, 1150, 1600, 2100, 2700, 3300, 4000])
BLOCKS_AT_ONCE = 32  # they stay in the cache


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


def equalised(samples: Float32, gains_db: Float64) -> Float32:
    """Through a linear-phase filter with these gains at HERTZ, and without its delay."""
    taps = np.fft.fftshift(np.fft.irfft(10 ** (gains_db / 20))) * np.hanning(TAPS + 1)[:-1]
    return convolve(samples, taps, TAPS // 2)


def uneven(deviation_db: float, rng: Generator) -> Float64:
    """Random gains at HERTZ, in dB."""
    return np.interp(HERTZ, KNOTS, rng.normal(0, deviation_db, len(KNOTS)))


def band_pass(low_hz: float, high_hz: float) -> Float64:
    """Gains at HERTZ, in dB, that fall gently below the band and steeply above it."""
    return -10 * np.log10((1 + (low_hz / np.maximum(HERTZ, 1)) ** 8) * (1 + (HERTZ / high_hz) ** 48))


def reverberated(samples: Float32, decay_seconds: float, direct_db: float, rng: Generator) -> Float32:
    """The direct sound, and a diffuse tail with `direct_db` less energy that decays by 60 dB."""
    length = int(decay_seconds * RATE)
    response = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    response[: RATE // 400] = 0  # the first reflection comes after 2.5 ms
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return convolve(samples, response)


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples))))


def at_level(samples: Float32, level_db: float) -> Float32:
    return samples * (10 ** (level_db / 20) / (rms(samples) or 1))


def with_sound(speech: Float32, sound: Float32, snr_db: float) -> Float32:
    """The speech with the sound underneath, which is repeated if it is shorter."""
    under = np.resize(sound, len(speech))
    return speech + under * (rms(speech) * 10 ** (-snr_db / 20) / (rms(under) or 1))
