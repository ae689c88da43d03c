"""The first part of every way from audio to a score."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from spkv.core.arrays import Float32
from spkv.core.items import Items
from spkv.errors import SpkvError
from spkv.io.audio.reader import at_rate
from spkv.system.audio import Audio
from spkv.system.front_end import FrontEnd, FrontEndOptions
from spkv.system.parts import part
from spkv.system.source import Source


class SharedAudio:
    """One recording while a system's encoders take it in. What they have in common is computed once."""

    def __init__(self, audio: Audio) -> None:
        self.audio = audio
        self._samples: dict[int, Float32] = {}

    def samples(self, rate: int) -> Float32:
        if rate not in self._samples:
            self._samples[rate] = at_rate(self.audio.samples, self.audio.rate, rate, self.audio.name)
        return self._samples[rate]


class Encoder:
    """Turns audio into the items of a source: the features of a front end, say."""

    @property
    def frame_seconds(self) -> float:
        """The speech in one of the `frames` that items and calibrations count."""
        raise NotImplementedError

    def encode(self, audio: SharedAudio) -> Any:
        """Anything that `frames` and `source` take."""
        raise NotImplementedError

    def frames(self, encoded: Any) -> int:
        raise NotImplementedError

    def source(self, items: Items, encoded: list[list[Any]]) -> Source:
        """A source in which each item is made of one or more encoded recordings."""
        raise NotImplementedError


@part("feature_encoder")
@dataclass(frozen=True, eq=False)
class FeatureEncoder(Encoder):
    front_end: FrontEnd

    def state(self) -> dict[str, Any]:
        options = self.front_end.options
        return {"settings": {spec.name: getattr(options, spec.name) for spec in fields(FrontEndOptions)}}

    @classmethod
    def from_state(cls, settings: dict[str, Any]) -> "FeatureEncoder":
        if unknown := settings.keys() - {spec.name for spec in fields(FrontEndOptions)}:
            raise TypeError(f"unknown setting {min(unknown)}")
        return cls(FrontEnd.from_record(settings))

    @property
    def frame_seconds(self) -> float:
        return self.front_end.options.hop_ms / 1000

    def encode(self, audio: SharedAudio) -> Float32:
        samples = audio.samples(self.front_end.options.sample_rate)
        try:
            return self.front_end(samples)
        except SpkvError as error:
            raise SpkvError(f"{audio.audio.name}: {error}.") from error

    def frames(self, encoded: Float32) -> int:
        return len(encoded)

    def source(self, items: Items, encoded: list[list[Float32]]) -> Source:
        return Source(
            "features", items, {"features": np.concatenate([each for item in encoded for each in item])}
        )
