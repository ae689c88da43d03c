import os
import shutil

import numpy as np
import pytest
import soundfile

from benchmarks.conversations import Reader, conversation
from spkv import load
from spkv.core.simulation.filters import RATE, at_level
from spkv.io.audio.reader import read_audio
from tests.support.commands import ROOT, spkv
from tests.support.speech import voices


def made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def last_minute(shared_data, name):
    chapter = max(
        (shared_data / "LibriSpeech/test-clean" / name).iterdir(), key=lambda each: len(os.listdir(each))
    )
    samples = np.concatenate([read_audio(path, RATE) for path in sorted(chapter.glob("*.opus"))[-15:]])
    return at_level(samples[-60 * RATE :], -26)


def write(path, samples):
    made(path.parent)
    soundfile.write(path, samples, RATE)
    return path


class Town:
    """A small system of real speech with one front end, and readers whom it never met.

    known/ has six, and meeting.wav three of those. calls/ and unsorted/ also have six strangers.
    """

    def __init__(self, folder, shared_data):
        self.folder, self.path = folder, folder / "system.h5"
        for reader in sorted((shared_data / "LibriSpeech/train-clean-100").iterdir())[::2]:
            (folder / "world" / reader.name).mkdir(parents=True)
            for path in sorted(reader.glob("*/*.opus"))[:3]:
                (folder / "world" / reader.name / path.name).symlink_to(path)
        for voice in [*voices(shared_data, "dev-clean", 10), *voices(shared_data, "test-other", 5)]:
            for take, seconds in enumerate((12, 4, 7, 10, 20)):
                write(folder / "eval" / voice.name / f"{take}.wav", voice.say(seconds))
        best = f"--config {ROOT / 'conf/best.toml'}"
        for command in (
            "prepare-data --require-speech --skip-bad world data/world",
            "prepare-data eval data/eval",
            "make-trials data/eval trials",
            f"extract-feats {best} data/world world.h5",
            f"extract-feats {best} data/eval eval.h5",
            "cut-feats --frames 300 world.h5 cuts.h5",
            "train-ubm --components 128 --iterations 2 world.h5 ubm.h5",
            f"train-jfa {best} --eigenchannels 20 --iterations 2 ubm.h5 cuts.h5 jfa.h5",
            "map-adapt --enroll trials/enroll jfa.h5 eval.h5 models.h5",
            "map-adapt jfa.h5 world.h5 cohort.h5",
            "score-ls --z-cohort world.h5 --t-cohort cohort.h5 jfa.h5 models.h5 eval.h5 trials/key ls.h5",
            "normalize --method s ls.h5 scores.h5",
            "train-calibration trials/key scores.h5 calibration.h5",
            "pack calibration.h5 system.h5",
            "pack scores.h5 uncalibrated.h5",
        ):
            spkv(*command.split())
        self.system, new = load(self.path), voices(shared_data, "test-clean", 6)
        self.known, self.strangers = [each.name for each in new[1::2]], [each.name for each in new[::2]]
        for voice in new:
            voice.say(4)  # some read the heading of a chapter in another voice
            first = write(folder / "unsorted" / f"{voice.name}-0.wav", voice.say(12))
            if voice.name in self.known:
                shutil.copy(first, made(folder / "known" / voice.name) / "first.wav")
            for take in 1, 2:
                shutil.copy(write(self.call(voice.name, take), voice.say(10)), first.parent)
        women = [Reader(name, "f", last_minute(shared_data, name)) for name in self.known[:3]]
        samples, self.turns = conversation(women, 70, "clean", np.random.default_rng(0))
        self.meeting = write(folder / "meeting.wav", samples)
        self.host, self.guest = self.turns[1][2], self.turns[2][2]
        spkv("enroll", self.path, "known", "gallery.h5")
        self.gallery = folder / "gallery.h5"

    def call(self, name, take=1):
        return self.folder / "calls" / f"{name}-{take}.wav"


@pytest.fixture(scope="session")
def town(tmp_path_factory, shared_data):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("town"))
        return Town(folder, shared_data)
