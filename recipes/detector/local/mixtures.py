"""Random mixtures of speech and other sounds, with a label for each step of the detector."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from slow_speech import slow_speech

from spkv.core.arrays import Bools, Float32
from spkv.core.features.resample import resample
from spkv.core.simulation import filters, sounds
from spkv.core.simulation.channels import SYNTHETIC
from spkv.core.speech.inputs import RATE, STEP
from spkv.core.speech.labels import FRAME, speech_labels
from spkv.io.audio.transcode import transcode

STEPS = 200
LENGTH = STEPS * STEP
SLOW_SHARE = 0.3  # of the speech

Folder = Sequence[Float32]


class Mixer:
    """Each folder of speech or sounds is drawn by a root of its length, so that small ones are heard."""

    def __init__(self, speech: Sequence[Folder], others: Sequence[Folder]) -> None:
        self.voices = [each for folder in speech for each in folder]
        slow = slow_speech(self.voices, min(2 * len(self.voices), 4000), np.random.default_rng(0))
        self.speech = [[(each, speech_labels(each)) for each in folder] for folder in (*speech, slow)]
        self.others = others
        self.speech_odds, self.other_odds = (
            np.r_[(1 - SLOW_SHARE) * _odds(speech, 0.5), SLOW_SHARE],
            _odds(others, 0.25),
        )

    def mixture(self, rng: Generator) -> tuple[Float32, Float32]:
        """Samples, and the share of each step that is speech."""
        samples, labels = np.zeros(LENGTH, np.float32), np.zeros(LENGTH, bool)
        speech_share, start = rng.choice([0, 0, 0.3, 0.6, 0.8, 1]), 0
        while start < LENGTH:
            span = slice(start, min(start + int(rng.uniform(0.5, 8) * RATE), LENGTH))
            length = span.stop - start
            if rng.random() < speech_share:
                samples[span], labels[span] = self._speech(length, rng)
            elif not speech_share or rng.random() < 0.6:
                samples[span] = filters.at_level(self._sound(length, rng), rng.uniform(-20, 8))
            start = span.stop
        if rng.random() < 0.3:
            samples = filters.reverberated(samples, rng.uniform(0.1, 0.9), rng.uniform(-2, 15), rng)
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            samples += filters.at_level(self._sound(LENGTH, rng), -rng.triangular(-2, 8, 40))
        if rng.random() < 0.07:
            samples += filters.at_level(sounds.babble(LENGTH, self.voices, rng), -rng.uniform(10, 30))
        return _recorded(samples, rng), labels.reshape(STEPS, STEP).mean(axis=1, dtype=np.float32)

    def _speech(self, length: int, rng: Generator) -> tuple[Float32, Bools]:
        """At speeds that reach from deep voices to those of children."""
        folder = self.speech[rng.choice(len(self.speech), p=self.speech_odds)]
        clean, labels = folder[rng.integers(len(folder))]
        speed = rng.choice([1, rng.uniform(0.8, 1.2), rng.uniform(0.8, 1.2), rng.uniform(1.15, 1.55)])
        places = (rng.integers(len(clean)) + np.arange(int(length * speed) + 4)) % (len(labels) * FRAME)
        samples = resample(clean[places], speed * RATE, RATE)[:length]
        gain = 10 ** (rng.normal(0, 3) / 20) / filters.rms(clean)
        return samples * np.float32(gain), labels[places[(np.arange(length) * speed).astype(int)] // FRAME]

    def _sound(self, length: int, rng: Generator) -> Float32:
        kind = rng.choice(
            ["recorded", "synthetic", "tones", "calls", "beast"], p=[0.62, 0.2, 0.06, 0.08, 0.04]
        )
        if kind == "synthetic":
            sound = list(SYNTHETIC.values())[rng.integers(len(SYNTHETIC))](length, rng)
            return sound * _bursts(length, rng) if rng.random() < 0.3 else sound
        if kind in ("tones", "calls"):
            return (_tones if kind == "tones" else _calls)(length, rng)
        if kind == "beast":  # speech that is far too slow or too fast moos or twitters
            recordings, speed = self.voices, rng.choice([rng.uniform(0.2, 0.4), rng.uniform(2.6, 4)])
        else:
            recordings = self.others[rng.choice(len(self.others), p=self.other_odds)]
            speed = rng.choice([1, np.exp(rng.uniform(-0.6, 0.5))], p=[0.25, 0.75])
        sound = sounds.excerpt(int(length * speed) + 4, recordings, rng)
        sound = resample(sound, speed * RATE, RATE)[:length]
        if rng.random() < 0.15:
            sound = sound * _bursts(length, rng)
        return sound[::-1] if rng.random() < 0.2 else sound


def _odds(folders: Sequence[Folder], power: float) -> np.ndarray:
    weights = np.array([sum(map(len, folder)) for folder in folders], float) ** power
    return weights / weights.sum()


def _bursts(length: int, rng: Generator) -> Float32:
    """An envelope that goes on and off, as fast as syllables or as slowly as a ring tone."""
    spans = np.exp(rng.uniform(np.log(0.05), np.log(1.5), 2)) * rng.lognormal(
        0, rng.choice([0, 0.5]), (90, 2)
    )
    gate = np.resize(
        np.repeat(np.tile([1, 0], 90), (spans.ravel() * RATE / 8).astype(int) + 1), length // 8 + 1
    )
    smooth = ndimage.uniform_filter1d(gate.astype(np.float32), int(rng.choice([1, 10, 60])))
    return np.repeat(smooth, 8)[:length]


def _tones(length: int, rng: Generator) -> Float32:
    """Beeps of one to three frequencies, which may change from one to the next."""
    hold = int(rng.choice([0.07, 0.15, 0.3, 10]) * RATE)
    hertz = np.exp(rng.uniform(np.log(150), np.log(3500), (rng.integers(1, 4), length // hold + 1)))
    waves = np.sin(2 * np.pi / RATE * np.repeat(hertz, min(hold, length), axis=1)[:, :length].cumsum(axis=1))
    beeps = np.clip(waves.sum(axis=0) * rng.choice([0.3, 0.3, 5]), -1, 1).astype(np.float32)
    return beeps * _bursts(length, rng) if rng.random() < 0.8 else beeps


def _calls(length: int, rng: Generator) -> Float32:
    """Gliding, trembling harmonics through a throat that does not move, like an animal's."""
    turns = 2 + int(length / RATE * np.exp(rng.uniform(0, 3)))
    glide = np.interp(np.arange(length), np.linspace(0, length, turns), rng.normal(0, 1, turns))
    tremble = rng.choice([0, 0.02, 0.06]) * np.sin(2 * np.pi * rng.uniform(4, 30) / RATE * np.arange(length))
    hertz = np.exp(rng.uniform(np.log(90), np.log(3000)))
    phase = 2 * np.pi / RATE * np.cumsum(hertz * np.exp(rng.uniform(0.02, 0.25) * glide + tremble))
    harmonics = max(1, int(RATE / 2.6 / hertz))
    buzz = np.sin((harmonics + 0.5) * phase) / np.sin(phase / 2 + 1e-9) - 1  # the sum of that many cosines
    breath = sounds.white_noise(length, rng) * np.exp(rng.uniform(-4, 2))
    call = filters.at_level(buzz.clip(-99, 99).astype(np.float32), 0) + breath.astype(np.float32)
    return filters.equalised(call, filters.uneven(10, rng)) * _bursts(length, rng)


def _recorded(samples: Float32, rng: Generator) -> Float32:
    """Through a microphone, a line, an amplifier and a file."""
    gains = filters.uneven(rng.uniform(0, 6), rng) + rng.normal(0, 2) * np.log2(filters.HERTZ / 1000 + 0.1)
    if rng.random() < 0.35:
        gains += filters.band_pass(rng.uniform(60, 500), rng.uniform(2500, 3900))
    samples = filters.equalised(samples, gains)
    samples = samples / (np.abs(samples).max() + 1e-9)
    if rng.random() < 0.15:
        envelope = np.sqrt(ndimage.uniform_filter1d(np.square(samples), rng.integers(400, 4000)).clip(0))
        samples = samples / (envelope + 0.01) ** rng.uniform(0.3, 0.8)
        samples /= np.abs(samples).max() + 1e-9
    if rng.random() < 0.15:
        samples = np.clip(samples * rng.uniform(1.5, 12), -1, 1)
    if rng.random() < 0.08:
        samples = transcode(0.7 * samples, rng)
    # Quiet recordings have few bits.
    return np.rint(samples * 2 ** rng.uniform(5, 15)).astype(np.float32)
