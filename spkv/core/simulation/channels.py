"""Simulated lines, handsets, rooms and noisy places.

They are plausible, not measured. Every call draws a new channel from `rng`. Levels are relative to the RMS
of the speech.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spkv.core.arrays import Float32, Float64
from spkv.core.simulation import sounds
from spkv.core.simulation.filters import (
    HERTZ,
    RATE,
    at_level,
    band_pass,
    equalised,
    reverberated,
    rms,
    uneven,
    with_sound,
)

SNR_RANGE_DB = (5, 20)
LOOP = 10 * RATE  # a synthetic sound repeats after this, which saves making more of it
SYNTHETIC = {
    "noise": sounds.coloured_noise,
    "hum": sounds.hum,
    "clatter": sounds.clatter,
    "music": sounds.music,
    "machine": sounds.machine,
}
# Machines are left out, so that there is a kind to test on that no system has met.
MIXED_SOUNDS = {"noise": 0.4, "babble": 0.2, "music": 0.2, "clatter": 0.12, "hum": 0.08}


class Materials(NamedTuple):
    """What cannot be drawn from a formula: voices for babble, recorded sounds, and a real codec."""

    voices: Sequence[Float32]
    recorded: Sequence[Float32]
    transcode: Callable[[Float32, Generator], Float32]


def telephone(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    """Noise, then a band-pass with an uneven response. The μ-law coding is left to the file."""
    band = band_pass(rng.uniform(250, 350), rng.uniform(3200, 3500))
    noisy = speech + _hiss(speech, rng.uniform(15, 35), rng)
    return at_level(equalised(noisy, band + uneven(1, rng)), rng.uniform(-30, -22))


def electret(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    """A linear handset in a noisy place, on a telephone line."""
    return telephone(_picked_up(speech, uneven(3, rng), rng), rng, materials)


def carbon(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    """A resonant handset that compresses one half of the wave more than the other, on a telephone line."""
    resonance = rng.uniform(6, 14) / (1 + ((HERTZ - rng.uniform(1200, 2400)) / 500) ** 2)
    pressure = _picked_up(speech, resonance + uneven(3, rng), rng)
    drive, bias = rng.uniform(1, 2.5), rng.uniform(0.1, 0.4)
    current = np.tanh(drive * at_level(pressure, 0) + bias) - float(np.tanh(bias))
    return telephone(current.astype(np.float32, copy=False), rng, materials)


def room(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    """A distant microphone: the direct sound, an exponentially decaying diffuse tail, and noise."""
    distant = reverberated(speech, rng.uniform(0.2, 0.6), rng.uniform(0, 10), rng)
    return at_level(_picked_up(distant, uneven(3, rng), rng), rng.uniform(-34, -26))


def in_sound(kind: str, speech: Float32, rng: Generator, materials: Materials) -> Float32:
    """With a sound underneath: one of SYNTHETIC, `babble` or `recorded`."""
    if kind == "recorded":
        sound = sounds.excerpt(len(speech), materials.recorded, rng)
    elif kind == "babble":
        sound = sounds.babble(min(len(speech), LOOP), materials.voices, rng)
    else:
        sound = SYNTHETIC[kind](min(len(speech), LOOP), rng)
    # Louder babble would be a second speaker.
    snr_db = rng.uniform(*SNR_RANGE_DB) + 5 * (kind == "babble")
    return _as_recorded(with_sound(speech, sound, snr_db))


def clipping(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    limit = rng.uniform(0.5, 3) * rms(speech)
    return _as_recorded(np.clip(speech, -limit, limit))


def band(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    return _as_recorded(equalised(speech, _band_limits(rng)))


def codec(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    return materials.transcode(_as_recorded(speech), rng)


def mixed(speech: Float32, rng: Generator, materials: Materials) -> Float32:
    """Any of the faults that a recording picks up, in the order in which it picks them up."""
    if rng.random() < 0.3:
        speech = reverberated(speech, rng.uniform(0.15, 0.8), rng.uniform(0, 12), rng)
    if rng.random() < 0.8:
        is_recorded = len(materials.recorded) and rng.random() < 0.5
        kind = "recorded" if is_recorded else rng.choice(list(MIXED_SOUNDS), p=list(MIXED_SOUNDS.values()))
        speech = in_sound(str(kind), speech, rng, materials)
    speech = equalised(speech, uneven(3, rng) + (_band_limits(rng) if rng.random() < 0.3 else 0))
    if rng.random() < 0.15:
        speech = clipping(speech, rng, materials)
    return codec(speech, rng, materials) if rng.random() < 0.15 else _as_recorded(speech)


class Channel(NamedTuple):
    apply: Callable[[Float32, Generator, Materials], Float32]
    medium: str = ""
    handset: str = ""


CHANNELS = {
    "telephone": Channel(telephone, "telephone"),
    "electret": Channel(electret, "telephone", "electret"),
    "carbon": Channel(carbon, "telephone", "carbon"),
    "room": Channel(room, "microphone"),
    **{kind: Channel(partial(in_sound, kind)) for kind in (*SYNTHETIC, "babble", "recorded")},
    "clipping": Channel(clipping),
    "band": Channel(band),
    "codec": Channel(codec),
    "mixed": Channel(mixed),
}


def _picked_up(speech: Float32, gains_db: Float64, rng: Generator) -> Float32:
    """Speech and ambient noise through a microphone's response."""
    return equalised(speech + _hiss(speech, rng.uniform(25, 45), rng), gains_db)


def _hiss(speech: Float32, snr_db: float, rng: Generator) -> Float32:
    return sounds.white_noise(len(speech), rng) * (12**0.5 * rms(speech) * 10 ** (-snr_db / 20))


def _band_limits(rng: Generator) -> Float64:
    return band_pass(rng.uniform(100, 450), rng.uniform(2800, 3800))


def _as_recorded(samples: Float32) -> Float32:
    """At a level that a 16-bit file holds without clipping."""
    return samples * (0.5 / (float(np.abs(samples).max()) or 1))
