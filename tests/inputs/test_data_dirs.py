import os
import shutil

import numpy as np
import pytest
import soundfile

from spkv.errors import SpkvError
from spkv.io.datadir.reader import read_data_dir
from spkv.io.datadir.writer import write_data_dir
from spkv.io.lists.by_id import read_enrolment, read_mapping
from spkv.io.lists.trials import read_key
from tests.support.commands import refused, spkv


def folder(path, **files):
    path.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (path / name.replace("wav_scp", "wav.scp")).write_text(contents)
    return path


def labels(data):
    return {name: values.tolist() for name, values in data.items.labels.items()}


def noise(path, seed, rate=8000, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(seed).integers(-9000, 9000, (rate // 2, channels), np.int16)
    soundfile.write(path, samples, rate)


@pytest.fixture
def corpus(tmp_path):
    """Four speakers, with two sessions of two files each."""
    for seed, (speaker, session, file) in enumerate(np.ndindex(4, 2, 2)):
        name = f"{['Zoë K', 'al', 'bo', 'cy'][speaker]}/day {session}/take,{file}.{['wav', 'FLAC'][file]}"
        noise(tmp_path / "my corpus" / name, seed, [8000, 44100][session])
    return folder(tmp_path / "my corpus", spk2gender="speaker,sex\nZoë_K,Female\nal,M\nbo,male\ncy,f\n")


@pytest.fixture
def data(corpus, tmp_path):
    spkv("prepare-data", corpus, tmp_path / "data")
    return tmp_path / "data"


def test_segments_labels_and_order_survive_a_round_trip(tmp_path):
    source = folder(
        tmp_path / "in",
        wav_scp="z /x/é 1.sph:B\nm /x/other.wav\na sph2pipe -f wav -p -c 1 '/x/é 1.sph' |\n",
        segments="u3 a 0 1.5\nu2 m 2 -1\nu1 z 0,5 2\n",
        spk2utt="al u1 u2\nbo u3\n",
        spk2gender="al MALE\nbo F\nunused m\n",
        utt2handset="u2 carbon\n",
        utt2dur="u1 1.5\n",
    )
    data = read_data_dir(source)
    assert [tuple(each) for each in data.utterances] == [
        ("u1", ("/x/é 1.sph", "2", None), 0.5, 2),
        ("u3", ("/x/é 1.sph", "1", None), 0, 1.5),
        ("u2", ("/x/other.wav", None, None), 2, None),
    ]
    assert labels(data) == {
        "gender": ["m", "f", "m"],
        "handset": ["", "", "carbon"],
        "recording": ["z", "a", "m"],
        "speaker": ["al", "bo", "al"],
    }
    groups, seconds = data.by_file(np.arange(3))
    assert ([rows.tolist() for rows in groups], seconds[0]) == ([[0, 1], [2]], 3)
    write_data_dir(tmp_path / "out", data)
    copy = read_data_dir(tmp_path / "out")
    assert (copy.utterances, labels(copy)) == (data.utterances, labels(data))


@pytest.mark.parametrize(
    "line",
    ["u1\t/a b/c,d.wav \r\n", "u1,/a b/c,d.wav\n", 'id,path\nu1,"/a b/c,d.wav"\n', 'u1 "/a b/c,d.wav"\n'],
)
def test_forms_of_wav_scp(tmp_path, line):
    path = folder(tmp_path, wav_scp=line)
    if line.startswith("u1,/"):
        with pytest.raises(SpkvError, match=r"line 1: .* must be an id and one path"):
            read_data_dir(path)
    else:
        assert read_data_dir(path).utterances[0].source.path == "/a b/c,d.wav"


def test_real_kaldi_lists(shared_data, tmp_path):
    data = read_data_dir(shared_data / "lists" / "sre10-8conv-enroll")
    assert (len(data.items), set(labels(data)["gender"]), len(set(labels(data)["speaker"]))) == (40, {"m"}, 5)
    shutil.copy(shared_data / "lists" / "mixed-corpora-wav.scp", tmp_path / "wav.scp")
    sources = {each.id: each.source for each in read_data_dir(tmp_path).utterances}
    assert not any(source.is_command for source in sources.values())
    assert all((source.channel == "2") == name.endswith("_b") for name, source in sources.items())


def test_relative_paths_and_the_signature(tmp_path, monkeypatch):
    path = folder(tmp_path / "data", wav_scp="u1 a.wav\n")
    monkeypatch.chdir(tmp_path)
    noise(path / "a.wav", 0)
    before = read_data_dir(path).signature()
    assert str(path / "a.wav") in read_data_dir(path).files()
    os.utime(path / "a.wav", (1, 1))
    assert read_data_dir(path).signature() != before
    noise(tmp_path / "a.wav", 1)
    with pytest.raises(SpkvError, match="could be"):
        read_data_dir(path)


def test_validate_lists_every_problem_at_once(tmp_path, data):
    assert "16 utterances, 4 speakers (2 f, 2 m), 8 sessions, 0.00 hours, 8000 Hz (8), 44100 Hz (8)" in (
        spkv("validate-data", data).stdout
    )
    noise(tmp_path / "a.wav", 0), noise(tmp_path / "a.flac", 0), noise(tmp_path / "two.wav", 1, channels=2)
    soundfile.write(tmp_path / "silent.wav", np.zeros(800), 8000)
    message = refused(
        "validate-data",
        folder(
            tmp_path,
            wav_scp="a a.wav\nb a.flac\nc gone.wav\nd two.wav\ne silent.wav\na a.wav\n",
            utt2spk="a s\nb s\nc s\nd s\nstray s\n",
            spk2gender="s x\n",
        ),
    )
    faults = ["lines 1 and 6", "no speaker for the utterance 'e'", "'stray'", "gender 'x'", "No such file"]
    for fault in [*faults, "none is chosen", "is silent", "a, b: the same audio", "8 problems"]:
        assert fault in message


def test_prepare_data_names_what_it_leaves_out(corpus, tmp_path):
    noise(corpus / "al" / "day 1" / "copy.flac", 4)
    noise(corpus / "bo" / "day 1" / "of cy.wav", 12)
    noise(corpus / "loose.wav", 50)
    folder(corpus / "al", **{"notes.txt": "", "._take.wav": ""})
    assert "ignored 3 files (duplicate audio)" in spkv("prepare-data", corpus, tmp_path / "data").stderr
    assert len((tmp_path / "data" / "ignored").read_text().splitlines()) == 6
    data = read_data_dir(tmp_path / "data")
    assert len(data.items) == 15
    assert data.utterances[0].id == "Zoë_K-day_0-take_0"
    assert (labels(data)["session"][0], labels(data)["gender"][0]) == ("Zoë_K/day_0", "f")
    assert set(read_mapping(tmp_path / "data" / "utt2dur").values()) == {"0.500"}
    assert "up to date" in spkv("prepare-data", corpus, tmp_path / "data").stderr
    (tmp_path / "data" / "utt2spk").write_text("")
    assert "wrote" in spkv("prepare-data", corpus, tmp_path / "data").stderr


def test_prepare_data_needs_a_rule_for_stereo_and_bad_files(corpus, tmp_path):
    noise(corpus / "al" / "two.wav", 60, channels=2)
    (corpus / "al" / "empty.wav").touch()
    message = refused("prepare-data", corpus, tmp_path / "data")
    assert all(part in message for part in ["--stereo", "two.wav", "--skip-bad", "empty.wav: is empty"])
    assert not (tmp_path / "data").exists()
    spkv("prepare-data", "--stereo", "b", "--skip-bad", corpus, tmp_path / "data")
    assert f"al-two {corpus}/al/two.wav:2\n" in (tmp_path / "data" / "wav.scp").read_text()


def test_a_recording_too_short_for_speech(corpus, tmp_path):
    soundfile.write(corpus / "al" / "click.wav", np.array([0, 0.5, 0]), 8000)
    assert "click.wav: its 3 samples" in refused(
        "prepare-data", "--require-speech", corpus, tmp_path / "data"
    )


def test_prepare_data_finds_the_speaker_or_asks(tmp_path):
    for seed, name in enumerate(["dev/19/7/19-7-1.flac", "test/20/8/20-8-1.flac"]):
        noise(tmp_path / "corpus" / name, seed)
    spkv("prepare-data", tmp_path / "corpus", tmp_path / "data")
    assert read_mapping(tmp_path / "data" / "utt2spk") == {"19-7-1": "19", "20-8-1": "20"}
    noise(tmp_path / "corpus" / "test/20/8/x.wav", 9)
    assert "--speaker-depth" in refused("prepare-data", tmp_path / "corpus", tmp_path / "data")


def test_subsets_combine_to_the_whole(data, tmp_path):
    for gender in "fm":
        spkv("subset-data", "--where", f"gender={gender}", data, tmp_path / gender)
    spkv("combine-data", tmp_path / "m", tmp_path / "f", tmp_path / "m", tmp_path / "both")
    for name in "wav.scp", "utt2spk", "spk2utt", "spk2gender", "utt2session":
        assert (tmp_path / "both" / name).read_text() == (data / name).read_text()
    clash = folder(tmp_path / "clash", wav_scp="al-day_0-take_0 /x.wav\n", utt2spk="al-day_0-take_0 bo\n")
    assert "differs in audio and speaker" in refused("combine-data", data, clash, tmp_path / "no")


KALDI_LISTS = {
    "wav_scp": "ra /x/a.wav\nrb /x/b.wav\n",
    "segments": "a1 ra 0.0 1.0\na2 ra 1.0 2.5\nb1 rb 0.0 2.0\n",
    "utt2spk": "a1 al\na2 al\nb1 bo\n",
    "utt2dur": "a1 1\na2 1.5\nb1 2\n",
    "utt2num_frames": "a1 98\na2 148\nb1 198\n",
    "feats.scp": "a1 f.ark:3\na2 f.ark:90[0:4]\nb1 f.ark:200\n",
    "vad.scp": "a1 v.ark:3\na2 v.ark:30\nb1 v.ark:60\n",
    "cmvn.scp": "al c.ark:3\nbo c.ark:30\n",
    "text": 'a1 well, "yes" # no\na2\nb1 ;\n',
    "reco2file_and_channel": "ra a A\nrb b B\n",
    "rttm": "SPEAKER ra 1 0 1 x x al\nSPEAKER ra 1 1 1 x x al\nSPEAKER rb 1 0 2 x x bo\n",
    "frame_shift": "0.01\n",
}


@pytest.mark.parametrize("absent", ["", "wav_scp"])
def test_kaldi_lists_are_cut_and_joined_with_the_rest(tmp_path, absent):
    whole = folder(tmp_path / "whole", **{name: text for name, text in KALDI_LISTS.items() if name != absent})
    for speaker in "al", "bo":
        spkv("subset-data", "--where", f"speaker={speaker}", whole, tmp_path / speaker)
    assert (tmp_path / "bo" / "vad.scp").read_text() == "b1 v.ark:60\n"
    assert (tmp_path / "bo" / "reco2file_and_channel").read_text() == "rb b B\n"
    spkv("combine-data", tmp_path / "bo", tmp_path / "al", tmp_path / "both")
    for path in whole.iterdir():
        assert (tmp_path / "both" / path.name).read_text() == path.read_text()
    assert "No problems" in spkv("validate-data", "--no-audio", tmp_path / "both").stdout
    (tmp_path / "al" / "vad.scp").unlink()
    assert (
        "left out vad.scp" in spkv("combine-data", tmp_path / "bo", tmp_path / "al", tmp_path / "both").stderr
    )
    assert not (tmp_path / "both" / "vad.scp").exists()


def test_a_list_of_speakers_is_used_whole(data, tmp_path):
    def left(contents, *options):
        (tmp_path / "names").write_text(contents)
        spkv("subset-data", *options, "--without-speakers", tmp_path / "names", data, tmp_path / "part")
        return set(read_mapping(tmp_path / "part" / "utt2spk").values())

    for contents in "al bo cy", "al,bo,cy\n", "al bo\ncy\n", "Speaker\nal\nbo\ncy\n", "al m\nbo m\ncy f\n":
        assert left(contents) == {"Zoë_K"}
    assert left("al m\n") == left("al\nAl\n", "--allow-unknown") == {"Zoë_K", "bo", "cy"}
    for contents, place in ("al\nBo\n", "line 2: Bo"), ("al Bo\n", "line 1: Bo"):
        (tmp_path / "names").write_text(contents)
        assert place in refused(
            "subset-data", "--without-speakers", tmp_path / "names", data, tmp_path / "no"
        )


def test_a_speaker_with_no_gender_is_a_problem(data):
    (data / "spk2gender").write_text("al m\ncy f\n")
    assert "no gender for 2 speakers (Zoë_K, bo)" in refused("validate-data", "--no-audio", data)
    assert "not that of 'Zoë_K'" in refused("make-trials", data, data.with_name("trials"))


def test_files_with_no_header_take_a_coding(corpus, tmp_path, rng):
    (corpus / "al" / "call.ulaw").write_bytes(rng.bytes(8000))
    assert "--raw ulaw" in refused("prepare-data", corpus, tmp_path / "data")
    spkv("prepare-data", "--raw", "ulaw", corpus, tmp_path / "data")
    assert read_mapping(tmp_path / "data" / "utt2dur")["al-call"] == "1.000"
    assert "17 utterances" in spkv("validate-data", tmp_path / "data").stdout


def test_subset_sampling(data, tmp_path):
    def sizes(*options):
        spkv("subset-data", *options, data, tmp_path / "part")
        return sorted(map(len, read_enrolment(tmp_path / "part" / "spk2utt").values()))

    (names := tmp_path / "names").write_text("al\nbo\n")
    assert sizes("--count", 6) == [1, 1, 2, 2]
    assert sizes("--per-speaker", 3, "--speakers", names) == [3, 3]
    assert sizes("--without-speakers", names, "--where", "gender=f", "--min-per-speaker", 4) == [4, 4]
    assert "select nothing" in refused("subset-data", "--min-per-speaker", 5, data, tmp_path / "no")
    assert "line 2: bo" in refused("subset-data", "--utterances", names, data, tmp_path / "no")


def test_no_list_that_a_user_wrote_is_overwritten(data, tmp_path):
    assert "both an input and the output" in refused("subset-data", "--count", 1, data, data)
    assert "is a data directory" in refused("make-trials", data, data)
    own = folder(tmp_path / "own", utt2spk="precious work\n")
    assert "was not written by spkv" in refused("subset-data", data, own)
    assert os.listdir(own) == ["utt2spk"]


def test_trials_never_pair_a_session_with_itself(data, tmp_path):
    assert "optimistic" not in spkv("make-trials", "--enroll-utterances", 2, data, tmp_path / "t").stderr
    key, enrolment = read_key(tmp_path / "t" / "key"), read_enrolment(tmp_path / "t" / "enroll")
    session, speaker = read_mapping(data / "utt2session"), read_mapping(data / "utt2spk")
    gender = read_mapping(data / "spk2gender")
    assert (len(enrolment), key.is_target.sum(), len(key.trials)) == (8, 16, 48)
    for row, is_target in enumerate(key.is_target):
        (first, second), test = enrolment[key.trials.model[row]], key.trials.test[row]
        assert session[first] == session[second] != session[test]
        assert is_target == (speaker[first] == speaker[test])
        assert gender[speaker[first]] == gender[speaker[test]]


def test_unknown_sessions_are_called_optimistic(data, tmp_path):
    (data / "utt2session").unlink()
    assert "optimistic" in spkv("make-trials", data, tmp_path / "t").stderr
    assert "optimistic" in (tmp_path / "t" / "key").read_text()
    assert read_key(tmp_path / "t" / "key").is_target.sum() == 4 * 3 * 3
    shutil.copy(data / "utt2spk", data / "utt2session")
    assert "no target trial" in refused("make-trials", data, tmp_path / "t")
