import json
import shutil

import numpy as np
import pytest
import soundfile

from spkv import load
from spkv.core.evaluation.costs import OperatingPoint
from spkv.errors import SpkvError
from spkv.stages import verify
from tests.support.archives import scores_by_trial
from tests.support.commands import refused, spkv
from tests.support.lab import MODEL, SYSTEMS, TEST, close


@pytest.mark.parametrize("name", SYSTEMS)
def test_verify_and_score_system_give_the_batch_scores(lab, name):
    lab.run(*SYSTEMS[name][:-1], f"{SYSTEMS[name][-1]} {name}.h5")
    labels = {"gender": "Male", "handset": "a", "test_handset": "b"}
    system = lab.system(name)
    person = system.enroll(lab.enrolment(), name=MODEL, labels=labels)
    verdict = system.verify(person, lab.wav(TEST), labels=labels)
    assert verdict.scores == {name: close(lab.batch(name))}
    assert (verdict.llr, verdict.decision) == (None, None)
    assert "no calibration" in verdict.notes[0]
    lab.run(f"score-system --enroll enroll/ {name}_packed.h5 eval/ key/ whole.h5")
    assert scores_by_trial(lab.folder / "whole.h5") == close(scores_by_trial(lab.folder / f"{name}.h5"))


def test_a_fusion_of_two_front_ends_needs_no_other_file(lab, tmp_path):
    system = load(shutil.copy(lab.folder / "system.h5", tmp_path))
    for model, test in ((MODEL, TEST), ("eval00f", "eval00f-2"), (MODEL, "eval02f-2")):
        verdict = system.verify(lab.enrolment(model), lab.wav(test), labels={"gender": model[-1]})
        assert verdict.scores == {name: close(lab.batch(name, model, test)) for name in ("llr_zt", "ls")}
        assert verdict.unbounded_llr == close(lab.batch("fused", model, test))
        assert verdict.llr == np.clip(verdict.unbounded_llr, -np.log(17), np.log(113))
        assert verdict.decision == ("accept" if verdict.llr >= np.log(9.9) else "reject")
    applied = lab.system("fused").verify(lab.enrolment(model), lab.wav(test), labels={"gender": "m"})
    assert applied == verdict


def test_the_command(lab):
    printed = spkv(*lab.command(lab.wav(TEST)))
    verdict = json.loads(spkv(*lab.command("--json", "--label", "gender=m", lab.wav(TEST))).stdout)
    assert printed.stderr == ""
    assert f"{verdict['scores']['llr_zt']:.4f} (llr_zt)" in printed.stdout
    assert "gender=m, going by the voice" in printed.stdout
    assert f"LLR       {verdict['llr']:.2f}" in printed.stdout
    assert f"{verdict['decision']} (threshold 2.29 at P_target 0.01" in printed.stdout


def test_several_tests_and_time_ranges(lab, tmp_path):
    samples, rate = soundfile.read(lab.wav(TEST))
    soundfile.write(
        tmp_path / "call.wav", np.concatenate([samples[:rate] / 2, samples, samples[:rate]]), rate
    )
    part = f"{tmp_path / 'call.wav'}@0:01-{1 + len(samples) / rate}"
    tests = [str(lab.wav(TEST)), part, str(lab.wav(f"{MODEL}-2"))]
    whole, cut, other = json.loads(spkv(*lab.command("--json", *tests)).stdout)
    assert [each["test"] for each in (whole, cut, other)] == tests
    assert cut["scores"] == close(whole["scores"])
    assert other["scores"] == close(json.loads(spkv(*lab.command("--json", tests[2])).stdout)["scores"])
    assert spkv(*lab.command(*tests)).stdout.count("\ndecision") == 3
    message = refused(*lab.command(tests[0], f"{tests[0]}@2-1", f"{tests[0]}@50-", "absent.wav"))
    assert all(cause in message for cause in ("end after it starts", "outside its", "absent.wav"))
    alone = verify.run(lab.folder / "system.h5", tests[0], verify.Options(enroll=lab.enrolment()))
    assert alone.scores == close(whole["scores"])


def test_pooled_conditions_go_by_duration(lab, tmp_path):
    """Short and long tests have a system each, here with different cohorts."""
    (data := tmp_path / "data").mkdir()
    samples, rate = soundfile.read(lab.wav(TEST))
    soundfile.write(data / "long.wav", np.tile(samples, 4), rate)
    (data / "wav.scp").write_text(f"long {data / 'long.wav'}\n")
    (data / "key").write_text(f"{MODEL} long\n")
    lab.run(
        f"extract-feats --detector energy {data}/ long.h5",
        f"score-llr --z-cohort world.h5 ubm.h5 map.h5 long.h5 {data}/key/ long_raw.h5",
        "normalize --method z long_raw.h5 long_z.h5",
        "pool-scores llr_zt.h5 long_z.h5 by_length.h5",
    )
    tests = [data / "long.wav", lab.wav(TEST)]
    scores = lab.system("by_length").score(
        [lab.enrolment()], tests, labels={"gender": "m", "handset": "a", "test_handset": "b"}
    )
    assert scores[0].tolist() == close([lab.batch("long_z", test="long"), lab.batch("llr_zt")])


def test_limits_of_the_calibration_are_stated(lab):
    tests = [lab.wav(f"eval00f-{session}") for session in (2, 3)]
    verdict = load(lab.folder / "system.h5").verify(lab.enrolment(), tests, point=OperatingPoint(1e-4))
    assert verdict.unbounded_llr < verdict.llr == -np.log(17)
    assert verdict.decision == "reject"
    notes = " ".join(verdict.notes)
    assert all(words in notes for words in ("The test has", "16 target", "every trial gets this decision"))
    assert "The enrolment has" not in notes


def test_unusable_recordings_are_refused(lab, tmp_path):
    samples, rate = soundfile.read(lab.wav(TEST))
    files = {
        "short": samples[: rate // 2],
        "silent": 0 * samples,
        "stereo": np.column_stack([0 * samples, samples]),
    }
    for name, content in files.items():
        soundfile.write(tmp_path / f"{name}.wav", content, rate)
    for name, cause in {
        "short": "too little",
        "silent": "",
        "stereo": "channel",
        "absent": "No such",
    }.items():
        message = refused(*lab.command(tmp_path / f"{name}.wav"))
        assert f"{name}.wav" in message
        assert cause in message
    assert spkv(*lab.command(tmp_path / "stereo.wav:B")).stdout == spkv(*lab.command(lab.wav(TEST))).stdout
    assert "each given once" in refused(*lab.command("--enroll", lab.enrolment()[0], lab.wav(TEST)))
    assert "Did you mean 'gender'" in refused(*lab.command("--label", "gendre=f", lab.wav(TEST)))
    assert "gender=f or gender=m" in refused(*lab.command("--label", "gender=x", lab.wav(TEST)))


def test_a_label_picks_among_dependent_systems(lab):
    for gender in "fm":
        where = f"--where gender={gender}"
        lab.run(
            f"train-ubm {where} --components 4 --iterations 1 world.h5 ubm_{gender}.h5",
            f"map-adapt {where} --enroll enroll/ ubm_{gender}.h5 eval.h5 map_{gender}.h5",
            f"score-llr {where} ubm_{gender}.h5 map_{gender}.h5 eval.h5 key/ llr_{gender}.h5",
        )
    lab.run("pool-scores llr_f.h5 llr_m.h5 by_gender.h5")
    system = lab.system("by_gender")
    for model in ("eval00f", MODEL):
        verdict = system.verify(lab.enrolment(model), lab.wav(TEST), labels={"gender": model[-1]})
        assert verdict.scores["by_gender"] == close(lab.batch("by_gender", model))
    with pytest.raises(SpkvError, match="depends on a label: gender=f or gender=m"):
        system.verify(lab.enrolment(), lab.wav(TEST))
    assert "--label" in refused(
        "verify", lab.folder / "by_gender_packed.h5", "--enroll", lab.wav(TEST), lab.wav(TEST)
    )
    lab.run("score-system --enroll enroll/ by_gender_packed.h5 eval/ key/ whole.h5")
    assert scores_by_trial(lab.folder / "whole.h5") == close(scores_by_trial(lab.folder / "by_gender.h5"))


@pytest.mark.parametrize("role", ["background", "cohort"])
def test_no_ratio_unless_the_speakers_were_held_out(lab, role):
    ubm, cohort = ("eval", "world") if role == "background" else ("world", "eval")
    lab.run(
        f"train-ubm --components 4 --iterations 1 {ubm}.h5 seen_ubm.h5",
        "map-adapt --enroll enroll/ seen_ubm.h5 eval.h5 seen_models.h5",
        f"score-llr --z-cohort {cohort}.h5 seen_ubm.h5 seen_models.h5 eval.h5 key/ seen.h5",
        "normalize --method z seen.h5 seen_z.h5",
        "train-calibration --allow-overlap key/ seen_z.h5 seen_calibration.h5",
    )
    verdict = lab.system("seen_calibration").verify(lab.enrolment(), lab.wav(TEST))
    assert (verdict.llr, verdict.unbounded_llr, verdict.decision) == (None, None, None)
    assert "not on held-out speakers: 8 of them" in verdict.notes[-1]


def test_pack_finds_its_parts_or_names_them(lab, tmp_path):
    moved, output = shutil.copy(lab.folder / "fusion.h5", tmp_path), tmp_path / "system.h5"
    assert "jfa.h5 (made by train-jfa)" in refused("pack", moved, output)
    assert not output.exists()
    spkv("pack", "--search", lab.folder, moved, output)
    assert "up to date" in spkv("pack", moved, output).stderr
    assert "both an input" in refused(*lab.words("pack --force fusion.h5 jfa.h5"))
    lab.run("export ls.h5 ls.txt/", "train-calibration key/ ls.txt/ of_text.h5")
    assert "scores in text" in refused(*lab.words("pack of_text.h5 out.h5"))
