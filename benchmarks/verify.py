"""`verify` on two 30 s recordings of real speech, as a command and as a loaded system.

Usage: python benchmarks/verify.py SYSTEM...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from corpus import RATE, librispeech
from measure import hardware, spkv
from threadpoolctl import threadpool_limits

from spkv import load
from spkv.io.audio.reader import read_audio

SECONDS = 30
REPEATS = 10


def recordings(folder: Path) -> list[Path]:
    files = sorted(path for path in librispeech().glob("test-clean/*/*/*") if path.suffix != ".txt")
    speech = np.concatenate([read_audio(path, RATE) for path in files[:20]])
    paths = [folder / "enroll.wav", folder / "test.wav"]
    for path, samples in zip(paths, speech[: 2 * SECONDS * RATE].reshape(2, -1), strict=True):
        soundfile.write(path, samples, RATE, "PCM_16")
    return paths


if __name__ == "__main__":
    print(f"{hardware()}. CPU time on one thread, with compiled kernels cached.")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        enroll, test = recordings(Path(scratch))
        for system in sys.argv[1:]:
            loaded_system = load(system)
            names = ", ".join(loaded_system.verify(enroll, test, labels={"gender": "m"}).scores)
            start = time.process_time()
            for _ in range(REPEATS):
                loaded_system.verify(enroll, test, labels={"gender": "m"})
            loaded = (time.process_time() - start) / REPEATS
            costs = [
                spkv("verify", system, "--label", "gender=m", "--enroll", enroll, test) for _ in range(3)
            ]
            print(
                f"{names}: command {np.median([c.cpu for c in costs]):.2f} s, {costs[0].memory:.0f} MiB; "
                f"loaded {1000 * loaded:.0f} ms, {2 * SECONDS / loaded:.0f}x real time"
            )
