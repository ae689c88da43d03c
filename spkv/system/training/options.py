"""Options that training shares with other commands."""

from typing import Any

from spkv.core.gmm.alignment import BEAM
from spkv.options import option


def seed_option() -> Any:
    return option(0, "Seed of the random numbers.", low=0)


def beam_option() -> Any:
    return option(BEAM, "A frame counts for the components within this many nats of its best.", above=0)
