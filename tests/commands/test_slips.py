"""A slip of the hand loses no file, and leaves no stale result."""

import json
import os
import shutil
from itertools import combinations

import numpy as np
import pytest
import soundfile

from spkv.io.archive import Archive
from spkv.io.lists.by_id import read_mapping
from tests.support.commands import ROOT, in_subprocess, refused, spkv


@pytest.fixture
def scores(chain, tmp_path):
    """Score archives of all the trials (a, b, c), and of each gender's (f, m)."""
    sides = chain / "ubm.h5", chain / "ubm_models.h5", chain / "eval_stats.h5", chain / "key"
    for name in "abcfm":
        where = ["--where", f"gender={name}"] * (name in "fm")
        spkv("score-ls", *where, *sides, tmp_path / f"{name}.h5")
    return {name: tmp_path / f"{name}.h5" for name in "abcfm"}


def stays(path, *command):
    before = path.read_bytes()
    message = refused(*command)
    assert path.read_bytes() == before
    return message


def test_the_last_input_is_not_taken_for_the_output(scores, chain, tmp_path):
    a, b, c, f, m = scores.values()
    assert "Name the output last" in stays(c, "fuse-scores", a, b, c)
    assert "from score-ls" in stays(m, "pool-scores", f, m)
    stays(b, "train-calibration", chain / "key", a, b)
    spkv("pool-scores", m, pooled := tmp_path / "pooled.h5")
    stays(pooled, "pool-scores", f, pooled)
    spkv("pool-scores", f, m, pooled)
    assert len(Archive(pooled).read("scores")) == len(Archive(a).read("scores"))
    spkv("fuse-scores", "--force", a, b, c)
    assert Archive(c).record.stage == "fuse-scores"


def test_an_archive_of_another_kind_stays(scores, chain, tmp_path):
    shutil.copy(chain / "eval.h5", feats := tmp_path / "eval.h5")
    ubm = "train-ubm", "--components", 2, "--iterations", 1, chain / "cohort.h5", feats
    assert "'features' archive" in stays(feats, *ubm)
    stays(feats, "acc-stats", chain / "ubm.h5", chain / "cohort.h5", feats)
    stays(
        feats, "score-ls", chain / "ubm.h5", chain / "ubm_models.h5", chain / "eval.h5", chain / "key", feats
    )
    assert "is an archive" in stays(feats, "eval-det", "--json-file", feats, chain / "key", scores["a"])
    spkv("score-llr", chain / "ubm.h5", chain / "ubm_models.h5", feats, chain / "key", scores["a"])
    spkv(*ubm, "--force")
    assert Archive(feats).kind == "ubm"


def test_a_data_directory_is_not_taken_for_the_output(chain, tmp_path):
    women, men, both, trials = (tmp_path / name for name in ("women", "men", "both", "trials"))
    for gender, folder in ("f", women), ("m", men):
        spkv("subset-data", "--where", f"gender={gender}", chain / "eval", folder)
    assert "Name the output last" in stays(men / "wav.scp", "combine-data", women, men)
    spkv("combine-data", men, both)
    stays(both / "wav.scp", "combine-data", women, both)
    spkv("combine-data", women, men, both)
    assert read_mapping(both / "utt2spk") == read_mapping(chain / "eval" / "utt2spk")
    spkv("make-trials", both, trials)
    stays(trials / "key", "subset-data", both, trials)
    spkv("combine-data", "--force", women, men)


@pytest.mark.parametrize("swapped", ["{}/clip.flac", "{}"])
def test_clips_that_change_places_change_features(chain, tmp_path, swapped):
    for name, path in zip("ab", sorted(chain.glob("eval/wav/*.wav")), strict=False):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "clip.flac", soundfile.read(path)[0][:24000], 8000, format="WAV")
        os.utime(tmp_path / name / "clip.flac", (1e9, 1e9))
    (tmp_path / "wav.scp").write_text("a a/clip.flac\nb b/clip.flac\n")

    def first_frames():
        spkv("extract-feats", "--audio-cache", tmp_path / "cache", tmp_path, tmp_path / "feats.h5")
        archive = Archive(tmp_path / "feats.h5")
        return archive.read("features")[archive.read("offsets")[:-1]]

    before = first_frames()
    a, b = (tmp_path / swapped.format(name) for name in "ab")
    a.rename(spare := a.with_name("spare")), b.rename(a), spare.rename(b)
    np.testing.assert_array_equal(first_frames(), before[::-1])


def test_a_change_to_the_code_is_seen(chain, tmp_path):
    shutil.copytree(ROOT / "spkv", tmp_path / "spkv", ignore=shutil.ignore_patterns("*.nb?"))
    command = "map-adapt", chain / "ubm.h5", chain / "eval_stats.h5", tmp_path / "models.h5"
    spkv(*command)
    assert "up to date" in in_subprocess(*command, cwd=tmp_path).stderr
    with open(tmp_path / "spkv/core/factors/jfa.py", "a") as file:
        file.write("CHANGED = True\n")
    assert "wrote" in in_subprocess(*command, cwd=tmp_path).stderr


def test_voxceleb_trials_fit_the_ids_of_prepare_data(chain, tmp_path):
    files = [f"id{at // 2}/video_{at}/00001.wav" for at in range(4)]
    for name, path in zip(files, sorted(chain.glob("eval/wav/*.wav")), strict=False):
        (tmp_path / "wav" / name).parent.mkdir(parents=True)
        shutil.copy(path, tmp_path / "wav" / name)
    key, data, feats, models, scores = (tmp_path / name for name in ("key", "data", "f.h5", "m.h5", "s.h5"))
    key.write_text("".join(f"{int(a[:3] == b[:3])} {a} {b}\n" for a, b in combinations(files, 2)))
    spkv("prepare-data", tmp_path / "wav", data)
    spkv("extract-feats", data, feats)
    spkv("map-adapt", "--per-utterance", chain / "ubm.h5", feats, models)
    spkv("score-ls", chain / "ubm.h5", models, feats, key, scores)
    rows = json.loads(spkv("eval-det", "--json", "--by", "model_speaker", key, scores).stdout)
    assert [(row["condition"], row["trials"]) for row in rows] == [("all", 6), ("model_speaker=id0", 5)]


def test_nist_tables_with_a_side_fit_the_ids_of_an_archive(chain, tmp_path):
    first, second = sorted(chain.glob("eval/wav/*.wav"))[:2]
    (tmp_path / "wav.scp").write_text(f"1001 {first}\ncall-A {first}\ncall-B {second}\n")
    key, feats, models, scores, text = (tmp_path / name for name in ("key", "f.h5", "m.h5", "s.h5", "s.tsv"))
    key.write_text("modelid\tsegmentid\tside\ttargettype\n1001\tcall\ta\ttarget\n1001\tcall\tb\tnontarget\n")
    text.write_text("modelid\tsegmentid\tside\tllr\n1001\tcall\tb\t-1.5\n1001\tcall\ta\t2.5\n")
    spkv("extract-feats", tmp_path, feats)
    spkv("map-adapt", chain / "ubm.h5", feats, models)
    spkv("score-ls", chain / "ubm.h5", models, feats, key, scores)
    rows = json.loads(spkv("eval-det", "--json", key, scores, text).stdout)
    assert [(row["trials"], row["eer"]) for row in rows] == [(2, 0), (2, 0)]
