"""A tiny experiment on synthetic voices, built once by the real commands."""

import runpy

import numpy as np
import soundfile

from tests.support.commands import ROOT, spkv

VOICES = runpy.run_path(str(ROOT / "recipes/demo/local/synthesize.py"))
synthesize = VOICES["synthesize"]


def build_chain(folder):
    """Data directories, `enroll` and `key`; features; `ubm.h5`, `jfa.h5`; statistics; MAP and JFA models."""
    synthesize(folder, speakers=8, seconds=5)
    # The learned detector finds no speech in this synthetic take, so it is made again.
    rng = np.random.default_rng(0)
    voice = VOICES["draw_voice"]("m", np.random.default_rng(list(b"background03m")))
    take = VOICES["record"](VOICES["speak"](voice, 5, rng), rng)
    soundfile.write(folder / "background/wav/background03m-5.wav", take, 8000)
    for name in ("background", "cohort", "eval"):
        spkv("extract-feats", folder / name, folder / f"{name}.h5")
    spkv("train-ubm", "--components", 16, "--iterations", 3, folder / "background.h5", folder / "ubm.h5")
    for name in ("background", "cohort", "eval"):
        spkv("acc-stats", folder / "ubm.h5", folder / f"{name}.h5", folder / f"{name}_stats.h5")
    ranks = ("--eigenvoices", 5, "--eigenchannels", 4)
    spkv("train-jfa", *ranks, folder / "ubm.h5", folder / "background_stats.h5", folder / "jfa.h5")
    for name in ("ubm", "jfa"):
        background, enroll = folder / f"{name}.h5", ("--enroll", folder / "enroll")
        spkv("map-adapt", *enroll, background, folder / "eval_stats.h5", folder / f"{name}_models.h5")
        spkv("map-adapt", background, folder / "cohort_stats.h5", folder / f"{name}_cohort.h5")
    return folder
