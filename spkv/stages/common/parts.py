"""Writing an archive in parts: one atomic part for each fixed chunk, joined in order.

Parts that a killed run left behind are reused, so a stage resumes from its last finished chunk.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from spkv.core.arrays import Array, offsets_of
from spkv.errors import ResourceError, SpkvError, listing
from spkv.io.archive_writer import ArchiveWriter, write_archive
from spkv.io.record import Record
from spkv.io.shards import shard_arrays, shard_record
from spkv.io.snapshot import read_snapshot, write_snapshot
from spkv.stages.common.build import Build
from spkv.stages.common.options import PerItemOptions

Chunk = TypeVar("Chunk")
log = logging.getLogger(__name__)

# A part lists under this name the items that it had to leave out, each as "id: cause".
SKIPPED = "skipped"


@dataclass(frozen=True)
class Part:
    """A thread hands its arrays straight to the join. From a cluster's worker, only the path travels."""

    path: Path
    arrays: Mapping[str, Array] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, (self.path,)

    def read(self) -> Mapping[str, Array]:
        if (arrays := self.arrays or read_snapshot(self.path)) is None:
            raise ResourceError(
                f"{self.path}: a worker wrote this part, but here it is missing or damaged. The output must "
                "be on a filesystem that all nodes share. If it is, run the command again."
            )
        return arrays


def write_in_parts(
    build: Build,
    options: PerItemOptions,
    kind: str,
    fingerprints: Mapping[str, str],
    task: Callable[[Chunk], Mapping[str, Array]],
    chunks: Sequence[Chunk],
    fixed: Mapping[str, Array] | None = None,
) -> None:
    """Write the arrays that `task` gives for each chunk, end to end, beside the `fixed` ones."""
    record, fixed = build.record(kind, fingerprints), fixed or {}
    if shard := build.shard:
        chunks = chunks[shard.share(len(chunks))]
        record, fixed = shard_record(record, shard), shard_arrays(record, shard, fixed)
    with build.workspace() as folder, options.runner(folder) as runner:
        work = [(folder / f"{index}.part", chunk) for index, chunk in enumerate(chunks)]
        if finished := len(list(folder.glob("*.part"))):
            log.info("resuming with %d of %d chunks done", finished, len(work))
        parts = runner.map(partial(_make_part, task), work, "progress")
        with write_archive(build.output, record, folder) as writer:
            writer.put(fixed)
            join(writer, map(Part.read, parts), record)
    log.info("wrote %s", build.output)


def _make_part(task: Callable[[Any], Mapping[str, Array]], work: tuple[Path, Any]) -> Part:
    path, chunk = work
    # What stopped the last run, such as Ctrl-C in a decoder, may also be why it left an item out.
    if (saved := read_snapshot(path)) and not len(saved.get(SKIPPED, ())):
        return Part(path, saved)
    arrays = task(chunk)
    write_snapshot(path, arrays)
    return Part(path, arrays)


def join(writer: ArchiveWriter, parts: Iterable[Mapping[str, Array]], record: Record) -> None:
    # Text is stored at a fixed width, which is known only at the end.
    gathered: dict[str, list[Array]] = defaultdict(list)

    def add(part: Mapping[str, Array]) -> None:
        for name, values in part.items():
            if values.dtype.kind == "U" or name == "frames":
                gathered[name].append(values.copy())  # a view would keep the whole part in memory
            else:
                writer.append(name, values)

    for part in parts:
        add(part)
        del part  # before the next one is computed
    arrays = {name: np.concatenate(pieces) for name, pieces in gathered.items()}
    if skipped := arrays.get(SKIPPED, np.empty(0)).tolist():
        _report_skipped(skipped, record, nothing_left=len(arrays["ids"]) == 0 and record.kind != "shard")
    if record.kind == "features":
        arrays["offsets"] = offsets_of(arrays["frames"])
    writer.put(arrays)


def _report_skipped(skipped: list[str], record: Record, nothing_left: bool) -> None:
    if nothing_left or not record.options.get("skip_bad"):
        advice = "" if nothing_left else " (--skip-bad goes on without them)"
        raise SpkvError(listing(f"{len(skipped)} of the utterances cannot be used{advice}", skipped, 1000))
    log.warning(listing(f"skipped {len(skipped)} of the utterances", skipped))
