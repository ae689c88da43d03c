"""An archive that is being written, with a note for each finished part of where its arrays lie.

HDF5 cannot open a file whose writer was killed. With the notes, a rerun takes the arrays from its bytes, so
nothing has to be written twice to be safe.
"""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array, Ints
from spkv.io.archive.snapshot import checksum_of, read_snapshot, write_snapshot
from spkv.io.files.workspace import hold_folder, remove_folder

DRAFT_ARCHIVE = "archive"


@dataclass(frozen=True)
class Draft:
    folder: Path

    def count_parts(self) -> int:
        return len(list(self.folder.glob("*.part")))

    def note(self, number: int, arrays: Mapping[str, Array], extents: Mapping[str, Ints]) -> None:
        """extents: what `ArchiveWriter.append` gave. The arrays that have none are kept in the note."""
        noted = {name: values[:0] if name in extents else values for name, values in arrays.items()}
        for name, ranges in extents.items():
            noted[f"/extents/{name}"] = ranges
            noted[f"/rows/{name}"] = np.array(len(arrays[name]))
            noted[f"/checksum/{name}"] = np.frombuffer(checksum_of([arrays[name]]), np.uint8)
        write_snapshot(self.folder / f"{number}.part", noted)

    def read(self, number: int) -> dict[str, Array] | None:
        """A part's arrays, or None if it is unfinished or damaged."""
        if (noted := read_snapshot(self.folder / f"{number}.part")) is None:
            return None
        arrays = {name: values for name, values in noted.items() if not name.startswith("/")}
        with suppress(FileNotFoundError), open(self.folder / DRAFT_ARCHIVE, "rb") as file:
            for name in (name for name in arrays if f"/extents/{name}" in noted):
                ranges = noted[f"/extents/{name}"].tolist()
                data = b"".join(os.pread(file.fileno(), size, start) for start, size in ranges)
                values = np.frombuffer(data, np.uint8)
                if checksum_of([values]) != noted[f"/checksum/{name}"].tobytes():
                    return None
                shape = (int(noted[f"/rows/{name}"]), *arrays[name].shape[1:])
                arrays[name] = values.view(arrays[name].dtype).reshape(shape)
            return arrays
        return None


@contextmanager
def new_draft(workspace: Path, output: Path) -> Iterator[tuple[Draft, Draft | None]]:
    """A draft of this run's own, and the furthest of any earlier runs. The others are removed."""
    earlier = sorted(map(Draft, workspace.glob("*.draft")), key=Draft.count_parts)
    for outdone in earlier[:-1]:
        remove_folder(outdone.folder)
    draft = Draft(workspace / f"{uuid.uuid4().hex}.draft")
    try:
        with hold_folder(draft.folder, output):
            yield draft, earlier[-1] if earlier else None
    finally:
        if not draft.count_parts():
            remove_folder(draft.folder, even_without_locks=True)
