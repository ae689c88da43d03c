"""What a batch job runs: one dask worker, with a thread for each of the job's cores."""

import argparse
import asyncio
import os
import pickle
import socket
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from spkv.parallel.process import tune_process

KEY, CERTIFICATE = "key.pem", "certificate.pem"
# dask always binds a port for its status pages. This one is on loopback, and DASK_SETTINGS leaves it no page.
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
DASK_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.worker.use-file-locking": False,
    "distributed.admin.large-graph-warning-threshold": "1TB",
}
POLL_SECONDS = 0.2
_loading = threading.Lock()


def run_chunk(task_file: str, chunk: bytes) -> Any:
    with _loading:
        task = _task_in(task_file)
    return task(pickle.loads(chunk))


@lru_cache(maxsize=1)
def _task_in(task_file: str) -> Any:
    """A worker reads each pass's model once. The folder is private to the user who started the command."""
    with open(task_file, "rb") as file:
        return pickle.load(file)


async def _serve(arguments: argparse.Namespace) -> None:
    import dask
    from distributed import Security, Status, Worker
    from distributed.utils import get_ip

    dask.config.set({**DASK_SETTINGS, "temporary-directory": str(arguments.folder)})
    key, certificate = str(arguments.folder / KEY), str(arguments.folder / CERTIFICATE)
    async with Worker(
        arguments.scheduler,
        name=arguments.name,
        nthreads=arguments.nthreads,
        interface=arguments.interface,
        # Only the address that faces the scheduler. Left alone, dask listens on all of them.
        host=None if arguments.interface else get_ip(urlsplit(arguments.scheduler).hostname),
        death_timeout=arguments.death_timeout,
        memory_limit=0,  # the batch scheduler enforces it; dask would pause the worker for ever
        security=Security(True, tls_ca_file=certificate, tls_worker_cert=certificate, tls_worker_key=key),
        **NO_DASHBOARD,  # type: ignore[arg-type]
    ) as worker:
        while worker.status not in (Status.closing, Status.closed, Status.failed):
            await asyncio.sleep(POLL_SECONDS)
        os._exit(0)  # without waiting for chunks whose results nobody will collect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--nthreads", type=int, required=True)
    for flag in ("--name", "--interface", "--death-timeout", "--memory-limit", "--local-directory"):
        parser.add_argument(flag)
    tune_process()
    # numba's cache has no lock, so nodes with different processors must not share one.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(Path.home() / ".cache/spkv/numba" / socket.gethostname()))
    asyncio.run(_serve(parser.parse_args()))


if __name__ == "__main__":
    main()
