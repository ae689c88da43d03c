"""The front end: its settings, and the chain of steps that they choose."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from spkv.core.arrays import Float32
from spkv.core.features import transforms
from spkv.core.features.mfcc import SILENT_BELOW, Mfcc
from spkv.core.features.vad import speech_frames
from spkv.errors import SpkvError, UsageError
from spkv.io.archive.record import digest_of
from spkv.options import BaseOptions, option


@dataclass(frozen=True, kw_only=True)
class FrontEndOptions(BaseOptions):
    sample_rate: int = option(8000, "Hertz. Higher rates are resampled to it.", low=4000, high=96000)
    window_ms: float = option(25, "Length of the Hamming window.", low=5, high=200)
    hop_ms: float = option(10, "Step between frames.", low=1, high=200)
    preemphasis: float = option(0.97, "Pre-emphasis coefficient.", low=0, high=1)
    filters: int = option(24, "Triangular filters.", low=2, high=256)
    scale: Literal["mel", "linear"] = option("mel", "Spacing of the filters.")
    low_hz: float = option(300, "Lower edge of the filterbank.", low=0)
    high_hz: float = option(3400, "Upper edge of the filterbank.", above=0)
    cepstra: int = option(12, "Keep the cepstra c1 to cN.", low=1)
    energy: bool = option(True, "Put the log energy before the cepstra.")
    mva: bool = option(True, "Normalise the mean and variance and smooth, before the deltas.")
    arma_order: int = option(2, "Frames on each side in MVA's smoothing.", low=0, high=50)
    deltas: int = option(2, "Orders of deltas, each over five frames.", low=0, high=3)
    vad: bool = option(True, "Drop the frames without speech.")
    vad_range_db: float = option(30, "Speech lies within this range of the loud frames.", above=0)
    normalization: Literal["warp", "mean", "mean-variance", "none"] = option(
        "warp", "The last step, on the frames that are kept."
    )
    warp_frames: int = option(301, "Length of the warping window.", low=3, high=10001)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.low_hz < self.high_hz <= self.sample_rate / 2:
            raise UsageError(
                f"--high-hz must be above --low-hz ({self.low_hz:g}) and at most half the sample rate "
                f"({self.sample_rate / 2:g}), not {self.high_hz:g}."
            )
        if self.cepstra >= self.filters:
            raise UsageError(f"--cepstra must be below --filters ({self.filters}), not {self.cepstra}.")


class FrontEnd:
    """Turns mono samples at `options.sample_rate` into features (frames, values)."""

    def __init__(self, options: FrontEndOptions) -> None:
        self.options = options
        self.size = (options.cepstra + options.energy) * (options.deltas + 1)
        self.fingerprint = digest_of(
            {spec.name: getattr(options, spec.name) for spec in fields(FrontEndOptions)}
        )
        self._mfcc = Mfcc(
            options.sample_rate,
            options.window_ms,
            options.hop_ms,
            options.preemphasis,
            options.filters,
            (options.low_hz, options.high_hz),
            options.cepstra,
            options.scale == "linear",
        )

    @classmethod
    def from_record(cls, recorded: Mapping[str, Any]) -> "FrontEnd":
        """The front end that an `extract-feats` run with these recorded options used."""
        names = recorded.keys() & {spec.name for spec in fields(FrontEndOptions)}  # newer ones keep defaults
        return cls(FrontEndOptions(**{name: recorded[name] for name in names}))

    def __call__(self, samples: Float32) -> Float32:
        options = self.options
        values = self._mfcc(samples)
        if values[0].max() < SILENT_BELOW:
            raise SpkvError("it is silent")
        kept = speech_frames(values[0], options.vad_range_db) if options.vad else np.arange(values.shape[1])
        if not options.energy:
            values = values[1:]
        if options.mva:
            values = transforms.mva(values, options.arma_order)
        values = transforms.with_deltas(values, options.deltas)
        if options.normalization == "warp":
            return transforms.warp(values, kept, options.warp_frames)
        values = values.take(kept, axis=1)
        if options.normalization == "mean":
            values = transforms.remove_mean(values)
        elif options.normalization == "mean-variance":
            values = transforms.standardize(values)
        return np.ascontiguousarray(values.T)
