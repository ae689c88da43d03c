"""A gallery's file: a system, its people, and the features that they can be enrolled from again."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array
from spkv.io.archive import Archive
from spkv.io.archive.record import Record
from spkv.io.archive.writer import write_archive
from spkv.io.files.atomic import StrPath
from spkv.io.files.workspace import scratch_folder, temporary_in, write_error
from spkv.io.manifest import Manifest, manifest_arrays

OWNER_ONLY = 0o600


@contextmanager
def sole_writer(path: StrPath) -> Iterator[None]:
    """Wait for any other writer. The system drops the lock of one that is killed."""
    target = Path(path).resolve()
    name = target.with_name(f".{target.name}.lock")
    while True:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            lock = open(name, "a")  # noqa: SIM115
        except OSError as error:
            raise write_error(path, error) from error
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_named(lock.fileno(), name):
                continue  # the writer before us has removed it
            try:
                yield
                return
            finally:
                name.unlink()


def _is_named(descriptor: int, name: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), name.stat())
    return False


def write_gallery(path: StrPath, system: Manifest, groups: Mapping[str, Manifest], record: Record) -> None:
    """Always a new file, so nothing stays of what was removed. Nobody else can read even its draft."""
    with scratch_folder(Path(path).resolve()) as folder:
        draft = temporary_in(folder)
        try:
            draft.touch(OWNER_ONLY)
            with write_archive(path, record, folder, keep_as=draft.name) as writer:
                writer.put(manifest_arrays(system))
                for group, manifest in groups.items():
                    for name, values in _stacked(manifest):
                        writer.put({f"{group}/{name}": values})
        finally:
            draft.unlink(missing_ok=True)


def _stacked(manifest: Manifest) -> Iterator[tuple[str, Array]]:
    """All the arrays of one type lie end to end, since a dataset for each would be slow by the thousand."""
    places, sizes = {}, dict[str, int]()
    for key, values in manifest.arrays.items():
        start = sizes.get(kind := values.dtype.name, 0)
        places[key], sizes[kind] = (kind, start, values.shape), start + values.size
    text = json.dumps({"root": manifest.root, "parts": manifest.parts, "arrays": places})
    yield "manifest", np.frombuffer(text.encode(), np.uint8)
    for kind in sizes:
        yield kind, np.concatenate([manifest.arrays[key].ravel() for key in places if places[key][0] == kind])


def read_group(archive: Archive, group: str) -> Manifest:
    content = json.loads(archive.read(f"{group}/manifest").tobytes())
    stacks = {
        kind: archive.read(f"{group}/{kind}") for kind in {each[0] for each in content["arrays"].values()}
    }
    arrays = {
        key: stacks[kind][start : start + int(np.prod(shape))].reshape(shape)
        for key, (kind, start, shape) in content["arrays"].items()
    }
    return Manifest(content["root"], content["parts"], arrays)
