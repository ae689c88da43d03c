"""One person's enrolment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from spkv.core.arrays import Array, Float64
from spkv.system.parts import part
from spkv.system.profile import Profile


@part("model")
@dataclass(frozen=True, eq=False)
class Model:
    """A person as one branch knows them.

    side: the scorer's model side. z_scores: against the Z cohort. kl2: for each normalisation that needs it.
    """

    side: Array
    frames: int
    z_scores: Float64 | None
    kl2: tuple[float | None, ...]


@part("voiceprint")
@dataclass(frozen=True, eq=False)
class Voiceprint:
    """All that a system computes once for a person, however many tests follow. It holds no audio.

    seconds: of speech. labels: those given, and the gender if it was guessed.
    system: the fingerprint of the system that made it, which alone can use it.
    models: for each member of that system, one for each branch; None where the branch serves other labels.
    profile: for a system that checks the conditions.
    """

    name: str
    recordings: tuple[str, ...]
    seconds: float
    labels: Mapping[str, str]
    gender_is_guessed: bool
    system: str = field(repr=False)
    models: tuple[tuple[Model | None, ...], ...] = field(repr=False)
    profile: Profile | None = field(default=None, repr=False)
