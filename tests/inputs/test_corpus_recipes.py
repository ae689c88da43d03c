"""The recipes for users' own corpora, run unchanged on miniatures made of real speech."""

import json

import pytest
import soundfile

from spkv.core.features.resample import resample
from spkv.io.lists.by_id import read_mapping
from tests.support import discs
from tests.support.speech import voices
from tests.support.warm_recipes import run_recipe

SMALL = """
[train-ubm]
components = 32
iterations = 3
[train-jfa]
eigenvoices = 2 # a dozen speakers support no more, and no trained D
residual = "relevance"
eigenchannels = 2
iterations = 3
min-sessions = 2
[kl-mc]
samples = 2000
"""


def recipe(name, exp, *options):
    result = run_recipe(f"{name}/run.sh", "--exp", exp, "--jobs", 1, *options)
    assert result.returncode == 0, result.stderr
    results = json.loads((exp / "results.json").read_text())
    return result, {(row["system"], row["condition"]): row["eer"] for row in results}


def stopped(name, exp, *options):
    result = run_recipe(f"{name}/run.sh", "--exp", exp, *options)
    assert result.returncode in (1, 2)
    assert "Traceback" not in result.stderr
    assert not (exp / "feats").exists()
    return result.stderr


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL)
    return tmp_path / "small.toml"


def test_sre06(shared_data, tmp_path, small):
    press = discs.Press(tmp_path / "my discs", seconds=15)
    discs.press_sre06(press, voices(shared_data, "test-clean", 8))
    press.seconds = 6
    background = voices(shared_data, "train-clean-100", 12)
    discs.press_sre05(press, background[0::4])
    discs.press_sre04(press, background[1::4])
    list(discs.press_switchboard(press, background[2::4], 5))
    list(discs.press_switchboard(press, background[3::4], 5, cellular=True))
    root, exp = press.finish(), tmp_path / "my exp"
    options = ["--corpus", root, "--keys", root / "keys", "--config", small, "--mic-eigenchannels", 1]
    result, eer = recipe("sre06", exp, *options)
    for system in "ls_zt", "ss_zt", "svm_zt":
        assert max(eer[system, "tel"], eer[system, "tel_mic"]) < 0.25, eer
    for folder in "symmetric_scoring", "symmetric_scoring_english":
        assert len(list((exp / "paper" / folder).glob("table[1-4].md"))) == 4
    assert "9766 of 738 speakers" in result.stdout
    assert len(read_mapping(exp / "t_cohort.txt")) == 12


def test_sre06_names_all_that_is_missing(tmp_path):
    (tmp_path / "LDC2006S44").mkdir()
    message = stopped("sre06", tmp_path / "exp", "--corpus", tmp_path, "--swbcell2", "none")
    assert "sre04_key" in message
    assert "Incomplete, as listed above: sre06 sre05 sre04 swb2p2." in message


def test_sre00(shared_data, tmp_path, small):
    press = discs.Press(tmp_path / "my discs", seconds=15)
    evaluated, background = voices(shared_data, "test-clean", 8), voices(shared_data, "train-clean-100", 10)
    handsets = {speaker: ["elec", "carb"][at % 2] for at, speaker in enumerate(background)}
    handsets |= {speaker: "elec" if speaker.gender == "f" else "carb" for speaker in evaluated}
    discs.press_sre00(press, evaluated, handsets)
    background[0].name = evaluated[0].name
    sides = discs.press_switchboard(press, background, 2)
    rows = [f"{segment} {side} {handsets[speaker]}" for speaker, segment, side in sides]
    press.lists["handsets"] = ["segment channel handset", *rows]
    root, exp = press.finish(), tmp_path / "my exp"
    options = ["--corpus", root, "--models", root / "models.csv", "--segments", root / "segments.csv"]
    options += ["--background-table", root / "handsets", "--config", small, "--cells", "f_electret m_carbon"]
    assert f"swb2_{evaluated[0].name}" in stopped("sre00", exp, *options)
    result, eer = recipe("sre00", exp, *options, "--drop-overlap", "--stage", 1)
    assert max(eer[system, "test"] for system in ("llr", "llr_d", "llr_z")) < 0.25, eer
    assert len(list((exp / "paper" / "d_norm").glob("figure[1-4].png"))) == 4
    assert "506 speakers" in result.stdout


def test_custom_on_twenty_speakers_with_three_second_files(shared_data, tmp_path):
    forms = [("wav", 8000), ("flac", 16000), ("WAV", 44100), ("mp3", 22050), ("ogg", 48000), ("wav", 16000)]
    for speaker in voices(shared_data, "test-clean", 10):
        (folder := tmp_path / "my corpus" / f"Zoë {speaker.name}").mkdir(parents=True)
        for number, (suffix, rate) in enumerate(forms):
            soundfile.write(folder / f"take {number}.{suffix}", resample(speaker.say(3), 8000, rate), rate)
    result, eer = recipe("custom", exp := tmp_path / "my exp", "--corpus", tmp_path / "my corpus")
    assert max(eer["llr", "all"], eer["ls_zt", "all"]) < 0.3, eer
    assert max(eer["best", "all"], eer["calibrated", "all"]) < eer["ls_zt", "all"], eer
    assert not (exp / ".decoded").exists()
    assert "optimistic" in result.stdout
    assert "optimistic" in (exp / "report.html").read_text()
    evaluated, background = (
        set(read_mapping(exp / "data" / name / "utt2spk").values()) for name in ("eval", "background")
    )
    assert (len(evaluated), len(background), evaluated & background) == (10, 10, set())
    assert "needs 8" in stopped("custom", tmp_path / "few", "--corpus", tmp_path, "--speaker-depth", "1")


def test_custom_on_a_kaldi_directory_with_segments_and_pipes(shared_data, tmp_path):
    (data := tmp_path / "my data").mkdir()
    lists = {"wav.scp": [], "segments": [], "utt2spk": []}
    for speaker in voices(shared_data, "test-clean", 5):
        for call in (f"{speaker.name}-a", f"{speaker.name}-b"):
            soundfile.write(data / f"{call}.wav", speaker.say(9), 8000)
            lists["wav.scp"].append(f"{call} cat '{data / call}.wav' |")
            lists["segments"] += [f"{call}-{part} {call} {3 * part} {3 * part + 3}" for part in range(3)]
            lists["utt2spk"] += [f"{call}-{part} {speaker.name}" for part in range(3)]
    lists["segments"].append(f"again {call} 0 3")
    lists["utt2spk"].append(f"again {speaker.name}")
    for name, lines in lists.items():
        (data / name).write_text("\n".join(lines) + "\n")
    exp, options = tmp_path / "exp", ("--corpus", data, "--allow-pipes")
    assert "--allow-pipes" in stopped("custom", exp, "--corpus", data)
    assert "the same audio as" in stopped("custom", exp, *options)
    assert "its own lists" in stopped("custom", exp, *options, "--no-sessions")
    _, eer = recipe("custom", exp, *options, "--skip-bad")
    assert eer["best", "all"] < 0.3, eer
    assert len((exp / "data/enroll").read_text().splitlines()) == 10  # a model from each call
    assert "the same audio" in (exp / "data/ignored").read_text()
    evaluated, background = (
        set(read_mapping(exp / "data" / name / "utt2spk").values()) for name in ("eval", "background")
    )
    assert (len(evaluated), len(background), evaluated & background) == (5, 5, set())
