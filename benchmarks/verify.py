"""Packed systems on real speech: `verify` on two 30 s recordings, and 200 files against 20 people.

Usage: python benchmarks/verify.py SYSTEM...
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from corpus import RATE, librispeech
from measure import hardware, spkv
from threadpoolctl import threadpool_limits

from spkv import load
from spkv.io.audio.reader import read_audio

PEOPLE, TESTS_A_PERSON = 20, 10
ENROLMENT_SECONDS, TEST_SECONDS = 30, 10


def recordings(folder: Path) -> tuple[list[Path], list[Path]]:
    """An enrolment of each person, and all their tests, as WAV files."""
    enrolments, tests = [], []
    for speaker in sorted(librispeech().glob("test-clean/*"))[:PEOPLE]:
        files = sorted(path for path in speaker.glob("*/*") if path.suffix != ".txt")
        speech = np.concatenate([read_audio(path, RATE) for path in files[:30]])
        ends = RATE * (ENROLMENT_SECONDS + TEST_SECONDS * np.arange(TESTS_A_PERSON + 1))
        for number, samples in enumerate(np.split(speech, ends)[:-1]):
            soundfile.write(path := folder / f"{speaker.name}-{number}.wav", samples, RATE, "PCM_16")
            (tests if number else enrolments).append(path)
    return enrolments, tests


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def whole_batch(path: str, enrolments: list[Path], tests: list[Path]) -> None:
    load(path).score(enrolments, tests)


if __name__ == "__main__":
    print(f"{hardware()}. CPU time on one thread, with compiled kernels cached.\n")
    print("| System | MB | Command, s | Peak MiB | Loaded, ms | 200 × 20, s |\n|---|--:|--:|--:|--:|--:|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        enrolments, tests = recordings(Path(scratch))
        for path in sys.argv[1:]:
            system = load(path)
            one_pair = partial(system.verify, *enrolments[:2], labels={"gender": "m"})
            one_pair()
            loaded = cpu_seconds(one_pair, 10)
            batch = cpu_seconds(partial(whole_batch, path, enrolments, tests), 1)
            costs = [
                spkv("verify", path, "--label", "gender=m", "--enroll", *enrolments[:2]) for _ in range(3)
            ]
            print(
                f"| {', '.join(system.names)} | {Path(path).stat().st_size / 1e6:.0f} "
                f"| {np.median([each.cpu for each in costs]):.2f} | {costs[0].memory:.0f} "
                f"| {1000 * loaded:.0f} | {batch:.1f} |"
            )
