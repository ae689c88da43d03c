"""Synthetic voices from a source-filter model, as data directories with an enrolment list and a key.

Speakers differ in vocal tract and pitch; sessions differ in channel and noise.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft
from scipy.io import wavfile

from spkv.scripting import in_parallel, script, write_lines

Float32, Float64 = NDArray[np.float32], NDArray[np.float64]

RATE = 8000
PHONE = 1024  # samples; neighbouring phones overlap by half
HERTZ = np.fft.rfftfreq(PHONE, 1 / RATE).astype(np.float32)
WINDOW = np.hanning(PHONE).astype(np.float32)
# Four formants for each of eight vowels, for a vocal tract of average length.
VOWELS = np.array(
    [
        [290, 2250, 2950, 3600],
        [400, 2000, 2600, 3550],
        [540, 1800, 2500, 3500],
        [680, 1650, 2450, 3450],
        [720, 1100, 2450, 3400],
        [570, 850, 2400, 3350],
        [320, 900, 2250, 3300],
        [490, 1350, 1750, 3350],
    ]
)


class Voice(NamedTuple):
    formants: Float64
    bandwidths: Float64
    pitch: float


def draw_voice(gender: str, rng: np.random.Generator) -> Voice:
    tract, pitch = (1.08, 205) if gender == "f" else (0.95, 120)
    accent = rng.lognormal(0, 0.045, VOWELS.shape)
    bandwidths = np.array([80, 110, 160, 220]) * rng.lognormal(0, 0.2, 4)
    return Voice(
        VOWELS * accent * tract * rng.lognormal(0, 0.035), bandwidths, pitch * rng.lognormal(0, 0.12)
    )


def speak(voice: Voice, seconds: float, rng: np.random.Generator) -> Float32:
    phones = int(seconds * RATE) // (PHONE // 2)
    length = (phones + 1) * PHONE // 2
    contour = np.interp(np.linspace(0, 15, length), np.arange(16), rng.normal(0, 0.1, 16))
    cycles = np.cumsum(voice.pitch * np.exp(contour) / RATE)
    source = (np.diff(np.floor(cycles), prepend=0) + rng.normal(0, 0.02, length)).astype(np.float32)

    formants = voice.formants[rng.integers(len(VOWELS), size=phones)] * rng.lognormal(0, 0.04, (phones, 4))
    tract = np.zeros((phones, len(HERTZ)), np.complex64)
    for centres, width in zip(
        formants.T[:, :, None].astype(np.float32), voice.bandwidths.tolist(), strict=True
    ):
        real, imaginary = centres**2 - HERTZ**2, width * HERTZ
        gain = centres * width / (real**2 + imaginary**2)
        tract.real += gain * real
        tract.imag -= gain * imaginary
    loudness = rng.lognormal(0, 0.3, phones) * np.repeat(rng.random(phones // 3 + 1) > 0.2, 3)[:phones]
    frames = np.lib.stride_tricks.sliding_window_view(source, PHONE)[:: PHONE // 2] * WINDOW
    sounds = irfft(rfft(frames) * tract) * loudness[:, None].astype(np.float32)
    return (sounds[:-1, PHONE // 2 :] + sounds[1:, : PHONE // 2]).ravel()


def record(speech: Float32, rng: np.random.Generator) -> Float64:
    """Through a random equaliser, with noise."""
    spectrum = rfft(speech)
    gains_db = np.interp(np.linspace(0, 7, len(spectrum)), np.arange(8), rng.normal(0, 4, 8))
    coloured = irfft(spectrum * 10 ** (gains_db.astype(np.float32) / 20), len(speech))
    noisy = coloured + rng.normal(0, coloured.std() * 10 ** (-rng.uniform(12, 28) / 20), len(speech))
    return 0.5 * noisy / np.abs(noisy).max()


def write_speaker(folder: Path, sessions: int, seconds: float, speaker: str) -> list[str]:
    rng = np.random.default_rng(list(speaker.encode()))
    voice = draw_voice(speaker[-1], rng)
    names = [f"{speaker}-{session}" for session in range(sessions)]
    for name in names:
        samples = record(speak(voice, seconds, rng), rng)
        wavfile.write(folder / f"{name}.wav", RATE, np.rint(samples * 32767).astype(np.int16))
    return names


def write_set(folder: Path, speakers: int, sessions: int, seconds: float) -> dict[str, list[str]]:
    """Write a data directory, and return each speaker's utterances. A speaker's id ends in the gender."""
    (folder / "wav").mkdir(parents=True, exist_ok=True)
    ids = [f"{folder.name}{number:02}{'fm'[number % 2]}" for number in range(speakers)]
    recorded = in_parallel(partial(write_speaker, folder / "wav", sessions, seconds), ids, folder.name)
    utterances = dict(zip(ids, recorded, strict=True))
    pairs = [(name, speaker) for speaker, names in utterances.items() for name in names]
    write_lines(folder / "wav.scp", (f"{name} wav/{name}.wav" for name, _ in pairs))
    write_lines(folder / "utt2spk", (f"{name} {speaker}" for name, speaker in pairs))
    write_lines(folder / "spk2gender", (f"{speaker} {speaker[-1]}" for speaker in utterances))
    return utterances


def synthesize(data: Path, speakers: int = 40, seconds: float = 12) -> None:
    write_set(data / "background", 2 * speakers, 6, seconds)
    write_set(data / "cohort", 2 * speakers, 1, seconds)
    evaluation = write_set(data / "eval", speakers, 7, seconds)
    write_lines(data / "enroll", (f"{speaker} {names[0]}" for speaker, names in evaluation.items()))
    write_lines(
        data / "key",
        (
            f"{model} {test} {'target' if model == speaker else 'nontarget'}"
            for model in evaluation
            for speaker, names in evaluation.items()
            for test in names[1:]
            if model[-1] == speaker[-1]
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    if not (folder / "key").exists():  # it is written last
        with script():
            synthesize(folder)
