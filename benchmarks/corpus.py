"""Any number of hours of 8 kHz WAV files, cut from a little real speech."""

import os
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from spkv.core.arrays import Float32
from spkv.io.audio.reader import read_audio
from spkv.io.files.text import write_lines

RATE = 8000
SOURCE_FILES = 600


def librispeech() -> Path:
    """The real speech: SPKV_LIBRISPEECH, or the copy in the test data."""
    if not (os.getenv("SPKV_LIBRISPEECH") or os.getenv("SPKV_TEST_DATA")):
        raise SystemExit("Set SPKV_LIBRISPEECH to a LibriSpeech folder.")
    return Path(os.getenv("SPKV_LIBRISPEECH") or Path(os.environ["SPKV_TEST_DATA"]) / "LibriSpeech")


def real_speech(work: Path) -> Float32:
    """About two hours from all over train-clean-100, end to end. It is decoded once and kept in `work`."""
    saved = work / "speech.npy"
    if not saved.exists():
        files = sorted(path for path in librispeech().glob("train-clean-100/*/*/*") if path.suffix != ".txt")
        chosen = files[:: -(-len(files) // SOURCE_FILES)]
        work.mkdir(parents=True, exist_ok=True)
        np.save(saved, np.concatenate([read_audio(path, RATE) for path in chosen]))
    return np.load(saved, mmap_mode="r")


def wav_corpus(work: Path, hours: float, seconds: float = 60.0, sessions: int = 10) -> Path:
    """A data directory under `work`, with files of `seconds` each, cut from random places in the speech.

    Its speaker labels only group the files by `sessions`: they serve timing, not accuracy.
    """
    folder = work / f"wav_{hours:g}h_{seconds:g}s"
    if (folder / "wav.scp").exists():
        return folder
    speech, length = real_speech(work), round(seconds * RATE)
    names = [f"u{number:06}" for number in range(round(hours * 3600 / seconds))]
    starts = np.random.default_rng(0).integers(max(len(speech) - length, 1), size=len(names))
    (folder / "wav").mkdir(parents=True, exist_ok=True)
    for name, start in zip(names, starts, strict=True):
        samples = np.clip(np.resize(speech[start : start + length], length), -1, 1)
        # soundfile would wait for the disk after each of 100,000 files.
        wavfile.write(folder / "wav" / f"{name}.wav", RATE, np.rint(samples * 32767).astype(np.int16))
    write_lines(folder / "utt2spk", (f"{name} s{number // sessions:05}" for number, name in enumerate(names)))
    write_lines(folder / "wav.scp", (f"{name} {folder.absolute()}/wav/{name}.wav" for name in names))
    return folder
