"""The one way that work is spread: a task is mapped over chunks, and the results come back in order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

from spkv.parallel.progress import with_progress

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

# Beyond this, threads mostly wait for HDF5 and add memory; --jobs can still ask for more.
MOST_DEFAULT_JOBS = 8
CORE_COUNT_VARIABLES = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC", "OMP_NUM_THREADS")


class Runner(Protocol):
    def map(self, task: Callable[[Chunk], Result], chunks: Sequence[Chunk], title: str) -> Iterator[Result]:
        """`task(chunk)` for each chunk, in order. The task carries the model, and must be picklable."""


class LocalRunner:
    """Workers are threads: the kernels release the GIL, and a model is shared without a copy."""

    def __init__(self, pool: ThreadPoolExecutor, jobs: int) -> None:
        self._pool = pool
        self._jobs = jobs

    def map(self, task: Callable[[Chunk], Result], chunks: Sequence[Chunk], title: str) -> Iterator[Result]:
        results = map(task, chunks) if self._jobs == 1 else self._in_order(task, chunks)
        return with_progress(results, len(chunks), title)

    def _in_order(self, task: Callable[[Chunk], Result], chunks: Sequence[Chunk]) -> Iterator[Result]:
        # Few chunks are in flight, so finished results cannot pile up behind a slow reader.
        pending: deque[Future[Result]] = deque()
        for chunk in chunks:
            pending.append(self._pool.submit(task, chunk))
            if len(pending) > self._jobs + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def granted_cores() -> int:
    """The cores that this process may use, by its affinity and by what a scheduler or the user has set."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    granted = [int(value) for name in CORE_COUNT_VARIABLES if (value := os.getenv(name, "")).isdigit()]
    return max(1, min([usable, *granted]))


@contextmanager
def local_runner(jobs: int | None) -> Iterator[Runner]:
    jobs = jobs or min(granted_cores(), MOST_DEFAULT_JOBS)
    pool = ThreadPoolExecutor(jobs)
    if os.getenv("OPENBLAS_NUM_THREADS") != "1":
        import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which can be limited only once loaded)
    with threadpool_limits(1):  # a threaded BLAS would round differently for each thread count
        try:
            yield LocalRunner(pool, jobs)
        finally:
            pool.shutdown(cancel_futures=True)
