"""A dask scheduler inside this process, which only this command's own jobs can reach."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, Scheduler, Security, SpecCluster

from spkv.parallel.batch import Batch
from spkv.parallel.fleet import SECONDS_BETWEEN_CHECKS, Fleet, WorkerEvents
from spkv.parallel.settings import ClusterSettings
from spkv.parallel.worker import CERTIFICATE, DASK_SETTINGS, KEY, NO_DASHBOARD

# A chunk that was on this many workers when they died is taken to be the cause.
MOST_DEATHS = 3


@dataclass(frozen=True)
class Session:
    settings: ClusterSettings
    client: Client
    fleet: Fleet

    def collect(self, future: "Future[Any]") -> Any:
        # Not future.result(): a result that is lost on its way needs a new job, which only `tend` submits.
        gathering = self.client.gather(future, asynchronous=True)
        gathered = asyncio.run_coroutine_threadsafe(gathering, self.client.loop.asyncio_loop)  # type: ignore[union-attr]
        self.fleet.tend()
        while not wait([gathered], SECONDS_BETWEEN_CHECKS).done:
            self.fleet.tend()
        try:
            return gathered.result()
        except KilledWorker as error:
            raise self.settings.error(
                f"{MOST_DEATHS} workers died on the same chunk, most likely for memory. Raise 'memory' or "
                f"'walltime', or lower 'cores', and rerun to resume. The last news: {self.fleet.last_words}"
            ) from error


@contextmanager
def open_session(settings: ClusterSettings, folder: Path) -> Iterator[Session]:
    security: Any = Security.temporary()
    (folder / KEY).write_text(security.tls_worker_key)
    (folder / CERTIFICATE).write_text(security.tls_worker_cert)
    worker_events = WorkerEvents()
    place = {"interface": settings.interface} if settings.interface else {"host": socket.gethostname()}
    options = {"protocol": "tls", "port": 0, "security": security, "plugins": [worker_events]}
    own_settings = {
        "distributed.scheduler.allowed-failures": MOST_DEATHS - 1,
        "temporary-directory": str(folder),
    }
    with dask.config.set(DASK_SETTINGS | own_settings), ExitStack() as stack:
        try:
            cluster = SpecCluster(
                scheduler={"cls": Scheduler, "options": options | place | NO_DASHBOARD},
                security=security,
                silence_logs=logging.CRITICAL,
            )
        except RuntimeError as error:
            raise settings.error(f"cannot listen for workers, so check 'interface'. {error}") from error
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False, direct_to_workers=True))
        batch = Batch(settings, cluster.scheduler_address, folder)
        fleet = stack.enter_context(closing(Fleet(settings, batch, worker_events, folder)))
        yield Session(settings, client, fleet)
