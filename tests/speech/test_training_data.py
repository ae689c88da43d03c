"""What recipes/detector trains on. The training itself needs torch."""

import importlib

import numpy as np
import pytest

from spkv.core.speech.labels import speech_labels
from tests.support.commands import ROOT


@pytest.fixture
def local(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "recipes/detector/local")
    return importlib.import_module


def vowel(seconds, hertz=200):
    return np.sin(2 * np.pi * hertz / 8000 * np.arange(round(8000 * seconds))).astype(np.float32)


def test_labels_close_short_pauses_and_pass_over_clicks(rng):
    parts = [(0, 0.5), (1, 0.3), (0, 0.1), (1, 0.3), (0, 0.6), (1, 0.3), (0, 0.5), (1, 0.005), (0, 0.5)]
    clean = np.concatenate([gain * vowel(seconds) for gain, seconds in parts])
    labels = speech_labels(clean + rng.normal(0, 1e-3, len(clean)).astype(np.float32))
    assert np.flatnonzero(np.diff(labels)) == pytest.approx([50, 120, 180, 210], abs=2)


def test_slow_speech_keeps_its_pitch(local):
    slow = local("slow_speech").stretched(vowel(1, 170), 2.5)
    assert len(slow) == pytest.approx(20_000, abs=240)
    assert np.abs(np.fft.rfft(slow[2000:18_000])).argmax() / 2 == pytest.approx(170, abs=1)


def test_mixtures_are_seeded_and_some_hold_no_speech(local, rng):
    words = np.tile(np.r_[vowel(0.4), np.zeros(3200, np.float32)], 5)
    mixer = local("mixtures").Mixer([[words]], [[rng.standard_normal(9000, np.float32)]])
    mixtures = [mixer.mixture(np.random.default_rng(seed)) for seed in (0, *range(40))]
    np.testing.assert_array_equal(mixtures[0][0], mixtures[1][0])
    assert all(
        samples.shape == (320 * len(labels),) and np.isfinite(samples).all() for samples, labels in mixtures
    )
    assert 8 < sum(not labels.any() for _, labels in mixtures) < 28
