"""detect-speech, and where extract-feats takes its speech from."""

import kaldiio
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from spkv.io.archive import Archive
from spkv.scripting import read_data_dir
from tests.support.archives import frames_by_id
from tests.support.commands import refused, spkv


@pytest.fixture
def calls(tmp_path, talk, tune, monkeypatch):
    """Two callers who first heard ten seconds of music, and a call that was never answered."""
    monkeypatch.chdir(tmp_path)
    for name, samples in (("ann/one", talk[0]), ("ben/two", talk[1]), ("ben/hold", [])):
        (tmp_path / "calls" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(f"calls/{name}.wav", np.r_[tune, samples], 8000)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text("a calls/ann/one.wav\nb calls/ben/two.wav\n")
    return tmp_path


def turns(rttm):
    rows = [line.split() for line in rttm.splitlines()]
    assert all(row[0] == "SPEAKER" and len(row) == 10 for row in rows)
    return [(row[1], float(row[3]), float(row[3]) + float(row[4])) for row in rows]


def test_rttm_has_the_speech_and_not_the_music(calls):
    result = spkv("detect-speech", "calls")
    found = turns(result.stdout)
    assert {name for name, *_ in found} == {"one", "two"}
    assert min(start for _, start, _ in found) > 9.9
    assert 16 < sum(end - start for _, start, end in found) < 24
    assert "no speech in 1 recording:\n  hold" in result.stderr
    assert (
        spkv("detect-speech", "calls/ann/one.wav", "calls/ben", "calls/ben/two.wav").stdout == result.stdout
    )


def test_files_of_one_stem_get_their_folders(calls):
    (calls / "calls/ben/two.wav").rename(calls / "calls/ben/one.wav")
    assert {name for name, *_ in turns(spkv("detect-speech", "calls").stdout)} == {"ann-one", "ben-one"}


def test_segments_are_timed_in_their_recording(calls):
    (calls / "data/segments").write_text("late a 15 21\n")
    found = turns(spkv("detect-speech", "data").stdout)
    assert all(name == "a" and 15 <= start < end <= 21 for name, start, end in found)
    spkv("extract-feats", "data", "feats.h5")
    assert_allclose(Archive("feats.h5").read("stretches"), [times for _, *times in found], atol=0.02)


def test_its_data_directory_goes_on_to_features(calls):
    spkv("detect-speech", "--output", "speech", "calls")
    data, found = read_data_dir("speech"), turns(spkv("detect-speech", "calls").stdout)
    assert_allclose([(each.start, each.end) for each in data.utterances], [times for _, *times in found])
    assert set(data.items.label("speaker")) == {"ann", "ben"}
    spkv("extract-feats", "speech", "feats.h5")
    assert Archive("feats.h5").items.frames == pytest.approx([100 * (b - a) for _, a, b in found], abs=2.1)
    assert "No recording holds speech" in refused("detect-speech", "--output", "none", "calls/ben/hold.wav")
    assert not (calls / "none").exists()


def test_a_bad_file_is_named(calls):
    (calls / "calls/ann/broken.wav").write_text("not audio")
    assert "broken.wav" in refused("detect-speech", "calls")
    result = spkv("detect-speech", "--skip-bad", "calls")
    assert ("broken.wav" in result.stderr, "SPEAKER two" in result.stdout) == (True, True)


def test_a_recording_without_speech_is_refused_as_such(calls):
    (calls / "data/wav.scp").write_text("hold calls/ben/hold.wav\n")
    assert "hold.wav: it has no speech" in refused("extract-feats", "data", "feats.h5")


def test_known_speech_takes_whole_only_what_has_none(calls):
    (calls / "data/wav.scp").write_text("a calls/ann/one.wav\nhold calls/ben/hold.wav\n")
    assert "hold: found no speech" in spkv("extract-feats", "--known-speech", "data", "feats.h5").stderr
    stretches = Archive("feats.h5").read("stretches")
    assert (stretches[0, 0] > 9.9, stretches[-1]) == (True, pytest.approx([0, 10], abs=0.02))


@pytest.mark.parametrize("source", ["data", "calls"])
def test_its_rttm_stands_in_for_the_detector(calls, source):
    (calls / "speech.rttm").write_text(spkv("detect-speech", source).stdout)
    spkv("extract-feats", "data", "own.h5")
    spkv("extract-feats", "--speech", "speech.rttm", "data", "given.h5")
    assert_array_equal(Archive("given.h5").read("features"), Archive("own.h5").read("features"))
    assert Archive("given.h5").record.fingerprints == Archive("own.h5").record.fingerprints


def test_rttm_of_other_tools(calls):
    (calls / "data/wav.scp").write_text("a calls/ann/one.wav\n")
    lines = [
        "SPKR-INFO a 1 <NA> <NA> <NA> unknown x",
        "SPEAKER a 1 13 3 <NA> <NA> y",
        "speaker a 1 12 2 <NA> <NA> x",
    ]
    (calls / "speech.rttm").write_bytes("\r\n\r\n".join([";; turns", *lines]).encode())
    spkv("extract-feats", "--speech", "speech.rttm", "data", "feats.h5")
    assert_allclose(Archive("feats.h5").read("stretches"), [[12, 16]], atol=0.01)
    for text, cause in (
        ("SPEAKER a 1 12 soon", "line 1"),
        ("SPEAKER a 1 12 2\nSPEAKR a 1 15 2", "line 2"),
        ("SPEAKER z 1 12 2", "names none of"),
        ("a 12 14", "is not RTTM"),
        ("SPEAKER a 1 40 2", "has no speech"),
    ):
        (calls / "speech.rttm").write_text(text)
        assert cause in refused("extract-feats", "--speech", "speech.rttm", "data", "feats.h5")


def test_each_side_of_a_call_takes_its_own_channel_of_the_rttm(calls, talk):
    soundfile.write("call.wav", np.column_stack(talk), 8000)
    (calls / "data/wav.scp").write_text("a call.wav:A\nb call.wav:B\n")
    (calls / "speech.rttm").write_text("SPEAKER call 1 1 2\nSPEAKER call 2 5 3\n")
    spkv("extract-feats", "--speech", "speech.rttm", "data", "feats.h5")
    assert_allclose(Archive("feats.h5").read("stretches"), [[1, 3], [5, 8]], atol=0.01)


def test_kaldis_decisions_choose_exactly_their_frames(calls):
    voiced = (np.arange(2198) // 150 % 2).astype(np.float32)
    kaldiio.save_ark("vad.ark", {"a": voiced, "b": 1 - voiced}, scp="vad.scp")
    plain = ("--no-mva", "--deltas", 0, "--normalization", "none")
    spkv("extract-feats", *plain, "--no-vad", "data", "all.h5")
    spkv("extract-feats", *plain, "--speech", "vad.scp", "data", "feats.h5")
    assert_allclose(frames_by_id("feats.h5")["a"], frames_by_id("all.h5")["a"][:2198][voiced == 1], atol=1e-4)
    for vectors, cause in (
        ({"a": voiced[::2], "b": voiced}, "cover 10.99 s"),
        ({"a": voiced}, "gives it no speech"),
    ):
        kaldiio.save_ark("vad.ark", vectors, scp="vad.scp")
        assert cause in refused("extract-feats", "--speech", "vad.scp", "data", "feats.h5")


def test_cuts_and_other_speeds_keep_their_place_in_the_recording(calls):
    spkv("extract-feats", "--speed", 1, "--speed", 1.2, "data", "feats.h5")
    spkv("cut-feats", "--frames", 200, "feats.h5", "cuts.h5")
    whole, cuts = Archive("feats.h5"), Archive("cuts.h5")
    for archive in (whole, cuts):
        assert set(np.cumsum(archive.items.frames)) <= set(np.cumsum(archive.read("stretch_frames")))
        assert (archive.read("stretches").min() > 9.9, archive.read("stretches").max() < 22.05) == (
            True,
            True,
        )
    assert np.diff(cuts.read("stretches")).sum() == pytest.approx(np.diff(whole.read("stretches")).sum())


def test_telephone_audio_is_upsampled_for_a_wide_front_end(calls):
    spkv("extract-feats", "data", "narrow.h5")
    spkv("extract-feats", "--sample-rate", 16000, "data", "wide.h5")
    assert Archive("wide.h5").items.frames == pytest.approx(Archive("narrow.h5").items.frames, rel=0.02)
