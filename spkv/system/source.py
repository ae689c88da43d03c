"""Rows of features, statistics or models, read a chunk at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from spkv.core.arrays import Array, Float32, Ints, Text, consecutive_runs, offsets_of
from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import Stats, collect_stats
from spkv.core.items import Items
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.parallel.chunks import chunk_slices

INPUTS = ("features", "stats")
# For a side that is enrolled: if it is models already, they are used as they are.
TEST_KINDS = (*INPUTS, "models")
# Chunks are measured in frames. A row of statistics or a supervector is about as much work as this many.
FRAMES_PER_ROW = 800
CHUNK_FRAMES = (25_000, 160_000)
# Rows gain from long matrix products. Frames do not, so their chunks stay smaller.
FEATURE_CHUNK_FRAMES = (25_000, 80_000)


class Source:
    """Items with their arrays, which lie in an archive or in memory."""

    def __init__(self, kind: str, items: Items, arrays: Archive | Mapping[str, Array]) -> None:
        self.kind, self.items, self._arrays = kind, items, arrays
        self._offsets = offsets_of(items.frames)
        self._chunk_frames = FEATURE_CHUNK_FRAMES if kind == "features" else CHUNK_FRAMES

    @classmethod
    def of(cls, archive: Archive) -> "Source":
        return cls(archive.kind, archive.items, archive)

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def array(self, name: str, rows: Ints) -> Array:
        """These rows of an array that has one for each item. The result may be shared: do not change it."""
        if name not in self:
            raise SpkvError(f"{self.items.source} is a '{self.kind}' archive without the array '{name}'.")
        runs = consecutive_runs(rows)
        first = self._read(name, runs[0])
        if len(runs) == 1:
            return first
        result = np.empty((len(rows), *first.shape[1:]), first.dtype)
        for run, at in zip(runs, offsets_of(np.array([run.stop - run.start for run in runs])), strict=False):
            result[at : at + run.stop - run.start] = self._read(name, run) if at else first
        return result

    def utterances(self, rows: Ints) -> list[Float32]:
        """The frames (T, F) of each row."""
        return [
            frames
            for run in consecutive_runs(rows)
            for frames in np.split(self._frames(run), np.cumsum(self.items.frames[run])[:-1])
        ]

    def frames(self, rows: Ints) -> Float32:
        """The frames of these rows, end to end."""
        blocks = [self._frames(run) for run in consecutive_runs(rows)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def stats(self, ubm: Gmm, rows: Ints) -> Stats:
        if self.kind == "stats":
            return Stats(self.array("counts", rows), self.array("first", rows))
        return collect_stats(ubm, self.utterances(rows))

    def require_frames(self, purpose: str) -> None:
        if self.kind != "features":
            raise SpkvError(
                f"{self.items.source} holds {self.kind}, but {purpose} needs frames: give it features."
            )

    def costs(self) -> Ints:
        """The work and memory that each row takes, in frames."""
        if self.kind == "features":
            return self.items.frames + FRAMES_PER_ROW
        return np.full(len(self.items), FRAMES_PER_ROW // 8 if self.kind == "vectors" else FRAMES_PER_ROW)

    def chunks(self, rows: Ints, weight: float = 1) -> list[Ints]:
        return [rows[part] for part in chunk_slices(self.costs()[rows] * weight, *self._chunk_frames)]

    def group_chunks(self, groups: Sequence[Ints]) -> list[slice]:
        """Chunks that keep each group of rows, such as a speaker's sessions, together."""
        costs = self.costs()
        return chunk_slices(np.array([costs[rows].sum() for rows in groups]), *self._chunk_frames)

    def _frames(self, run: slice) -> Float32:
        self.require_frames("this command")
        return self._read("features", slice(self._offsets[run.start], self._offsets[run.stop]))

    def _read(self, name: str, rows: slice) -> Array:
        arrays = self._arrays
        return arrays.read(name, rows) if isinstance(arrays, Archive) else arrays[name][rows]


class Enrolled(Source):
    """Models that are groups of rows in `sessions`, for a scorer that combines the sessions itself."""

    def __init__(self, sessions: Source, ids: Text, groups: Sequence[Ints]) -> None:
        super().__init__(sessions.kind, sessions.items.pooled(ids, groups), {})
        self.sessions, self.groups = sessions, groups
