"""Scores that flatter, or that run the wrong way, do not pass in silence."""

import json
import shutil

import h5py
import numpy as np
import pytest

from spkv.io.archive import Archive
from spkv.stages.engine.training_speakers import voices
from tests.support.commands import refused, spkv


def ls(chain, scores, *options, background="ubm.h5"):
    spkv(
        "map-adapt",
        "--enroll",
        chain / "enroll",
        chain / background,
        chain / "eval.h5",
        models := scores.with_name("m.h5"),
    )
    spkv("score-ls", *options, chain / background, models, chain / "eval.h5", chain / "key", scores)


def in_ubm(chain, scores):
    spkv("extract-feats", "--skip-bad", "--speed", 0.9, chain / "eval", feats := scores.with_name("slow.h5"))
    spkv("train-ubm", "--components", 4, "--iterations", 1, feats, ubm := scores.with_name("ubm.h5"))
    ls(chain, scores, background=ubm)


def in_jfa(chain, scores):
    ranks = "--eigenvoices", 0, "--eigenchannels", 2
    spkv("train-jfa", *ranks, chain / "ubm.h5", chain / "eval_stats.h5", jfa := scores.with_name("jfa.h5"))
    ls(chain, scores, background=jfa)


def in_cohort(chain, scores):
    ls(chain, raw := scores.with_name("raw.h5"), "--t-cohort", chain / "ubm_models.h5")
    ls(chain, clean := scores.with_name("clean.h5"))
    spkv("fuse-scores", clean, raw, scores)
    raw.unlink()  # the scores themselves must know


def in_negatives(chain, scores):
    ubm, stats = chain / "ubm.h5", chain / "eval_stats.h5"
    spkv("train-svm", ubm, chain / "ubm_models.h5", stats, svms := scores.with_name("svms.h5"))
    spkv("score-svm", ubm, svms, stats, chain / "key", scores)


def in_plda(chain, scores):
    extractor, vectors, plda = (scores.with_name(name) for name in ("t.h5", "vectors.h5", "plda.h5"))
    spkv("train-ivector", "--rank", 4, chain / "ubm.h5", chain / "background_stats.h5", extractor)
    spkv("extract-ivectors", extractor, chain / "eval_stats.h5", vectors)
    spkv("train-plda", vectors, plda)
    spkv("score-plda", "--enroll", chain / "enroll", plda, vectors, vectors, chain / "key", scores)


@pytest.mark.parametrize("leak", [in_ubm, in_jfa, in_cohort, in_negatives, in_plda])
def test_speakers_who_trained_a_system_are_not_evaluated(chain, tmp_path, leak):
    leak(chain, scores := tmp_path / "scores.h5")
    speakers = np.unique(Archive(chain / "eval.h5").items.label("speaker"))
    for command in (
        ("eval-det", chain / "key", scores),
        ("train-calibration", chain / "key", scores, tmp_path / "c"),
    ):
        message = refused(*command)
        assert all(f"{speaker}, in " in message for speaker in speakers)
        assert (
            f"trained on {len(speakers)} of the trials' speakers" in spkv(*command, "--allow-overlap").stdout
        )


def test_only_the_speakers_that_were_selected_and_tried_count(chain, tmp_path):
    small = "--components", 4, "--iterations", 1, "--where", "gender=f"
    spkv("train-ubm", *small, chain / "eval.h5", tmp_path / "ubm.h5")
    ls(chain, tmp_path / "s.h5", background=tmp_path / "ubm.h5")
    men = [line for line in (chain / "key").read_text().splitlines() if line.split()[0].endswith("m")]
    (tmp_path / "key").write_text("\n".join(men))
    assert "Overlap" not in spkv("eval-det", tmp_path / "key", tmp_path / "s.h5").stdout
    assert "also trained" in refused("eval-det", chain / "key", tmp_path / "s.h5")


def test_only_a_speed_is_taken_off_a_name():
    assert voices(["sp07-f", "sp0.9-sp07-f", "sp1.15-al bo", "sp1-x", ""]) == {"sp07-f", "al", "bo", "sp1-x"}


def test_pack_sees_a_speaker_whose_name_starts_like_a_speed(chain, tmp_path):
    with h5py.File(shutil.copy(chain / "eval.h5", feats := tmp_path / "eval.h5"), "r+") as file:
        names = [b"sp07-" + name for name in file["labels/speaker"]]
        del file["labels/speaker"]
        file["labels/speaker"] = np.array(names)
    ubm, models, scores, calibration = (tmp_path / f"{name}.h5" for name in ("u", "m", "s", "c"))
    spkv("train-ubm", "--components", 4, "--iterations", 1, feats, ubm)
    spkv("map-adapt", "--enroll", chain / "enroll", ubm, feats, models)
    spkv("score-ls", ubm, models, feats, chain / "key", scores)
    spkv("train-calibration", "--allow-overlap", chain / "key", scores, calibration)
    assert "8 of them, such as 'sp07-eval00f'" in spkv("pack", calibration, tmp_path / "system.h5").stderr


def test_distances_get_a_hint(tmp_path, rng):
    is_target = np.arange(400) % 4 == 0
    (tmp_path / "key").write_text("".join(f"m u{at} {each}\n" for at, each in enumerate(is_target)))
    for name, shift in ("distance", -3), ("similarity", 3), ("chance", 0):
        scores = rng.normal(size=400) + shift * is_target
        (tmp_path / name).write_text("".join(f"m u{at} {each}\n" for at, each in enumerate(scores)))
    files = [tmp_path / name for name in ("key", "distance", "similarity", "chance")]
    assert spkv("eval-det", *files).stdout.count("lower scores mean the same speaker") == 1
    assert 0.02 < json.loads(spkv("eval-det", "--json", *files).stdout)[0]["negated_eer"] < 0.12


def test_the_table_says_that_a_calibration_has_met_the_speakers(chain, tmp_path):
    ls(chain, scores := tmp_path / "ls.h5")
    spkv("train-calibration", chain / "key", scores, tmp_path / "calibration.h5")
    spkv("apply-calibration", tmp_path / "calibration.h5", scores, tmp_path / "ratios.h5")
    table = spkv("eval-det", chain / "key", scores, tmp_path / "ratios.h5").stdout
    assert table.count("calibrated on") == table.count("ratios was calibrated on") == 1
