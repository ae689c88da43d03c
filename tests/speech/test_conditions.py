"""Simulated noises and faults, and training on them."""

from typing import get_args

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from spkv.core.simulation.channels import CHANNELS, SYNTHETIC, Materials
from spkv.core.simulation.filters import rms
from spkv.io.archive import Archive
from spkv.io.audio.transcode import transcode
from spkv.scripting import read_audio, read_data_dir
from spkv.stages import simulate_channel
from tests.support.archives import frames_by_id
from tests.support.commands import refused, spkv


@pytest.fixture(scope="module")
def voices(chain):
    return [read_audio(path, 8000) for path in sorted(chain.glob("eval/wav/*-0.wav"))]


def through(kind, speech, voices, seed=0):
    materials = Materials(voices, [np.sin(np.arange(999, dtype=np.float32))], transcode)
    return CHANNELS[kind].apply(speech, np.random.default_rng(seed), materials)


def snr_db(heard, speech):
    clean = speech * (heard @ speech / (speech @ speech))
    return 20 * np.log10(rms(clean) / rms(heard - clean))


def test_the_command_offers_every_kind():
    assert set(get_args(simulate_channel.Kind)) == set(CHANNELS)


@pytest.mark.parametrize("kind", CHANNELS)
@pytest.mark.parametrize("length", [1, 900, 90_001])
def test_a_copy_is_as_long_as_its_original_and_fits_a_file(voices, kind, length):
    for seed, gain in enumerate((1, 1e-4, 0)):
        heard = through(kind, np.resize(voices[0], length) * np.float32(gain), voices, seed)
        assert (heard.shape, heard.dtype, np.abs(heard).max() <= 1) == ((length,), np.float32, True)


@pytest.mark.parametrize("kind", [*SYNTHETIC, "babble", "recorded"])
def test_sounds_lie_within_their_range_of_levels(voices, kind):
    ratios = [snr_db(through(kind, voices[0], voices[1:], seed), voices[0]) for seed in range(20)]
    low, high = (10, 25) if kind == "babble" else (5, 20)
    assert low - 0.5 < min(ratios) < low + 5 < high - 5 < max(ratios) < high + 0.5


@pytest.mark.parametrize("seed", range(6))
def test_a_codec_distorts_but_does_not_delay(voices, seed):
    assert 3 < snr_db(through("codec", voices[0], voices, seed), voices[0]) < 30


def test_clipping_flattens_the_peaks(voices):
    heard = np.abs(through("clipping", voices[0], voices))
    assert np.mean(heard == heard.max()) > 0.003


def test_augment_adds_labelled_copies_whatever_the_jobs(chain, tmp_path):
    for jobs in (1, 2):
        spkv("extract-feats", "--augment", 2, "--jobs", jobs, chain / "cohort", tmp_path / f"{jobs}.h5")
    assert Archive(tmp_path / "1.h5").digest == Archive(tmp_path / "2.h5").digest
    assert {path.name for path in tmp_path.iterdir()} == {"1.h5", "2.h5"}
    items, frames, plain = (
        Archive(tmp_path / "1.h5").items,
        frames_by_id(tmp_path / "1.h5"),
        chain / "cohort.h5",
    )
    assert items.label("augmented")[:3].tolist() == ["no", "yes", "yes"]
    assert_array_equal(items.label("recording"), np.repeat(Archive(plain).items.label("recording"), 3))
    assert Archive(tmp_path / "1.h5").record.fingerprints == Archive(plain).record.fingerprints
    for name, original in frames_by_id(plain).items():
        assert_array_equal(frames[name], original)
        copies = [frames[f"{name}-aug{number}"] for number in (1, 2)]
        assert 0.2 < np.corrcoef(copies[0].ravel(), original.ravel())[0, 1] < 0.9999
        assert not np.allclose(*copies)


def test_real_sounds_are_mixed_in_and_a_change_to_them_is_noticed(chain, tmp_path):
    (noise := tmp_path / "my noise" / "whistles").mkdir(parents=True)
    command = ("simulate-channel", "--through", "recorded", chain / "cohort", tmp_path / "noisy")
    assert "needs --noise" in refused(*command, status=2)
    assert "holds no recordings" in refused(*command, "--noise", noise.parent)
    for hertz in (3000, 3500):
        soundfile.write(noise / "a.flac", np.sin(2 * np.pi * hertz / 44100 * np.arange(44100)) / 2, 44100)
        spkv(*command, "--noise", noise.parent)
        heard = read_audio(read_data_dir(tmp_path / "noisy").utterances[0].source.path, 8000)[:8000]
        assert 2500 + np.abs(np.fft.rfft(heard))[2500:].argmax() == hertz
    (noise / "a.flac").write_text("not audio")
    assert "a.flac" in refused(*command, "--noise", noise.parent)
