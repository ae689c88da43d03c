"""Speed perturbation. A voice that is played faster or slower counts as a new speaker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spkv.core.arrays import Float32, Float64, Text
from spkv.core.features.resample import resample
from spkv.core.items import Items
from spkv.errors import UsageError
from spkv.system.front_end import Features, FrontEnd

STEPS = 100  # speeds are whole per cents, as in the ids that they give


def check_speeds(speeds: Sequence[float]) -> None:
    steps = [round(speed * STEPS, 6) for speed in speeds]
    if not steps or len(set(steps)) < len(steps) or any(step % 1 for step in steps):
        raise UsageError(f"--speed must be different whole per cents, such as 0.9, not {list(speeds)}.")


def extract_at_speed(front_end: FrontEnd, samples: Float32, speed: float, speech: Float64 | None) -> Features:
    """Stretches, both given and returned, are in the seconds of the audio as it was."""
    played = resample(samples, round(speed * STEPS), STEPS)
    features = front_end.extract(played, None if speech is None else speech / speed)
    return features._replace(stretches=features.stretches * speed)


def items_at_speeds(items: Items, speeds: Sequence[float]) -> Items:
    """Each item at each speed in turn. Ids and speakers get Kaldi's prefix, `sp0.9-`, except at speed 1."""
    copies = items.take(np.repeat(np.arange(len(items)), len(speeds)))
    prefixes = np.tile([f"sp{speed:g}-" if speed != 1 else "" for speed in speeds], len(items))

    def renamed(names: Text) -> Text:
        return np.where(names == "", "", np.strings.add(prefixes, names))

    labels = {
        name: renamed(values) if name == "speaker" else values for name, values in copies.labels.items()
    }
    return replace(copies, ids=renamed(copies.ids), labels=labels)
