"""Every stage beside its fastest peer, at one and two threads. It prints the tables of docs/performance.md.

It installs Kaldi (with micromamba or conda) and SIDEKIT under benchmarks/.peers, and needs LibriSpeech in
SPKV_LIBRISPEECH and 15 GB in WORK. Finished rows are kept in rows.json there; delete it to measure again.
"""

import argparse
import json
import sys
from contextlib import chdir
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from corpus import wav_corpus
from kaldi_ivector import ivector_row
from measure import hardware, median
from stage_rows import Row, Stages

FILE_SECONDS = 30
# The rows nearest their targets, which a moment of load on the machine could decide, are medians.
REPEATS = {"mfcc": 5, "front_end": 5, "default_front_end": 5, "statistics": 5, "e_step": 3}


def seconds(value: float) -> str:
    return f"{1000 * value:.3g} ms" if value < 0.1 else f"{value:.3g} s"


def ratio(row: dict[str, Any] | None, kind: str) -> str:
    return f"{row['theirs'][kind] / row['ours'][kind]:.1f}×" if row else "not run"


def median_row(runs: list[Row]) -> Row:
    return replace(
        runs[0], **{side: median([getattr(run, side) for run in runs]) for side in ("theirs", "ours")}
    )


def stage_table(rows: dict[str, Any]) -> None:
    print(
        "| Stage | Peer | Peer | spkv | Ratio | Two threads, CPU | Two threads, wall | Target | Same result |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    for by_threads in (each for each in rows.values() if "1" in each):
        one, two = by_threads["1"], by_threads.get("2")
        ratios = [ratio(one, "cpu"), ratio(two, "cpu"), ratio(two, "wall")]
        times = [seconds(one[side]["cpu"]) for side in ("theirs", "ours")]
        cells = [one["stage"], one["peer"], *times, *ratios, f"{one['target']}×"]
        print(f"| {' | '.join(cells)} | {one['agreement']} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=20)
    parser.add_argument("--threads", type=int, action="append", help="only this thread count")
    parser.add_argument("work", type=Path)
    parser.add_argument("rows", nargs="*", help="only these: the methods of stage_rows.Stages, or `whole`")
    arguments = parser.parse_args()
    work = arguments.work.absolute()
    data, folder = wav_corpus(work, arguments.hours, FILE_SECONDS), work / f"stages_{arguments.hours:g}h"
    folder.mkdir(exist_ok=True)
    saved = folder / "rows.json"
    rows = json.loads(saved.read_text()) if saved.exists() else {}
    with chdir(folder):
        for threads in arguments.threads or (1, 2):
            runs = {run.__name__: run for run in Stages(data, threads).rows()}
            for name, run in (runs | {"whole": partial(ivector_row, work / "whole", threads)}).items():
                if (not arguments.rows or name in arguments.rows) and str(threads) not in rows.setdefault(
                    name, {}
                ):
                    row = median_row([run() for _ in range(REPEATS.get(name, 1))])
                    rows[name][str(threads)] = asdict(row)
                    saved.write_text(json.dumps(rows, indent=1))
                    print(
                        f"{row.stage}, {threads} threads: {row.theirs.cpu / row.ours.cpu:.1f}×",
                        file=sys.stderr,
                    )
    print(f"{hardware()}, {arguments.hours:g} h of audio\n")
    stage_table(rows)


if __name__ == "__main__":
    main()
