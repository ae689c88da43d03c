"""The HDF5 container that every stage reads and writes. `docs/formats.md` describes it."""

import hashlib
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spkv import __version__
from spkv.core.arrays import Array
from spkv.core.items import Items
from spkv.errors import ResourceError, SpkvError
from spkv.io.atomic import StrPath, atomic_path
from spkv.io.blank_chunks import NO_BLANK_CHUNKS, blank_chunks, refuse_wiped
from spkv.io.hdf5_output import Hdf5Output

FORMAT_VERSION = 1
CHUNK_BYTES = 1 << 17
BLOCK_VALUES = 1 << 21
FINGERPRINT_NAMES = {"front_end": "front end", "ubm": "UBM", "jfa": "JFA model"}


@dataclass(frozen=True)
class Record:
    """How an archive was made.

    inputs: the digests of the archives that its stage read. lineage: the records of all that went into it.
    """

    kind: str
    stage: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    build_key: str = ""
    spkv_version: str = __version__
    inputs: Sequence[str | None] = ()
    lineage: list[dict[str, Any]] = field(default_factory=list)


def digest_of(*values: Any) -> str:
    """A short hash of arrays and of anything that JSON can hold."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray) and value.dtype.kind != "U":
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        else:
            digest.update(json.dumps(value, sort_keys=True, default=lambda text: text.tolist()).encode())
    return digest.hexdigest()[:32]


def item_arrays(items: Items, group: str = "") -> dict[str, Array]:
    """The datasets that `Archive.read_items` reads back."""
    labels = {f"{group}labels/{name}": values for name, values in items.labels.items()}
    return {f"{group}ids": items.ids, f"{group}frames": items.frames, **labels}


class Archive:
    """A finished archive, open for reading. It can be shared by threads and sent to workers."""

    def __init__(self, path: StrPath, *kinds: str) -> None:
        self.path = Path(path)
        self._location = self.path.absolute()
        self._datasets: dict[str, h5py.Dataset] = {}
        if not is_hdf5(path):
            raise SpkvError(f"{path}: {'not an spkv archive' if self.path.exists() else 'no such file'}.")
        with self._reading():
            self._file = _open_unlocked(path)
            header = dict(self._file.attrs)
            if "format_version" not in header or "kind" not in header:
                raise SpkvError(f"{path}: an HDF5 file, but not an spkv archive.")
            if header["format_version"] > FORMAT_VERSION:
                raise SpkvError(
                    f"{path} has format version {header['format_version']}, but this spkv reads up to "
                    f"version {FORMAT_VERSION}. Upgrade spkv."
                )
            self.format_version = int(header["format_version"])
            self.digest = _text(header["digest"])
            self.record = Record(
                **{name: _text(header[name]) for name in ("kind", "stage", "build_key", "spkv_version")},
                **{name: json.loads(header[name]) for name in ("options", "fingerprints", "inputs")},
                lineage=[json.loads(line) for line in self.read("lineage")],
            )
        self.kind = self.record.kind
        if kinds and self.kind not in kinds:
            hint = " `spkv merge` joins the shards." if self.kind == "shard" else ""
            raise SpkvError(
                f"{path} is a '{self.kind}' archive, but {' or '.join(kinds)} is needed here.{hint}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._location, self.digest)

    def __contains__(self, name: str) -> bool:
        with self._reading():
            return name in self._file

    def close(self) -> None:
        self._file.close()

    def names(self, group: str = "") -> list[str]:
        """Every dataset under `group` (such as "labels/"), relative to it."""
        paths: list[str] = []
        with self._reading():
            if group == "" or group in self._file:
                root = self._file[group or "/"]
                root.visit(paths.append)
            return [p for p in paths if group + p != "lineage" and isinstance(root[p], h5py.Dataset)]

    def shape(self, name: str) -> tuple[int, ...]:
        with self._reading():
            return self._dataset(name).shape

    def read(self, name: str, rows: slice = slice(None)) -> Array:
        with self._reading():
            values = self._dataset(name)[rows]
            refuse_wiped(self._dataset(name), rows, values)
        return np.array([v.decode() for v in values.tolist()], str) if values.dtype.kind == "S" else values

    def blocks(self, name: str) -> Iterator[Array]:
        """A dataset, a few megabytes at a time."""
        rows, *row_shape = self.shape(name)
        step = max(1, BLOCK_VALUES // max(math.prod(row_shape), 1))
        return (self.read(name, slice(start, start + step)) for start in range(0, max(rows, 1), step))

    def read_items(self, group: str = "") -> Items:
        labels = {name: self.read(f"{group}labels/{name}") for name in self.names(f"{group}labels/")}
        return Items(self.read(f"{group}ids"), self.read(f"{group}frames"), labels, str(self.path))

    @cached_property
    def items(self) -> Items:
        return self.read_items()

    def history(self) -> list[dict[str, Any]]:
        """The lineage, ending with this archive."""
        own = {name: value for name, value in asdict(self.record).items() if name != "lineage"}
        return [*self.record.lineage, {"file": self.path.name, "digest": self.digest, **own}]

    def _dataset(self, name: str) -> h5py.Dataset:
        if name not in self._datasets:  # an open dataset keeps its chunk cache
            self._datasets[name] = self._file[name]
        return self._datasets[name]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, RuntimeError) as error:
            if number := getattr(error, "errno", None):  # the filesystem failed, not the file
                raise ResourceError(f"{self.path}: cannot be read: {os.strerror(number)}.") from error
            raise ResourceError(
                f"{self.path} is damaged ({error}). Delete it and rerun the command that made it."
            ) from error


class ArchiveWriter:
    """Adds checksummed datasets to an archive, and hashes their contents as it goes."""

    def __init__(self, output: Hdf5Output) -> None:
        self._output = output
        self._datasets: dict[str, h5py.Dataset] = {}
        self._hashes: dict[str, Any] = {}

    def put(self, arrays: Mapping[str, Array]) -> None:
        """Write whole datasets of one dimension or more. Text has one dimension."""
        for name, values in arrays.items():
            self.append(name, values, growing=False)

    def append(self, name: str, rows: Array, growing: bool = True) -> None:
        """Add rows to a numeric dataset."""
        rows = _fixed_text(rows.tolist()) if rows.dtype.kind == "U" else np.ascontiguousarray(rows)
        if name not in self._hashes:
            self._hashes[name] = hashlib.sha256(f"{rows.dtype}{rows.shape[1:]}".encode())
        with self._output.doing(partial(self._extend, name, rows, growing)):
            self._hashes[name].update(rows.data)

    def finish(self, record: Record) -> None:
        digest = digest_of(record.fingerprints, {name: h.hexdigest() for name, h in self._hashes.items()})
        self.put({"lineage": np.array([json.dumps(entry) for entry in record.lineage], str)})
        with self._output.doing(partial(_write_header, {**vars(record), "digest": digest})):
            pass

    def _extend(self, name: str, rows: Array, growing: bool, file: h5py.File) -> None:
        if name not in self._datasets:
            row_shape = rows.shape[1:]
            chunk_rows = max(1, CHUNK_BYTES // (rows.itemsize * math.prod(row_shape) or 1))
            # A whole chunk is stored even for one row, so the first rows say how large it should be.
            chunks = (min(chunk_rows, max(len(rows), chunk_rows // 32 if growing else 0)), *row_shape)
            self._datasets[name] = file.create_dataset(
                name,
                (0, *row_shape),
                rows.dtype,
                maxshape=(None, *(size or None for size in row_shape)),
                chunks=tuple(max(1, size) for size in chunks),
                fletcher32=True,
            )
            self._datasets[name].attrs[NO_BLANK_CHUNKS] = 1
        dataset = self._datasets[name]
        start = len(dataset)
        dataset.resize(start + len(rows), axis=0)
        dataset[start:] = rows
        # Later rows may fill a chunk that is blank so far, in which case this errs on the side of no check.
        if blank_chunks(rows, start, dataset.chunks[0]):
            dataset.attrs.pop(NO_BLANK_CHUNKS, None)


def _write_header(header: Mapping[str, Any], file: h5py.File) -> None:
    file.attrs["format_version"] = FORMAT_VERSION
    for name, value in header.items():
        if name != "lineage":
            text = _fixed_text([value if isinstance(value, str) else json.dumps(value)])
            file.attrs.create(name, text, shape=(), dtype=text.dtype)


@contextmanager
def write_archive(path: StrPath, record: Record, scratch: Path | None = None) -> Iterator[ArchiveWriter]:
    with atomic_path(path, scratch) as temporary, Hdf5Output(temporary) as output:
        writer = ArchiveWriter(output)
        yield writer
        writer.finish(record)


def is_hdf5(path: StrPath) -> bool:
    if not os.path.isfile(path):  # looking into a pipe would consume it
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x89HDF"


def is_intact(path: StrPath) -> bool:
    """Whether this is an archive whose every checksum holds. It reads the whole file."""
    try:
        archive = Archive(path)
        return all(True for name in archive.names() for _ in archive.blocks(name))
    except SpkvError:
        return False


def shared_fingerprints(*archives: Archive | None) -> dict[str, str]:
    """The fingerprints of archives that must belong together: same front end, same UBM, and so on."""
    owners: dict[str, Archive] = {}
    for archive in (archive for archive in archives if archive is not None):
        for name, value in archive.record.fingerprints.items():
            owner = owners.setdefault(name, archive)
            if (other := owner.record.fingerprints[name]) != value:
                raise SpkvError(
                    f"{owner.path} and {archive.path} do not belong together: they were made with a "
                    f"different {FINGERPRINT_NAMES.get(name, name)} ({other[:12]} and {value[:12]}). "
                    "`spkv info` shows how each was made."
                )
    return {name: owner.record.fingerprints[name] for name, owner in owners.items()}


def _open_unlocked(path: StrPath) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "locking" not in str(error):
            raise
        return h5py.File(path, "r")  # the caller has it open in h5py, and HDF5 wants the same setting


def _reopen(path: Path, digest: str) -> Archive:
    archive = Archive(path)
    if archive.digest != digest:
        raise SpkvError(f"{path} was replaced while this command was reading it. Run the command again.")
    return archive


def _fixed_text(texts: list[str]) -> Array:
    encoded = np.array([text.encode() for text in texts], bytes)
    return encoded.view(h5py.string_dtype("utf-8", encoded.itemsize))


def _text(value: bytes | str) -> Any:
    return value.decode() if isinstance(value, bytes) else value
