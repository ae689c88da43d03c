"""Running the subspace EM over a source, for any choice of items."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from spkv.core.arrays import Float32, Ints
from spkv.core.factors.subspace import FactorMoments, Subspace, maximization, random_matrix
from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import Stats, join_stats
from spkv.errors import SpkvError
from spkv.io.archive import Archive, is_intact
from spkv.io.archive.record import Record
from spkv.io.archive.writer import write_archive
from spkv.parallel.chunks import bundled, chunk_slices
from spkv.parallel.runner import Runner
from spkv.system.source import Source
from spkv.system.training.checkpoint import State, iterate

# Each chunk returns accumulators several times the size of the matrix, so it must hold many items.
CHUNK_ITEMS = (512, 640)
# Receiving more than this in one process would cost a cluster more than the extra workers save.
MOST_ACCUMULATORS = 64
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SubspaceTrainer:
    """`folder` is the build's workspace, which keeps the checkpoints. Without one, all is in memory."""

    ubm: Gmm
    runner: Runner
    folder: Path | None
    iterations: int
    seed: int

    def statistics(self, source: Source, rows: Ints) -> tuple[Source, Ints]:
        """The statistics of `rows` and their rows there. Features are aligned once, not in every pass."""
        if source.kind == "stats":
            return source, rows
        items, places = source.items.take(rows), np.arange(len(rows))
        task, chunks = partial(source.stats, self.ubm), source.chunks(rows)
        if self.folder is None:
            joined = join_stats(list(self.runner.map(task, chunks, "statistics")))
            return Source("stats", items, vars(joined)), places
        path = self.folder / "stats.h5"
        if not is_intact(path):
            with write_archive(path, Record("stats"), self.folder) as writer:
                for stats in self.runner.map(task, chunks, "statistics"):
                    writer.append("counts", stats.counts)
                    writer.append("first", stats.first)
        return Source("stats", items, Archive(path)), places

    def train(self, name: str, rank: int, load: Callable[[Any], Stats], chunks: Sequence[Any]) -> Float32:
        """A matrix (C*F, rank) for the items that `load` gives for each chunk."""
        components, rows = len(self.ubm.weights), self.ubm.means.size
        if rank > rows:
            raise SpkvError(
                f"{rank} {name} are more than the {rows} values of a supervector. Lower the rank."
            )
        if rank == 0:
            return np.zeros((rows, 0), np.float32)

        def start() -> State:
            return {"matrix": random_matrix(rows, rank, np.random.default_rng([self.seed, *name.encode()]))}

        def step(state: State, iteration: int) -> State:
            task = partial(_expectation, Subspace(state["matrix"], components), load)
            results = self.runner.map(
                task, bundled(chunks, MOST_ACCUMULATORS), f"{name}, iteration {iteration}"
            )
            moments = _summed(results)
            log.info(
                "%s, iteration %d: objective %.4f an item", name, iteration, moments.objective / moments.items
            )
            return {"matrix": maximization(moments)}

        return iterate(self.folder and self.folder / f"{name}.h5", self.iterations, start, step)["matrix"]


def item_chunks(sizes: Ints) -> list[slice]:
    """Chunks for the E-step, of groups that give `sizes` items each."""
    return chunk_slices(sizes, *CHUNK_ITEMS)


def _expectation(subspace: Subspace, load: Callable[[Any], Stats], chunks: Sequence[Any]) -> FactorMoments:
    return _summed(subspace.expectation(load(chunk)) for chunk in chunks)


def _summed(parts: Iterator[FactorMoments]) -> FactorMoments:
    total = next(parts)
    for part in parts:
        total += part
        del part  # hundreds of megabytes, before the next is computed
    return total
