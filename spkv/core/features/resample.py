"""Changing the sampling rate, with soxr."""

from spkv.core.arrays import Float32


def resample(samples: Float32, old_rate: float, new_rate: float) -> Float32:
    if old_rate == new_rate:
        return samples
    import soxr

    return soxr.resample(samples, old_rate, new_rate)
