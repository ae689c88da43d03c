import json
import shutil

import numpy as np
import pytest
import soundfile

from recipes.demo.local.synthesize import write_set
from spkv.core.evaluation.costs import OperatingPoint
from spkv.errors import SpkvError
from spkv.io.files.text import write_lines
from spkv.stages.packed.verifier import Verifier
from spkv.stages.results.score_files import read_system
from tests.support.commands import refused, spkv

MODEL, TEST = "eval01m", "eval03m-2"


class Lab:
    """A tiny synthetic experiment. Words that end in .h5 are paths in its folder."""

    def __init__(self, folder):
        self.folder, self.key = folder, folder / "key"
        background, evaluation = write_set(folder / "world", 16, 2, 3), write_set(folder / "eval", 8, 4, 3)
        for name, speakers in (("world", background), ("eval", evaluation)):
            handsets = (f"{u} {'ab'[i // 2 % 2]}" for i, names in enumerate(speakers.values()) for u in names)
            write_lines(folder / name / "utt2handset", handsets)
            self.run(f"extract-feats {name}/ {name}.h5")
            self.run(f"extract-feats --cepstra 8 --normalization mean {name}/ {name}2.h5")
        write_lines(
            folder / "enroll", (f"{speaker} {names[0]} {names[1]}" for speaker, names in evaluation.items())
        )
        pairs = [(model, test) for model in evaluation for names in evaluation.values() for test in names[2:]]
        write_lines(self.key, (f"{m} {t} {int(t.startswith(m))}" for m, t in pairs))
        self.run(
            "train-ubm --components 8 --iterations 1 world.h5 ubm.h5",
            "map-adapt --relevance 8 --iterations 2 --enroll enroll/ ubm.h5 eval.h5 map.h5",
            "map-adapt --relevance 8 ubm.h5 world.h5 map_t.h5",
            "kl-mc --samples 500 ubm.h5 map.h5 kl.h5",
            "kl-mc --samples 500 ubm.h5 map_t.h5 kl_t.h5",
            "score-llr --top 3 --z-cohort world.h5 --t-cohort map_t.h5 ubm.h5 map.h5 eval.h5 key/ llr.h5",
            "normalize --method zt llr.h5 llr_zt.h5",
            "train-ubm --components 8 --iterations 1 world2.h5 ubm2.h5",
            "acc-stats --beam 3 ubm2.h5 world2.h5 world_stats.h5",
            "acc-stats --beam 3 ubm2.h5 eval2.h5 stats.h5",
            "train-jfa --eigenvoices 4 --eigenchannels 2 --iterations 2 ubm2.h5 world_stats.h5 jfa.h5",
            "map-adapt --enroll enroll/ jfa.h5 stats.h5 models.h5",
            "map-adapt jfa.h5 world_stats.h5 t.h5",
            "score-ls --z-cohort world_stats.h5 --t-cohort t.h5 jfa.h5 models.h5 stats.h5 key/ ls.h5",
            "train-ivector --rank 4 --iterations 2 ubm2.h5 world_stats.h5 extractor.h5",
            "extract-ivectors extractor.h5 world_stats.h5 world_vectors.h5",
            "extract-ivectors extractor.h5 stats.h5 vectors.h5",
            "train-calibration --durations key/ llr_zt.h5 ls.h5 fusion.h5",
            "apply-calibration fusion.h5 llr_zt.h5 ls.h5 fused.h5",
            "pack fusion.h5 system.h5",
        )

    def words(self, command):
        return [self.folder / word if word.endswith((".h5", "/")) else word for word in command.split()]

    def run(self, *commands):
        return [spkv(*self.words(command)) for command in commands][-1]

    def wav(self, utterance):
        return self.folder / "eval" / "wav" / f"{utterance}.wav"

    def enrolment(self, model=MODEL):
        return [self.wav(f"{model}-{session}") for session in (0, 1)]

    def batch(self, system, model=MODEL, test=TEST):
        trials, scored = read_system(system, self.folder / f"{system}.h5")
        return next(score for row, score in enumerate(scored.scores) if trials.name(row) == f"{model} {test}")

    def verifier(self, archive):
        self.run(f"pack {archive}.h5 {archive}_packed.h5")
        return Verifier(self.folder / f"{archive}_packed.h5")

    def command(self, *options):
        enrolment = [each for path in self.enrolment() for each in ("--enroll", path)]
        return ("verify", self.folder / "system.h5", *enrolment, *options)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


def close(value):
    return pytest.approx(value, abs=1e-4, rel=1e-4)


SYSTEMS = {
    **{f"llr_{m}": [f"normalize --method {m} llr.h5"] for m in ("z", "t", "hz", "ht", "s")},
    "llr_d": ["normalize --method d --kl kl.h5 llr.h5"],
    "llr_dt": ["normalize --method dt --kl kl_t.h5 --kl kl.h5 llr.h5"],
    "ls_as": ["normalize --method as --top 4 ls.h5"],
    "ls_pooled": ["pool-scores ls.h5"],
    "ss": ["score-ss --length-norm jfa.h5 models.h5 stats.h5 key/"],
    "kernel": ["score-kernel --kernel gaussian jfa.h5 models.h5 stats.h5 key/"],
    **{
        f"svm_{kernel}": [
            f"train-svm --kernel {kernel} jfa.h5 models.h5 world_stats.h5 svms.h5",
            f"train-svm --kernel {kernel} jfa.h5 t.h5 world_stats.h5 svms_t.h5",
            "score-svm --z-cohort world_stats.h5 --t-cohort svms_t.h5 jfa.h5 svms.h5 stats.h5 key/ raw.h5",
            "normalize --method zt raw.h5",
        ]
        for kernel in ("kl", "gaussian")
    },
    "fixed_fusion": ["fuse-scores --weight 1 --weight 3 llr_zt.h5 ls.h5"],
    "cosine": ["score-cosine --enroll enroll/ vectors.h5 vectors.h5 key/"],
    "plda_s": [
        "train-plda world_vectors.h5 plda.h5",
        "score-plda --enroll enroll/ --z-cohort world_vectors.h5 --t-cohort world_vectors.h5 "
        "plda.h5 vectors.h5 vectors.h5 key/ raw.h5",
        "normalize --method s raw.h5",
    ],
    "ss_of_models": [
        "map-adapt --per-utterance jfa.h5 stats.h5 tests.h5",
        "score-ss --approximate --z-cohort t.h5 jfa.h5 models.h5 tests.h5 key/ raw.h5",
        "normalize --method z raw.h5",
    ],
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_verify_gives_the_batch_score(lab, name):
    lab.run(*SYSTEMS[name][:-1], f"{SYSTEMS[name][-1]} {name}.h5")
    labels = {"gender": "Male", "handset": "a", "test_handset": "b"}
    verdict = lab.verifier(name).verify(lab.enrolment(), lab.wav(TEST), labels=labels, model_id=MODEL)
    assert verdict.scores == {name: close(lab.batch(name))}
    assert (verdict.llr, verdict.decision) == (None, None)
    assert "no calibration" in verdict.notes[0]


def test_a_fusion_of_two_front_ends_needs_no_other_file(lab, tmp_path):
    verifier = Verifier(shutil.copy(lab.folder / "system.h5", tmp_path))
    for model, test in ((MODEL, TEST), ("eval00f", "eval00f-3"), (MODEL, "eval02f-2")):
        verdict = verifier.verify(lab.enrolment(model), lab.wav(test), labels={"gender": model[-1]})
        assert verdict.scores == {name: close(lab.batch(name, model, test)) for name in ("llr_zt", "ls")}
        assert verdict.unbounded_llr == close(lab.batch("fused", model, test))
        assert verdict.llr == np.clip(verdict.unbounded_llr, -np.log(17), np.log(113))
        assert verdict.decision == ("accept" if verdict.llr >= np.log(9.9) else "reject")
    applied = lab.verifier("fused").verify(lab.enrolment(model), lab.wav(test), labels={"gender": "m"})
    assert applied == verdict


def test_the_command(lab):
    printed = spkv(*lab.command(lab.wav(TEST)))
    verdict = json.loads(spkv(*lab.command("--json", "--label", "gender=m", lab.wav(TEST))).stdout)
    assert printed.stderr == ""
    assert f"{verdict['scores']['llr_zt']:.4f} (llr_zt)" in printed.stdout
    assert "gender=m, going by the voice" in printed.stdout
    assert f"LLR       {verdict['llr']:.2f}" in printed.stdout
    assert f"{verdict['decision']} (threshold 2.29 at P_target 0.01" in printed.stdout


def test_limits_of_the_calibration_are_stated(lab, tmp_path):
    samples, rate = soundfile.read(lab.wav(f"{MODEL}-0"))
    soundfile.write(tmp_path / "long.wav", np.tile(samples, 3), rate)
    verdict = Verifier(lab.folder / "system.h5").verify(
        lab.enrolment(), tmp_path / "long.wav", point=OperatingPoint(1e-4)
    )
    assert verdict.unbounded_llr > verdict.llr == np.log(113)
    assert verdict.decision == "reject"
    notes = " ".join(verdict.notes)
    assert all(
        words in notes for words in ("The test has", "112 non-target", "every trial gets this decision")
    )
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
    verifier = lab.verifier("by_gender")
    for model in ("eval00f", MODEL):
        verdict = verifier.verify(lab.enrolment(model), lab.wav(TEST), labels={"gender": model[-1]})
        assert verdict.scores["by_gender"] == close(lab.batch("by_gender", model))
    with pytest.raises(SpkvError, match="Give --label gender=f or gender=m"):
        verifier.verify(lab.enrolment(), lab.wav(TEST))


@pytest.mark.parametrize("role", ["background", "cohort"])
def test_no_ratio_unless_the_speakers_were_held_out(lab, role):
    ubm, cohort = ("eval", "world") if role == "background" else ("world", "eval")
    lab.run(
        f"train-ubm --components 4 --iterations 1 {ubm}.h5 seen_ubm.h5",
        "map-adapt --enroll enroll/ seen_ubm.h5 eval.h5 seen_models.h5",
        f"score-llr --z-cohort {cohort}.h5 seen_ubm.h5 seen_models.h5 eval.h5 key/ seen.h5",
        "normalize --method z seen.h5 seen_z.h5",
        "train-calibration key/ seen_z.h5 seen_calibration.h5",
    )
    verdict = lab.verifier("seen_calibration").verify(lab.enrolment(), lab.wav(TEST))
    assert (verdict.llr, verdict.unbounded_llr, verdict.decision) == (None, None, None)
    assert "not on held-out speakers: 8 of them" in verdict.notes[-1]


def test_pack_finds_its_parts_or_names_them(lab, tmp_path):
    moved, output = shutil.copy(lab.folder / "fusion.h5", tmp_path), tmp_path / "system.h5"
    assert "jfa.h5 (made by train-jfa)" in refused("pack", moved, output)
    assert not output.exists()
    spkv("pack", "--search", lab.folder, moved, output)
    assert "up to date" in spkv("pack", moved, output).stderr
    assert "both an input" in refused(*lab.words("pack fusion.h5 jfa.h5"))
    lab.run("export ls.h5 ls.txt/", "train-calibration key/ ls.txt/ of_text.h5")
    assert "scores in text" in refused(*lab.words("pack of_text.h5 out.h5"))
