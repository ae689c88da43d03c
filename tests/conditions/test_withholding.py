"""A small version of benchmarks/conditions.py, and what a user is told."""

import hashlib
import json

import numpy as np
import pytest

from benchmarks.shared_conditions import RATE, conditions, through, tried
from spkv import Audio, load
from spkv.io.archive import Archive
from spkv.io.audio.transcode import transcode
from spkv.io.files.text import write_lines
from spkv.system.conditions import Withheld
from tests.support.archives import scores_by_trial
from tests.support.commands import refused, spkv


@pytest.fixture(scope="module")
def system(small_system):
    return load(small_system)


@pytest.fixture(scope="module")
def shared(shared_data, other_corpus):
    return dict(conditions(shared_data, other_corpus[:16]))


def test_new_speakers_of_its_own_kind_get_answers(system, strangers):
    outcome = tried(system, strangers)
    assert outcome.decided >= 0.95
    assert outcome.false_accepts <= 0.02
    assert (outcome.passes & outcome.is_decided)[outcome.is_target].mean() > 0.4


@pytest.mark.parametrize("name", ["300-3400 Hz", "white noise, 20 dB"])
def test_it_answers_in_conditions_that_it_was_trained_on(system, strangers, shared, name):
    outcome = tried(system, through(shared[name], strangers))
    # With 72 copies to calibrate on, the miniature learns these less well than `best` does.
    assert outcome.decided >= 0.7
    assert outcome.false_accepts <= min(0.04, outcome.passes[~outcome.is_target].mean() / 3)


@pytest.mark.parametrize(
    "name", ["simulated machine", "simulated music", "baby-cry, 10 dB", "lets-go-fishin, 10 dB"]
)
def test_a_shared_sound_fools_the_score_but_not_the_answer(system, strangers, shared, name):
    outcome = tried(system, through(shared[name], strangers))
    assert outcome.passes[~outcome.is_target].mean() > 0.05
    assert outcome.false_accepts <= 0.02


def test_another_corpus_fools_the_score_but_not_the_answer(system, other_corpus):
    outcome = tried(system, other_corpus)
    assert outcome.passes[~outcome.is_target].mean() > 0.1
    assert outcome.false_accepts <= 0.025


def test_each_fault_is_named(system, strangers, shared, rng):
    known, same = (each.samples for each in strangers[:2])
    faults = {
        "the same audio": 0.3 * transcode(known, rng)[RATE + 13 :],
        "reverberation or noise": same + rng.normal(0, same.std() * 1.2, len(same)),
        "s of speech; the calibration had": np.tile(same, 7),
    }
    for words, samples in faults.items():
        verdict = system.verify(Audio(known, RATE), Audio(samples, RATE), one_voice=True)
        assert (verdict.withheld, verdict.llr, verdict.unbounded_llr, verdict.decision) == (
            True,
            None,
            None,
            None,
        )
        assert words in verdict.notes[-1].lower()


def test_the_calibration_gives_the_batch_ratios_with_its_quality_terms(system, small_system):
    folder = small_system.parent
    assert system.calibration.uses_quality
    pairs = {
        trial: ratio
        for trial, ratio in scores_by_trial(folder / "ratios.h5").items()
        if "aug" not in str(trial)
    }
    write_lines(
        folder / "real_key", (line for line in (folder / "key").read_text().splitlines() if "aug" not in line)
    )
    spkv(
        "score-system",
        "--no-withhold",
        small_system,
        folder / "dev",
        folder / "real_key",
        folder / "again.h5",
    )
    assert scores_by_trial(folder / "again.h5") == pytest.approx(pairs, abs=2e-3)


def test_score_system_marks_and_eval_det_counts(small_system, strangers, saved, tmp_path, rng):
    takes = {"a": strangers[0].samples, "b": strangers[1].samples, "c": strangers[2].samples}
    takes |= {
        "copy": takes["a"] / 2,
        "noisy": takes["c"] + rng.normal(0, takes["c"].std() * 1.2, len(takes["c"])),
    }
    write_lines(
        tmp_path / "wav.scp", (f"{name} {saved(f'{name}.wav', each)}" for name, each in takes.items())
    )
    (key := tmp_path / "key").write_text("a b 1\na c 0\na copy 1\na noisy 0\n")
    log = spkv("score-system", small_system, tmp_path, key, scores := tmp_path / "scores.h5").stderr
    assert "2 of 4 trials are withheld" in log
    flags, ratios = (Archive(scores).read(name).tolist() for name in ("withheld", "scores"))
    assert (flags[:2], ratios[2:]) == ([0, 0], [0, 0])
    assert flags[2] & Withheld.SAME_AUDIO
    assert flags[3] == Withheld.TEST
    assert "withheld 50.0% of the trials: 2, with 1 of the targets" in spkv("eval-det", key, scores).stdout
    (row,) = json.loads(spkv("eval-det", "--json", key, scores).stdout)
    assert (row["trials"], row["withheld"], row["withheld_targets"]) == (4, 2, 1)


def test_the_report(small_system, strangers, saved, tmp_path):
    known, test = saved("known.wav", strangers[0].samples), saved("<b>.wav", strangers[1].samples)
    command = "verify", small_system, "--enroll", known, test, "--report"
    verdict = json.loads(spkv(*command, page := tmp_path / "case.html", "--json").stdout)
    assert (verdict["enrolment"], verdict["test"], verdict["system"]) == (
        [str(known)],
        str(test),
        str(small_system),
    )
    assert verdict["interval"][0] < verdict["llr"] <= verdict["interval"][1]
    html = page.read_text()
    assert "&lt;b&gt;.wav" in html
    assert "<b>" not in html
    assert all(hashlib.sha256(each.read_bytes()).hexdigest() in html for each in (known, test, small_system))
    assert all(
        words in html
        for words in ("Tippett", "95% interval", "calibrated range", "Cllr", verdict["fingerprint"])
    )
    spkv("verify", small_system, "--enroll", known, f"{known}@2-9", "--report", page)
    assert "the same audio" in page.read_text()
    assert "95% interval" not in page.read_text()
    assert ".html" in refused(*command, known, status=2)
