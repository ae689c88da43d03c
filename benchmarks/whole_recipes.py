"""Whole recipes as a user runs them, on two workers. Their experiments are left in WORK/recipes.

Usage: whole_recipes.py WORK [NAME...]. It needs SPKV_LIBRISPEECH. The NIST recipes, which need their discs,
are left out.
"""

import shutil
import sys
from pathlib import Path

from corpus import librispeech
from measure import SPKV, hardware, measure


def main(folder: Path, only: list[str]) -> None:
    corpus, decoded = ("--corpus", librispeech()), folder / "decoding/data/audio"
    runs = {
        "demo": ("demo",),
        "decoding": ("librispeech", *corpus, "--stop-stage", 0),
        "librispeech": ("librispeech", *corpus),
        "best": ("librispeech/best", *corpus),
        "papers": ("librispeech/papers", *corpus),
        "ablation": ("librispeech/ablation", *corpus),
        "custom_small": ("custom", "--corpus", librispeech() / "dev-clean"),
        "custom": ("custom", *corpus),
    }
    print(f"{hardware()}\n\n| Recipe | Commands | CPU s | Wall s | Peak MiB | Again, wall s |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in only or runs:
        shutil.rmtree(exp := folder / name, ignore_errors=True)
        if runs[name][0].startswith("librispeech") and decoded.exists():
            shutil.copytree(decoded, exp / "data/audio")
        first, again = (measure(*SPKV, "recipe", *runs[name], "--exp", exp, threads=2) for _ in range(2))
        lines = [line for log in exp.glob("log/stage*.log") for line in log.read_text().splitlines()]
        commands = sum(" spkv " in f" {line}" for line in lines if not line.startswith("#"))
        cells = f"{first.cpu:.0f} | {first.wall:.0f} | {first.memory:.0f} | {again.wall:.0f}"
        print(f"| {name} | {commands} | {cells} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute() / "recipes", sys.argv[2:])
