import os
import shutil

import h5py
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal
from scipy.signal import resample_poly

from spkv.io.archive import Archive
from spkv.io.audio import reader as audio
from tests.support.archives import frames_by_id
from tests.support.commands import ROOT, refused, spkv


@pytest.fixture
def data(chain, tmp_path):
    """A data directory with one good recording, a.wav."""
    folder = tmp_path / "data"
    folder.mkdir()
    shutil.copy(chain / "eval/wav/eval00f-0.wav", folder / "a.wav")
    (folder / "wav.scp").write_text("a a.wav\n")
    return folder


def extract(data, *options):
    spkv("extract-feats", *options, data, data.parent / "feats.h5")
    return frames_by_id(data.parent / "feats.h5")


def test_the_presets_give_each_papers_features(data):
    default = extract(data, "--detector", "energy")["a"]
    assert default.shape[1] == 39
    assert_array_equal(extract(data, "--config", ROOT / "conf/symmetric-scoring.toml")["a"], default)
    d_norm = extract(data, "--config", ROOT / "conf/d-norm.toml")["a"]
    assert d_norm.shape == (len(default), 32)
    assert np.abs(d_norm.mean(axis=0)).max() < 1e-4


def test_channels_segments_formats_and_rates(data):
    samples, rate = soundfile.read(data / "a.wav")
    soundfile.write(data / "call.flac", np.column_stack([samples[::-1], samples]), rate)
    soundfile.write(data / "wide.wav", resample_poly(samples, 441, 80), 44100, "FLOAT")
    soundfile.write(data / "cut.wav", samples[8000:28000], rate)
    (data / "wav.scp").write_text("a a.wav\nb call.flac:B\nwide wide.wav\ncut cut.wav\n")
    (data / "segments").write_text("a a 0 -1\nb b 0 -1\nwide wide 0 -1\ncut cut 0 -1\npart a 1 3.5\n")
    features = extract(data, "--no-vad")
    assert_array_equal(features["b"], features["a"])
    assert_array_equal(features["part"], features["cut"])
    assert np.corrcoef(features["wide"].ravel(), features["a"].ravel())[0, 1] > 0.99


def spoil(data):
    samples, rate = soundfile.read(data / "a.wav")
    (data / "empty.wav").touch()
    soundfile.write(data / "silent.wav", np.zeros(8000), rate)
    soundfile.write(data / "stereo.wav", np.column_stack([samples, samples[::-1]]), rate)
    (data / "truncated.wav").write_bytes((data / "a.wav").read_bytes()[:30001])
    names = ["missing", "empty", "silent", "stereo", "truncated"]
    (data / "wav.scp").write_text("".join(f"{name} {name}.wav\n" for name in ["a", *names]))
    return names


def test_all_bad_recordings_are_listed_together_and_nothing_is_left(data):
    names = spoil(data)
    lines = refused("extract-feats", data, data.parent / "feats.h5").splitlines()
    assert [line.split(":")[0].strip() for line in lines[1:]] == sorted(names)
    assert all(f"{line.split(':')[0].strip()}.wav" in line for line in lines[1:])
    assert os.listdir(data.parent) == ["data"]


def test_skipped_recordings_are_recorded(data):
    names = spoil(data)
    assert list(extract(data, "--skip-bad")) == ["a"]
    assert len(Archive(data.parent / "feats.h5").read("skipped")) == len(names)
    assert "silent.wav: it is silent" in spkv("info", data.parent / "feats.h5").stdout


def test_a_duplicate_id_names_both_lines(data):
    (data / "wav.scp").write_text("a a.wav\nb a.wav\na a.wav\n")
    message = refused("extract-feats", data, data.parent / "feats.h5")
    assert all(part in message for part in ("wav.scp", "'a'", "1", "3"))


def test_features_are_rebuilt_only_when_something_changed(data):
    def rebuilt(*options):
        return "up to date" not in spkv("extract-feats", *options, data, data.parent / "feats.h5").stderr

    assert [rebuilt(), rebuilt(), rebuilt("--jobs", 3), rebuilt("--force")] == [True, False, False, True]
    os.utime(data / "a.wav", (0, 0))
    assert [rebuilt(), rebuilt()] == [True, False]
    (data / "utt2spk").write_text("a someone\n")
    assert [rebuilt(), rebuilt(), rebuilt("--cepstra", 10)] == [True, False, True]


def test_plain_h5py_reads_an_archive_with_any_ids(data):
    (data / "wav.scp").write_text("id1/vidéo/1.wav a.wav\n", encoding="utf-8")
    expected = extract(data)["id1/vidéo/1.wav"]
    with h5py.File(data.parent / "feats.h5") as file:
        assert (file.attrs["kind"], file.attrs["format_version"]) == (b"features", 1)
        assert list(file["ids"].asstr()) == ["id1/vidéo/1.wav"]
        assert_array_equal(file["features"][slice(*file["offsets"])], expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--high-hz", 5000), "half the sample rate"),
        (("--cepstra", 30), "--filters"),
        (("--filters", 99), "FFT bin"),
    ],
)
def test_impossible_front_ends_are_refused(data, options, cause):
    assert cause in refused("extract-feats", *options, data, data.parent / "feats.h5", status=2)


def test_cached_audio_gives_the_same_features_until_its_file_changes(chain, tmp_path, monkeypatch):
    first, second, third = (soundfile.read(path)[0] for path in sorted((chain / "eval/wav").iterdir())[:3])
    soundfile.write(tmp_path / "a.flac", np.column_stack([first, second]), 8000)
    soundfile.write(tmp_path / "b.wav", third, 8000)
    (tmp_path / "wav.scp").write_text("a a.flac\nb b.wav\n")
    (tmp_path / "segments").write_text("a1 a 0 2\na2 a 2 4\nb1 b 0 4\n")
    decoded, read_sound = [], audio.read_sound
    monkeypatch.setattr(audio, "read_sound", lambda *given: decoded.append(given[0]) or read_sound(*given))

    def files_decoded(channel):
        command = ("extract-feats", "--force", "--channel", channel, tmp_path)
        spkv(*command, tmp_path / "plain.h5")
        decoded.clear()
        spkv(*command, "--audio-cache", tmp_path / "cache", tmp_path / "cached.h5")
        assert Archive(tmp_path / "cached.h5").digest == Archive(tmp_path / "plain.h5").digest
        return len(decoded)

    assert [files_decoded(channel) for channel in "AAB"] == [2, 1, 2]
    kept = list((tmp_path / "cache").iterdir())
    assert len(kept) == 4
    for path in kept:
        path.write_bytes(path.read_bytes()[:-1])
    assert [files_decoded("A"), files_decoded("A")] == [2, 1]
    soundfile.write(tmp_path / "a.flac", np.column_stack([third, first]), 8000)
    assert files_decoded("A") == 2
