"""What rounding a packed system's cohorts does to its scores, against those of the batch stages.

Usage: cohort_rounding.py EXP MB..., where EXP is a finished `librispeech/best` and each MB a --cohort-size.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import spkv
from spkv.io.files.text import write_lines
from spkv.scripting import read_key, read_scores
from spkv.stages import pack, score_system


def main(exp: Path, sizes: list[float], scratch: Path) -> None:
    key = read_key(exp / "key")
    core = key.columns["condition"].values[key.columns["condition"].codes] == "core"
    trials, system, scores = (scratch / name for name in ("trials", "system.h5", "scores.h5"))
    write_lines(trials, map(key.trials.name, np.flatnonzero(core)))
    exact = read_scores(exp / "scores/best.h5", key, core)
    print(f"The batch EER is {100 * spkv.evaluate(exact, key.is_target[core]).eer:.2f}% on core.\n")
    print("| Bits | File, MB | RMS change | Largest change | EER % |\n|--:|--:|--:|--:|--:|")
    for size in sizes:
        pack.run(exp / "calibration.h5", system, pack.Options(cohort_size=size))
        options = score_system.Options(enroll=exp / "data/enroll", only="best")
        score_system.run(system, exp / "data/eval", trials, scores, options)
        rounded, bits = read_scores(scores, key, core), spkv.load(system).branches[0].t_cohort.side.bits
        changes, eer = np.abs(rounded - exact), spkv.evaluate(rounded, key.is_target[core]).eer
        cells = f"{np.sqrt(np.mean(changes**2)):.1g} | {changes.max():.1g} | {100 * eer:.2f}"
        print(f"| {bits} | {system.stat().st_size / 1e6:.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), [*map(float, sys.argv[2:])], Path(folder))
