"""The least CPU time that a job could take here: its matrix products, its decoding, or its files."""

import io
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import desphere
import numpy as np
import soundfile


class Floor(NamedTuple):
    name: str
    seconds: float


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def gemm(multiply_adds: float) -> Floor:
    return Floor("GEMM", multiply_adds * _seconds_per_multiply_add())


def disk(paths: Iterable[Path]) -> Floor:
    """Copying the files once."""
    with tempfile.NamedTemporaryFile(dir=".") as copy:
        return Floor(
            "disk", sum(cpu_seconds(lambda path=path: shutil.copyfile(path, copy.name)) for path in paths)
        )


def decoder(data: Path) -> Floor:
    """Reading every file of a data directory with soundfile, or desphere for SPHERE."""

    def decode() -> None:
        for line in (data / "wav.scp").read_text().splitlines():
            path = Path(line.split(maxsplit=1)[1])
            shortened = path.suffix == ".sph"
            soundfile.read(
                io.BytesIO(desphere.transcode_bytes(path.read_bytes())) if shortened else path,
                dtype="float32",
            )

    return Floor("decoder", cpu_seconds(decode))


@cache
def _seconds_per_multiply_add() -> float:
    square = np.ones((1500, 1500), np.float32)
    return min(cpu_seconds(lambda: square @ square) for _ in range(5)) / 1500**3
