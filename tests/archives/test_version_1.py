"""Archives of format version 1, made from synthetic voices. They must never be regenerated."""

import json
from pathlib import Path

import pytest

from spkv.io.archive import Archive, is_intact
from tests.support.archives import rows_by_id, scores_by_trial
from tests.support.commands import spkv

V1 = Path(__file__).parent / "v1"
KINDS = "features ubm stats shard jfa models kl ivector vectors plda scores calibration system"


@pytest.fixture(autouse=True)
def in_v1(monkeypatch):
    monkeypatch.chdir(V1)


@pytest.mark.parametrize(("name", "kind"), [*((kind, kind) for kind in KINDS.split()), ("svms", "models")])
def test_each_kind_opens_whole(name, kind):
    facts = json.loads(spkv("info", "--json", f"{name}.h5").stdout)
    assert (facts["kind"], facts["format_version"]) == (kind, 1)
    assert is_intact(f"{name}.h5")


@pytest.mark.parametrize(
    ("command", "stored", "array"),
    [
        ("acc-stats ubm.h5 features.h5", "stats.h5", "first"),
        ("merge shard.h5", "stats.h5", "counts"),
        ("map-adapt jfa.h5 stats.h5", "models.h5", "offset"),
        ("extract-ivectors ivector.h5 stats.h5", "vectors.h5", "vector"),
    ],
)
def test_they_still_mean_what_they_meant(tmp_path, command, stored, array):
    spkv(*command.split(), tmp_path / "new.h5")
    new = rows_by_id(tmp_path / "new.h5", array)
    for name, values in rows_by_id(stored, array).items():
        assert new[name] == pytest.approx(values, abs=2e-3)


def test_they_still_score(tmp_path):
    (tmp_path / "svm_trials").write_text("eval00f cohort00f-0\n")
    (tmp_path / "plda_trials").write_text("cohort00f-0 cohort02f-0\n")
    spkv("score-svm", "jfa.h5", "svms.h5", "stats.h5", tmp_path / "svm_trials", tmp_path / "svm.h5")
    spkv("score-plda", "plda.h5", "vectors.h5", "vectors.h5", tmp_path / "plda_trials", tmp_path / "plda.h5")
    spkv("normalize", "--method", "zt", "scores.h5", tmp_path / "zt.h5")
    spkv("apply-calibration", "calibration.h5", tmp_path / "zt.h5", tmp_path / "llr.h5")
    assert [len(scores_by_trial(tmp_path / f"{name}.h5")) for name in ("svm", "plda", "llr")] == [1, 1, 192]
    assert Archive("kl.h5").read("kl2").min() > 0


@pytest.mark.parametrize(("test", "score"), [("eval00f-1.flac", 0.84529), ("eval02f-0.flac", -1.35878)])
def test_the_system_gives_the_scores_that_it_gave(test, score):
    verdict = json.loads(spkv("verify", "--json", "system.h5", "--enroll", "eval00f-0.flac", test).stdout)
    assert verdict["scores"] == {"zt": pytest.approx(score, abs=1e-3)}
