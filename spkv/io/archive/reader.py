"""Reading archives. `docs/formats.md` describes them."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spkv.core.arrays import Array
from spkv.core.items import EXTRAS, Items
from spkv.errors import ResourceError, SpkvError
from spkv.io.archive.blank_chunks import refuse_wiped
from spkv.io.archive.record import Record, format_version
from spkv.io.files.atomic import StrPath, is_hdf5

BLOCK_VALUES = 1 << 21
# In these, NaN may mark a score that could not be had.
KINDS_WITH_GAPS = ("scores", "calibration", "shard", "system", "gallery")


class Archive:
    """A finished archive, open for reading. It can be shared by threads and sent to workers."""

    def __init__(self, path: StrPath, *kinds: str) -> None:
        self.path = Path(path)
        self._location = self.path.absolute()
        self._holds_finite_numbers = False
        self._datasets: dict[str, h5py.Dataset] = {}
        if not is_hdf5(path):
            raise SpkvError(f"{path}: {'not an spkv archive' if self.path.exists() else 'no such file'}.")
        with self._reading():
            self._file = _open_unlocked(path)
            header = dict(self._file.attrs)
            if "format_version" not in header or "kind" not in header:
                raise SpkvError(f"{path}: an HDF5 file, but not an spkv archive.")
            if header["format_version"] > (newest := format_version(_text(header["kind"]))):
                raise SpkvError(
                    f"{path} has format version {header['format_version']}, but this spkv reads up to "
                    f"version {newest}. Upgrade spkv."
                )
            self.format_version = int(header["format_version"])
            self.digest = _text(header["digest"])
            self.record = Record(
                **{name: _text(header[name]) for name in ("kind", "stage", "build_key", "spkv_version")},
                **{name: json.loads(header[name]) for name in ("options", "fingerprints", "inputs")},
                lineage=[json.loads(line) for line in self.read("lineage")],
            )
        self.kind = self.record.kind
        self._holds_finite_numbers = self.kind not in KINDS_WITH_GAPS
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
        if (
            self._holds_finite_numbers
            and values.dtype.kind == "f"
            and not np.isfinite(np.vdot(values, values))
        ):
            self._refuse_value(name, rows, values)
        return np.array([v.decode() for v in values.tolist()], str) if values.dtype.kind == "S" else values

    def blocks(self, name: str) -> Iterator[Array]:
        """A dataset, a few megabytes at a time."""
        rows, *row_shape = self.shape(name)
        step = max(1, BLOCK_VALUES // max(math.prod(row_shape), 1))
        return (self.read(name, slice(start, start + step)) for start in range(0, max(rows, 1), step))

    def read_items(self, group: str = "") -> Items:
        labels = {name: self.read(f"{group}labels/{name}") for name in self.names(f"{group}labels/")}
        extras = {name: self.read(group + name) for name in EXTRAS if group + name in self}
        return Items(self.read(f"{group}ids"), self.read(f"{group}frames"), labels, str(self.path), **extras)

    @cached_property
    def items(self) -> Items:
        return self.read_items()

    def history(self) -> list[dict[str, Any]]:
        """The lineage, ending with this archive."""
        own = {name: value for name, value in asdict(self.record).items() if name != "lineage"}
        return [*self.record.lineage, {"file": self.path.name, "digest": self.digest, **own}]

    def _refuse_value(self, name: str, rows: slice, values: Array) -> None:
        """A NaN, or a number whose square overflows, would spread through all that is made from it."""
        place = np.unravel_index(np.abs(values).argmax(), values.shape)
        row, owner = range(self.shape(name)[0])[rows][place[0]], ""
        if name == "features":
            row = int(np.searchsorted(self.read("offsets"), row, "right")) - 1
        if "ids" in self and "/" not in name:
            owner = f" of '{self.items.ids[row]}'"
        raise SpkvError(f"{self.path}: '{name}'{owner} holds a value of {values[place]:g}.")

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


def is_intact(path: StrPath) -> bool:
    """Whether this is an archive whose every checksum holds. It reads the whole file."""
    try:
        archive = Archive(path)
        return all(True for name in archive.names() for _ in archive.blocks(name))
    except SpkvError:
        return False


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


def _text(value: bytes | str) -> Any:
    return value.decode() if isinstance(value, bytes) else value
