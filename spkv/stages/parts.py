"""Writing an archive in parts: one atomic part for each fixed chunk, joined in order.

Parts that a killed run left behind are reused, so a stage resumes from its last finished chunk.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from spkv.core.arrays import Array, offsets_of
from spkv.errors import SpkvError, listing
from spkv.io.archive import Archive, ArchiveWriter, Record, write_archive
from spkv.stages.build import Build
from spkv.stages.options import PerItemOptions

Chunk = TypeVar("Chunk")
log = logging.getLogger(__name__)

# A part lists under this name the items that it had to leave out, each as "id: cause".
SKIPPED = "skipped"
COPY_BYTES = 1 << 23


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
    record = build.record(kind, fingerprints)
    with build.workspace() as folder, options.runner() as runner:
        work = [(folder / f"part{index}.h5", chunk) for index, chunk in enumerate(chunks)]
        paths = runner.map(partial(_write_part, task), work, record.stage)
        with write_archive(build.output, record, folder) as writer:
            writer.put(fixed or {})
            _join(writer, map(Archive, paths), record)
    log.info("wrote %s", build.output)


def _write_part(task: Callable[[Any], Mapping[str, Array]], work: tuple[Path, Any]) -> Path:
    path, chunk = work
    if not path.exists():
        arrays = task(chunk)
        with write_archive(path, Record("part")) as writer:
            writer.put(arrays)
    return path


def _join(writer: ArchiveWriter, parts: Iterable[Archive], record: Record) -> None:
    # Text is stored at a fixed width, which is known only at the end.
    gathered: dict[str, list[Array]] = defaultdict(list)
    for part in parts:
        for name in part.names():
            first_row = part.read(name, slice(1))
            if first_row.dtype.kind == "U" or name == "frames":
                gathered[name].append(part.read(name))
                continue
            step = max(1, COPY_BYTES // max(first_row.nbytes, 1))
            for start in range(0, max(part.shape(name)[0], 1), step):
                writer.append(name, part.read(name, slice(start, start + step)))
        part.close()
    arrays = {name: np.concatenate(pieces) for name, pieces in gathered.items()}
    if skipped := arrays.get(SKIPPED, np.empty(0)).tolist():
        _report_skipped(skipped, record, nothing_left=len(arrays["ids"]) == 0)
    if record.kind == "features":
        arrays["offsets"] = offsets_of(arrays["frames"])
    writer.put(arrays)


def _report_skipped(skipped: list[str], record: Record, nothing_left: bool) -> None:
    if nothing_left or not record.options.get("skip_bad"):
        advice = "" if nothing_left else " (--skip-bad goes on without them)"
        raise SpkvError(listing(f"{len(skipped)} of the utterances cannot be used{advice}", skipped, 1000))
    log.warning(listing(f"skipped {len(skipped)} of the utterances", skipped))
