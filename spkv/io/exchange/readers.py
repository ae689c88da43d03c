"""Named arrays from the files of other toolkits. Nothing in them is ever run or unpickled."""

import gzip
import os
import re
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from spkv.core.arrays import Array
from spkv.errors import SpkvError
from spkv.io.files.text import GZIP_MAGIC, text_blocks
from spkv.io.lists.by_id import keyed_rows
from spkv.io.lists.headers import ITEM
from spkv.io.lists.ids import LONGEST_ID, excerpt
from spkv.io.lists.table import TableReader

_LOCATION = re.compile(r"(.+?)(?::(\d{1,18}))?(?:\[(\d+:\d+|:?)(?:,(\d+:\d+|:))?\])?")
SPARE_ROWS = 3  # Kaldi lets a range run this far past the last frame
_SCP = {"id": (ITEM, "key"), "path": ("path|ark",)}
# What kaldiio, zipfile and numpy raise on bytes that they cannot read.
_DAMAGE = (
    AssertionError,
    EOFError,
    MemoryError,
    OverflowError,
    RuntimeError,
    ValueError,
    struct.error,
    zlib.error,
    zipfile.BadZipFile,
)


class Entry(NamedTuple):
    """`place` is the file, with the line if it has lines."""

    name: str
    values: Array
    place: str


class Location(NamedTuple):
    name: str
    place: str
    file: str
    offset: int
    ranges: tuple[slice, ...]


def read_entries(path: Path) -> Iterator[Entry]:
    """From an .npz, an .scp, or else a Kaldi archive, binary or text."""
    reader = {".npz": _npz_entries, ".scp": _scp_entries}.get(path.suffix.lower(), _ark_entries)
    with _reading(str(path)):
        yield from reader(path)


def files_behind(path: Path) -> list[str]:
    """The file, and those that it indexes."""
    indexed = (each.file for each in _locations(path)) if path.suffix.lower() == ".scp" else ()
    return [str(path), *dict.fromkeys(indexed)]


def _npz_entries(path: Path) -> Iterator[Entry]:
    """An array for each id or, in a file of two arrays, the ids and a row for each."""
    with zipfile.ZipFile(path) as file:
        arrays = (
            (member.filename.removesuffix(".npy"), _npz_member(file, member)) for member in file.infolist()
        )
        if len(file.infolist()) == 2:
            pair = list(arrays)
            rows, ids = sorted((values for _, values in pair), key=lambda values: values.dtype.kind in "SU")
            is_table = ids.dtype.kind in "SU" and ids.ndim == 1 and rows.ndim > 0
            if is_table and len(ids) != len(rows):
                raise SpkvError(f"{path} has {len(ids)} ids but {len(rows)} rows.")
            arrays = (
                each for each in (zip(ids.astype(str).tolist(), rows, strict=True) if is_table else pair)
            )
        yield from (Entry(name, values, str(path)) for name, values in arrays)


def _npz_member(file: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with _reading(f"{file.filename}, '{excerpt([member.filename])}'"), file.open(member) as stream:
        return np.lib.format.read_array(stream, allow_pickle=False)


def _scp_entries(path: Path) -> Iterator[Entry]:
    for name, group in groupby(_locations(path), lambda each: each.file):
        locations = list(group)
        with _reading(f"{locations[0].place}: {name}"), open(name, "rb") as file:
            for each in locations:
                with _reading(f"{each.place}: {name}"):
                    file.seek(each.offset)
                    values = _read_object(file)
                    limits = np.add(values.shape[:2], (SPARE_ROWS, 0)[: values.ndim])
                    if any((part.stop or 0) > size for part, size in zip(each.ranges, limits, strict=False)):
                        raise ValueError(f"the range is outside its shape of {values.shape}")
                yield Entry(each.name, values[each.ranges[: values.ndim]], each.place)


def _locations(path: Path) -> Iterator[Location]:
    table = TableReader(path, _SCP, rest_of_line=True)
    for line, name, cells in keyed_rows(table, list(_SCP)):
        if len(cells) != 1 or not (match := _LOCATION.fullmatch(cells[0])):
            raise table.error(line, f"'{excerpt([name, *cells])}' must be 'id file:offset'.")
        if "|" in (cells[0][0], cells[0][-1]):
            raise table.error(line, "is a shell command, which is never run. Write an ark with Kaldi first.")
        ranges = tuple(_rows_of(text) for text in match.group(3, 4) if text is not None)
        yield Location(name, f"{path}, line {line}", match[1], int(match[2] or 0), ranges)


def _rows_of(text: str) -> slice:
    """Kaldi's `first:last` includes the last."""
    first, _, last = text.partition(":")
    return slice(int(first), int(last) + 1) if first else slice(None)


def _ark_entries(path: Path) -> Iterator[Entry]:
    with _seekable(path) as whole, open(whole, "rb") as file:
        is_binary = b" \0B" in file.read(4 * LONGEST_ID)
        file.seek(0)
        while is_binary and (head := file.read(4 * LONGEST_ID)):
            key = head.partition(b" ")[0]
            file.seek(len(key) + 1 - len(head), os.SEEK_CUR)
            name = key.decode().strip()
            with _reading(f"{path}, '{excerpt([name])}'"):
                values = _read_object(file)
            yield Entry(name, values, str(path))
        if not is_binary:
            yield from _text_entries(path, whole)


@contextmanager
def _seekable(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of what a pipe or a gzip file holds."""
    with open(path, "rb") as file:
        is_compressed = file.peek(2).startswith(GZIP_MAGIC)
        if file.seekable() and not is_compressed:
            yield path
            return
        with tempfile.NamedTemporaryFile(prefix="spkv-") as copy:
            shutil.copyfileobj(gzip.GzipFile(fileobj=file) if is_compressed else file, copy)
            copy.flush()
            yield Path(copy.name)


def _text_entries(path: Path, contents: Path) -> Iterator[Entry]:
    blocks = text_blocks(contents, str(path))
    lines = (each for first, block in blocks for each in enumerate(block.split("\n")[:-1], first))
    for line, text in lines:
        if text.strip():
            name, bracket, rest = text.partition("[")
            with _reading(place := f"{path}, line {line}"):
                values = _text_object(chain([bracket + rest], (text for _, text in lines)))
            yield Entry(name.strip(), values, place)


def _read_object(file: IO[bytes]) -> Array:
    """kaldiio's general reader would unpickle, so only its reader of binary numbers is called."""
    from kaldiio.matio import read_matrix_or_vector

    start, magic = file.tell(), file.read(2)
    file.seek(start)
    if magic == b"\x93N":
        return np.lib.format.read_array(file, allow_pickle=False)
    if magic != b"\0B":
        return _text_object(line.decode(errors="replace") for line in file)
    with np.errstate(all="ignore"):  # a damaged compressed matrix unpacks to NaN, which the caller refuses
        values, size = read_matrix_or_vector(file, return_size=True)
    if values.ndim == 1 and file.tell() - start < size:  # kaldiio notices only a short matrix
        raise EOFError("the file ends early")
    return values


def _text_object(lines: Iterator[str]) -> Array:
    """`[ 1 2 3 ]` is a vector. A matrix has a line for each row."""
    rows = [next(lines, "").strip()]
    if not rows[0].startswith("["):
        raise ValueError("it is not a Kaldi vector or matrix, such as `id [ 1 2 3 ]`")
    while "]" not in rows[-1]:
        if (line := next(lines, None)) is None:
            raise EOFError("the file ends before the closing ]")
        rows.append(line.strip())
    cells = [row.replace(",", " ").split() for row in "\n".join(rows)[1:].removesuffix("]").split("\n")]
    return np.array(cells[0] if len(cells) == 1 else [row for row in cells if row], float)


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpkvError(f"{place}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        cause = excerpt([str(error).rstrip(".")]) or "it is damaged, or not of floating-point numbers"
        raise SpkvError(f"{place}: cannot be read: {cause}.") from error
