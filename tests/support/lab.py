"""A tiny experiment with every kind of scorer, for the tests of packed systems."""

import pytest

from recipes.demo.local.synthesize import write_set
from spkv import load
from spkv.io.files.text import write_lines
from spkv.stages.results.score_files import read_system
from tests.support.commands import spkv

MODEL, TEST = "eval01m", "eval03m-2"


class Lab:
    """A tiny synthetic experiment. Words that end in .h5 are paths in its folder."""

    def __init__(self, folder):
        self.folder, self.key = folder, folder / "key"
        background, evaluation = write_set(folder / "world", 16, 2, 3), write_set(folder / "eval", 8, 4, 3)
        for name, speakers in (("world", background), ("eval", evaluation)):
            handsets = (f"{u} {'ab'[i // 2 % 2]}" for i, names in enumerate(speakers.values()) for u in names)
            write_lines(folder / name / "utt2handset", handsets)
            self.run(f"extract-feats --detector energy {name}/ {name}.h5")
            self.run(f"extract-feats --detector energy --cepstra 8 --normalization mean {name}/ {name}2.h5")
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

    def system(self, archive):
        self.run(f"pack {archive}.h5 {archive}_packed.h5")
        return load(self.folder / f"{archive}_packed.h5")

    def command(self, *options):
        enrolment = [each for path in self.enrolment() for each in ("--enroll", path)]
        return ("verify", self.folder / "system.h5", *enrolment, *options)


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
