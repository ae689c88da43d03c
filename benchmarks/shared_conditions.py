"""Recordings of different people that share one condition, which is what fools a system."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from spkv import Audio, System
from spkv.core.arrays import Bools, Float32, Float64
from spkv.core.simulation import sounds
from spkv.core.simulation.channels import CHANNELS, Materials
from spkv.core.simulation.filters import RATE, at_level, rms, with_sound
from spkv.errors import SpkvError
from spkv.io.audio.transcode import transcode
from spkv.scripting import read_audio
from spkv.system.batch import Batch
from spkv.system.conditions import MATCH

SIDE_SECONDS = 15
NOISES = ("rain", "chainsaw", "dog-bark", "fire-crackling", "helicopter", "sea-waves", "baby-cry")
MUSIC = ("vibe-ace", "hungarian-dance", "sugar-plum-fairy", "lets-go-fishin")
# No limit or setting of the check was chosen with these, or with commands-ar.
UNTUNED = ("machine", "carbon", "helicopter", "sea-waves", "baby-cry", "lets-go-fishin", "sugar-plum-fairy")
Condition = Callable[[Float32, Generator], Float32]


class Take(NamedTuple):
    speaker: str
    gender: str
    samples: Float32


class Outcome(NamedTuple):
    """For each pair of takes. passes: it would be accepted without the check. A refused take's ratio is 0."""

    is_target: Bools
    ratios: Float64
    passes: Bools
    is_decided: Bools

    @property
    def decided(self) -> float:
        return float(self.is_decided.mean())

    @property
    def false_accepts(self) -> float:
        return float((self.passes & self.is_decided)[~self.is_target].mean())

    @property
    def misses(self) -> float:
        return float((~self.passes & self.is_decided)[self.is_target].mean())


def tried(system: System, takes: Sequence[Take]) -> Outcome:
    """Every pair of one gender, once, as `verify` would answer it with no labels."""
    heard = [system.listen([Audio(each.samples, RATE)], "take", {}, 1) for each in takes]
    speakers, genders = (np.array([each[at] for each in takes]) for at in (0, 1))
    models, tests = np.nonzero(np.triu(genders[:, None] == genders, 1))
    is_usable = np.array([not isinstance(each, SpkvError) for each in heard])
    ratios, (passes, is_decided) = np.zeros(len(models)), np.zeros((2, len(models)), bool)
    if (rows := is_usable[models] & is_usable[tests]).any():
        batch, place = (
            Batch([each for each in heard if not isinstance(each, SpkvError)]),
            np.cumsum(is_usable) - 1,
        )
        trials = system.enroll_sides(batch.sides), batch, place[models[rows]], place[tests[rows]]
        scored = system.score_trials(*trials)
        ratios[rows], is_decided[rows] = system.ratios(scored), system.withheld(*trials, scored) == 0
        passes[rows] = ratios[rows] >= (system.impostors.threshold if system.impostors else MATCH)
    return Outcome(speakers[models] == speakers[tests], ratios, passes, is_decided)


def through(condition: Condition, takes: Sequence[Take]) -> list[Take]:
    rng = default_rng(1)
    return [each._replace(samples=condition(each.samples, rng)) for each in takes]


def readers(data: Path, subset: str, most: int = 1000, seconds: int = SIDE_SECONDS) -> list[Take]:
    """Two takes of each LibriSpeech reader: the start of the first chapter, and the end of the last."""
    corpus = data / "LibriSpeech"
    rows = [line.split("|") for line in (corpus / "SPEAKERS.TXT").read_text().splitlines() if line[0] != ";"]
    genders = {row[0].strip(): row[1].strip().lower() for row in rows}
    takes = []
    for folder in sorted((corpus / subset).iterdir())[:most]:
        files = sorted(path for path in folder.glob("*/*") if path.suffix != ".txt")
        takes += [Take(folder.name, genders[folder.name], _joined(f, seconds)) for f in (files, files[::-1])]
    return takes


def _joined(files: Sequence[Path], seconds: int) -> Float32:
    samples = np.empty(0, np.float32)
    for path in files:
        if len(samples) < seconds * RATE:
            samples = np.concatenate([samples, read_audio(path, RATE)])
    return samples[: seconds * RATE]


def talkers(folders: Sequence[Path]) -> list[Take]:
    """Each file in these speakers' folders. Their genders are unknown."""
    return [
        Take(each.name, "", read_audio(path, RATE)) for each in folders for path in sorted(each.iterdir())
    ]


def conditions(data: Path, voices: Sequence[Take], draws: int = 1) -> Iterator[tuple[str, Condition]]:
    """By name. Each is one line, room or sound, which every take meets at another place."""
    materials = Materials([each.samples for each in voices[::2]], [], transcode)
    yield "clean", lambda speech, _: speech
    yield "300-3400 Hz", lambda speech, _: _telephone_band(speech)
    for snr in 20, 10:
        yield f"white noise, {snr} dB", partial(_under, sounds.white_noise(60 * RATE, default_rng(0)), snr)
    for name in (name for name in CHANNELS if name != "recorded"):
        for seed in range(draws):
            yield f"simulated {name}", partial(_through, name, [seed, *name.encode()], materials)
    heard = {name: _clip(data / "sounds/noise" / name) for name in NOISES}
    heard |= {name: read_audio(data / f"sounds/music/{name}.opus", RATE) for name in MUSIC}
    for name, sound in heard.items():
        for snr in 20, 10:
            yield f"{name}, {snr} dB", partial(_under, sound, snr)
    ring = np.sin(2 * np.pi * np.outer(np.arange(2 * RATE) / RATE, [440, 480])).sum(axis=1, dtype=np.float32)
    yield "after a ring tone", partial(_after, ring)
    for name in MUSIC[0], MUSIC[-1]:
        yield f"after 10 s of {name}", partial(_after, heard[name][10 * RATE : 20 * RATE])
    for name, sound in heard.items():
        yield f"no speech: {name}", partial(_alone, sound)


def _clip(folder: Path) -> Float32:
    """One clip, of the last fold."""
    return read_audio(sorted(folder.iterdir())[-1], RATE)


def _telephone_band(speech: Float32) -> Float32:
    from scipy.signal import butter, sosfilt

    return sosfilt(butter(6, [300, 3400], "bandpass", fs=RATE, output="sos"), speech).astype(np.float32)


def _under(sound: Float32, snr_db: float, speech: Float32, rng: Generator) -> Float32:
    return with_sound(speech, sounds.excerpt(len(speech), [sound], rng), snr_db)


def _alone(sound: Float32, speech: Float32, rng: Generator) -> Float32:
    return sounds.excerpt(len(speech), [sound], rng)


def _after(sound: Float32, speech: Float32, rng: Generator) -> Float32:
    return np.concatenate([at_level(sound, 20 * np.log10(rms(speech))), speech])


def _through(name: str, seed: list[int], materials: Materials, speech: Float32, rng: Generator) -> Float32:
    shift = int(rng.integers(len(speech)))
    return np.roll(CHANNELS[name].apply(np.roll(speech, shift), default_rng(seed), materials), -shift)
