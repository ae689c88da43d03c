"""What every decoder returns."""

from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Array, Float32
from spkv.errors import SpkvError

HIGHEST_RATE = 768_000
MOST_CHANNELS = 64
MOST_SAMPLES = 1 << 31  # over all channels: six hours of 48 kHz stereo, or 74 hours of a telephone line


@dataclass(frozen=True, eq=False)
class Sound:
    """Samples as they are stored, so that only the stretches in use are converted.

    stored: (frames, channels) of floats, of 16-bit integers, or of bytes that index `levels`.
    """

    stored: Array
    rate: int
    levels: Float32 | None = None

    @property
    def channels(self) -> int:
        return int(self.stored.shape[1])

    def samples(self, frames: slice, channel: int) -> Float32:
        """One channel, on the ±1 scale."""
        stored = self.stored[frames, channel]
        if self.levels is not None:
            return self.levels.take(stored, mode="wrap")
        samples = stored.astype(np.float32)
        if stored.dtype.kind == "i":
            samples *= np.float32(1 / 32768)
        elif not np.isfinite(samples).all():
            raise SpkvError("holds samples that are not finite numbers.")
        return samples


def check_claims(frames: int, channels: int, rate: int) -> None:
    """Refuse an absurd header before any memory is set aside for it."""
    if not 0 < rate <= HIGHEST_RATE:
        raise SpkvError(f"claims a rate of {rate} Hz; the limit is {HIGHEST_RATE}.")
    if not 0 < channels <= MOST_CHANNELS:
        raise SpkvError(f"claims {channels} channels; the limit is {MOST_CHANNELS}.")
    if frames * channels > MOST_SAMPLES:
        raise SpkvError(f"claims {frames * channels:,} samples; the limit is {MOST_SAMPLES:,} in one file.")


def check_complete(claimed: int, found: int, unit: str) -> None:
    if found < claimed:
        raise SpkvError(f"is truncated: its header promises {claimed:,} {unit}, but it holds {found:,}.")
