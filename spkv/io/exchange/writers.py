"""Named arrays in the files of other toolkits: NumPy's .npz, and Kaldi's binary and text archives."""

import os
import zipfile
from collections.abc import Iterable, Iterator

import numpy as np

from spkv.core.arrays import Array
from spkv.io.files.atomic import StrPath, atomic_path
from spkv.io.files.text import write_lines

Entries = Iterable[tuple[str, Array]]


def write_npz(path: StrPath, entries: Entries) -> None:
    """What `numpy.savez` writes, but with one array in memory at a time."""
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as file:
        for name, values in entries:
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


def write_ark(path: StrPath, entries: Entries, scp: StrPath | None = None) -> None:
    from kaldiio.matio import write_array

    index, location = [], os.path.abspath(path)
    with atomic_path(path) as temporary, open(temporary, "wb") as file:
        for name, values in entries:
            file.write(f"{name} ".encode())
            index.append(f"{name} {location}:{file.tell()}")
            write_array(file, np.atleast_1d(values))
        if scp:
            write_lines(scp, index)


def write_text(path: StrPath, entries: Entries) -> None:
    """`id value` for a number; otherwise Kaldi's text form, `id [ ... ]` with a line for each row."""
    write_lines(path, (line for name, values in entries for line in _text_lines(name, values)))


def _text_lines(name: str, values: Array) -> Iterator[str]:
    number = "{:.9g}".format if values.dtype == np.float32 else repr  # either reads back exactly
    rows = [" ".join(map(number, row)) for row in np.atleast_2d(values).tolist()]
    if values.ndim < 2:
        yield f"{name} [ {rows[0]} ]" if values.ndim else f"{name} {rows[0]}"
    else:
        yield from [f"{name} [", *rows[:-1], f"{rows[-1]} ]"]
