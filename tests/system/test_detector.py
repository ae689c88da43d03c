"""A system with the learned detector, on real speech."""

import pytest
import soundfile

from spkv import load
from spkv.io.files.text import write_lines
from spkv.system.speech_detector import SpeechDetector
from tests.support.archives import scores_by_trial
from tests.support.commands import refused, spkv
from tests.support.lab import close
from tests.support.speech import voices


@pytest.fixture
def experiment(shared_data, tmp_path, monkeypatch):
    """Two front ends, fused."""
    monkeypatch.chdir(tmp_path)
    names = [speaker.name for speaker in voices(shared_data, "test-clean", 2)]
    for speaker in voices(shared_data, "test-clean", 2):
        soundfile.write(f"{speaker.name}.wav", speaker.say(5), 8000)
    write_lines("wav.scp", (f"{name} {name}.wav" for name in names))
    write_lines("utt2content", [f"{names[1]} speech"])
    write_lines("trials", (f"{names[0]} {name}" for name in names[1:]))
    for scale in ("mel", "linear"):
        spkv("extract-feats", "--scale", scale, ".", f"{scale}_feats.h5")
        spkv("train-ubm", "--components", 4, "--iterations", 1, f"{scale}_feats.h5", f"{scale}_ubm.h5")
        spkv("map-adapt", f"{scale}_ubm.h5", f"{scale}_feats.h5", f"{scale}_models.h5")
        spkv(
            "score-ls", f"{scale}_ubm.h5", f"{scale}_models.h5", f"{scale}_feats.h5", "trials", f"{scale}.h5"
        )
    spkv("fuse-scores", "mel.h5", "linear.h5", "fused.h5")
    spkv("pack", "fused.h5", "system.h5")
    return names


def test_members_share_one_detection(experiment, monkeypatch):
    calls, detect = [], SpeechDetector.__call__
    monkeypatch.setattr(SpeechDetector, "__call__", lambda *arguments: calls.append(1) or detect(*arguments))
    model, _, test, _ = experiment
    verdict = load("system.h5").verify(f"{model}.wav", f"{test}.wav")
    assert verdict.scores["fused"] == close(scores_by_trial("fused.h5")[model, test])
    assert len(calls) == 2


def test_a_system_keeps_its_detector_when_the_shipped_one_changes(experiment, monkeypatch):
    arrays = SpeechDetector.shipped().network.arrays
    deaf = SpeechDetector(arrays | {"output_biases": arrays["output_biases"] - 1000})
    monkeypatch.setattr(SpeechDetector, "shipped", lambda: deaf)
    spkv("score-system", "system.h5", ".", "trials", "scores.h5")
    assert scores_by_trial("scores.h5") == close(scores_by_trial("fused.h5"))
    assert "speech detector is a newer one" in refused("pack", "fused.h5", "again.h5")
