import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from spkv.core.gmm.statistics import Stats
from spkv.io.archive import Archive
from spkv.io.background import read_jfa
from tests.support import naive
from tests.support.archives import frames_by_id, rows_by_id, scores_by_trial
from tests.support.commands import refused, spkv

COHORTS = "--z-cohort cohort.h5 --t-cohort jfa_cohort.h5"
JFA_TRIALS = "jfa.h5 jfa_models.h5 eval_stats.h5 key"


@pytest.fixture(autouse=True)
def in_chain(chain, monkeypatch):
    monkeypatch.chdir(chain)


@pytest.fixture
def score(tmp_path):
    def run(command, *more, name="scores.h5"):
        spkv(*command.split(), *more, tmp_path / name)
        return scores_by_trial(tmp_path / name)

    return run


def assert_same(scores, expected, tolerance=1e-5):
    assert scores.keys() == expected.keys()
    assert_allclose([scores[trial] for trial in expected], list(expected.values()), atol=tolerance)


def stats_of(name):
    return Stats(*(rows_by_id("eval_stats.h5", array)[name][None] for array in ("counts", "first")))


def test_llr_ls_and_ss_follow_their_formulas(score):
    jfa, model, test = read_jfa(Archive("jfa.h5")), "eval02f", "eval04f-3"
    offset, stats = naive.enrol(jfa, stats_of("eval02f-0"))[0], stats_of(test)
    counts, channels = np.repeat(stats.counts[0], 39), jfa.eigenchannels
    x = np.linalg.solve(np.eye(4) + channels.T @ (counts[:, None] * channels), channels.T @ stats.first[0])
    frames = frames_by_id("eval.h5")[test]
    expected = {
        "score-ls": offset @ (stats.first[0] - counts * (channels @ x)) / len(frames),
        "score-ss": np.sum(np.repeat(jfa.ubm.weights, 39) * offset * naive.enrol(jfa, stats)[0]),
        "score-llr": naive.llr(jfa.ubm, offset, frames, 5),
    }
    for command, value in expected.items():
        assert score(f"{command} jfa.h5 jfa_models.h5 eval.h5 key")[model, test] == pytest.approx(
            value, abs=1e-5
        )


@pytest.mark.parametrize("enrolment", ["jfa.h5", "ubm.h5 --relevance 4 --iterations 2"])
def test_ss_is_symmetric_because_tests_are_enrolled_as_models_are(score, tmp_path, enrolment):
    background, models, trials = enrolment.split()[0], tmp_path / "models.h5", tmp_path / "trials"
    spkv("map-adapt", "--per-utterance", *enrolment.split(), "eval.h5", models)
    trials.write_text("eval00f-1 eval01m-2\neval01m-2 eval00f-1\n")
    scores = score("score-ss", background, models, "eval.h5", trials)
    assert scores["eval00f-1", "eval01m-2"] == pytest.approx(scores["eval01m-2", "eval00f-1"], abs=1e-6)
    assert_same(score("score-ss", background, models, models, trials), scores)
    trials.write_text("eval00f-1 eval00f-1\n")
    assert list(score("score-ss --length-norm", background, models, "eval.h5", trials).values()) == [
        pytest.approx(1)
    ]


def test_approximate_ss_is_eq_10_and_equals_ss_after_z_norm(score, tmp_path):
    score(f"score-ss {COHORTS} {JFA_TRIALS}", name="ss.h5")
    approximate = score(f"score-ss --approximate {COHORTS} {JFA_TRIALS}", name="approximate.h5")
    jfa = read_jfa(Archive("jfa.h5"))
    model, test = (
        jfa.ubm.adapted(naive.enrol(jfa, stats_of(name))[0]).means for name in ("eval00f-0", "eval02f-1")
    )
    expected = np.sum(jfa.ubm.weights[:, None] * test * (model - jfa.ubm.means) / jfa.ubm.variances)
    assert approximate["eval00f", "eval02f-1"] == pytest.approx(expected, abs=1e-5)
    for method in ("z", "zt"):
        both = [
            score(f"normalize --method {method}", tmp_path / name) for name in ("ss.h5", "approximate.h5")
        ]
        assert_same(*both, tolerance=1e-9)


def test_the_order_of_trials_changes_nothing(chain, tmp_path):
    (tmp_path / "key").write_text("\n".join(reversed((chain / "key").read_text().splitlines())))
    spkv("score-ls", *JFA_TRIALS.split(), tmp_path / "ls.h5")
    assert (
        "up to date" in spkv("score-ls", *JFA_TRIALS.split()[:3], tmp_path / "key", tmp_path / "ls.h5").stderr
    )


def test_genders_scored_apart_pool_to_the_whole(score, tmp_path):
    whole = score(f"score-ls {JFA_TRIALS}")
    spkv(
        "map-adapt",
        "--where",
        "gender=f",
        "--enroll",
        "enroll",
        "jfa.h5",
        "eval_stats.h5",
        tmp_path / "women.h5",
    )
    score("score-ls --where gender=f jfa.h5", tmp_path / "women.h5", "eval_stats.h5", "key", name="f.h5")
    score(f"score-ls --where gender=m {JFA_TRIALS}", name="m.h5")
    assert_same(score("pool-scores", tmp_path / "m.h5", tmp_path / "f.h5", name="pooled.h5"), whole)
    message = refused("pool-scores", tmp_path / "f.h5", tmp_path / "scores.h5", tmp_path / "twice.h5")
    assert all(part in message for part in ("f.h5", "scores.h5", "both score the trial 'eval00f eval00f-1'"))


def test_d_norm_divides_by_the_models_own_kl2(score, tmp_path):
    raw = score("score-llr --t-cohort ubm_cohort.h5 ubm.h5 ubm_models.h5 eval.h5 key", name="llr.h5")
    for name in ("models", "cohort"):
        spkv("kl-mc", "--samples", 1000, "ubm.h5", f"ubm_{name}.h5", tmp_path / f"{name}_kl.h5")
    kl2, own, cohort = (
        rows_by_id(tmp_path / "models_kl.h5", "kl2"),
        tmp_path / "models_kl.h5",
        tmp_path / "cohort_kl.h5",
    )
    normed = score("normalize --method d --kl", own, tmp_path / "llr.h5")
    assert_same(normed, {trial: value / kl2[trial[0]] for trial, value in raw.items()})
    assert score("normalize --method dt --kl", own, "--kl", cohort, tmp_path / "llr.h5").keys() == raw.keys()
    assert "T-cohort models" in refused(
        "normalize", "--method", "dt", "--kl", own, tmp_path / "llr.h5", tmp_path / "x.h5"
    )
    spkv("kl-mc", "--samples", 100, "jfa.h5", "jfa_models.h5", own)
    assert "do not belong" in refused(
        "normalize", "--method", "d", "--kl", own, tmp_path / "llr.h5", tmp_path / "x.h5"
    )


def test_a_model_is_seeded_by_its_id(tmp_path):
    spkv(
        "map-adapt",
        "--where",
        "gender=m",
        "--enroll",
        "enroll",
        "ubm.h5",
        "eval_stats.h5",
        tmp_path / "men.h5",
    )
    for name, models in [("all", "ubm_models.h5"), ("some", tmp_path / "men.h5")]:
        spkv("kl-mc", "--samples", 200, "ubm.h5", models, tmp_path / f"{name}.h5")
    assert rows_by_id(tmp_path / "some.h5", "kl2").items() < rows_by_id(tmp_path / "all.h5", "kl2").items()


def test_a_kl2_of_zero_is_no_divisor(tmp_path):
    models, kl, llr = (tmp_path / f"{name}.h5" for name in ("models", "kl", "llr"))
    spkv("map-adapt", "--relevance", 1e20, "--enroll", "enroll", "ubm.h5", "eval_stats.h5", models)
    spkv("kl-mc", "--samples", 200, "ubm.h5", models, kl)
    spkv("score-llr", "ubm.h5", models, "eval.h5", "key", llr)
    assert "not clearly above zero" in refused(
        "normalize", "--method", "d", "--kl", kl, llr, tmp_path / "d.h5"
    )


def test_archives_that_do_not_belong_together_are_both_named(tmp_path):
    ubm, feats, out = tmp_path / "other_ubm.h5", tmp_path / "other_feats.h5", tmp_path / "out.h5"
    spkv("train-ubm", "--components", 16, "--seed", 1, "--iterations", 1, "cohort.h5", ubm)
    spkv("extract-feats", "--low-hz", 100, "eval", feats)
    for arguments, parts in [
        ((ubm, "ubm_models.h5", "eval.h5"), ("other_ubm.h5", "ubm_models.h5", "different UBM")),
        (("ubm.h5", "ubm_models.h5", feats), ("ubm.h5", "other_feats.h5", "different front end")),
        (("jfa.h5", "ubm_models.h5", "eval.h5"), ("jfa.h5", "ubm_models.h5", "same BACKGROUND")),
    ]:
        message = refused("score-ls", *arguments, "key", out)
        assert all(part in message for part in parts)
    assert not out.exists()


def test_an_unknown_id_names_its_line(tmp_path):
    (tmp_path / "trials").write_text("eval00f eval00f-1\neval00f nobody\n")
    message = refused("score-ss", *JFA_TRIALS.split()[:3], tmp_path / "trials", tmp_path / "out.h5")
    assert "trials, line 2: 'nobody' is not in eval_stats.h5" in message
    assert "needs frames" in refused("score-llr", *JFA_TRIALS.split(), tmp_path / "out.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["trials"]


def test_info_shows_sizes_options_and_lineage(score, tmp_path):
    score(f"score-ss {JFA_TRIALS}")
    facts = json.loads(spkv("info", "--json", tmp_path / "scores.h5").stdout)
    assert (facts["kind"], facts["trials"]) == ("scores", 192)
    assert {entry["stage"] for entry in facts["lineage"]} == {
        "extract-feats",
        "train-ubm",
        "acc-stats",
        "train-jfa",
        "map-adapt",
    }
    assert "train-jfa --eigenvoices 5 --eigenchannels 4" in spkv("info", tmp_path / "scores.h5").stdout
