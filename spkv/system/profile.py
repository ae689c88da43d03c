"""What a system notes of each side of a trial, in order to judge whether its answer holds."""

from dataclasses import dataclass, field

import numpy as np

from spkv.core.arrays import Array, Float32, Float64
from spkv.system.parts import part


@part("heard")
@dataclass(frozen=True, eq=False)
class Heard:
    """One recording apart from its voice. An archive has only its quality, which is that of `core.quality`.

    speech_share: of what the encoder keeps. rhythm: its `loudness_changes`. speech: its stretches.
    """

    quality: Float32
    speech_share: float = 1.0
    rhythm: Array = field(default_factory=lambda: np.empty(0, np.float16))
    speech: Float64 = field(default_factory=lambda: np.empty((0, 2)))
    seconds: float = 0.0


@part("profile")
@dataclass(frozen=True, eq=False)
class Profile:
    """quality: as in `core.quality`. fit: the background's log-likelihood, and the log of the offset's norm.

    sounds: the roots of the components' occupancies or, without a background, the unit vector.
    resemblances: to each impostor. offsets: (components, values), each weighted by its evidence; or the
    vector as one component.
    """

    seconds: float
    quality: Float32
    fit: Float64
    sounds: Float32
    resemblances: Float32
    offsets: Array
    heard: tuple[Heard, ...]

    @property
    def speech_share(self) -> float:
        return min(each.speech_share for each in self.heard)
