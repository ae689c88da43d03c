"""Finding HDF5 chunks that hold only zero bytes.

Their Fletcher checksum is zero too, so HDF5 accepts a chunk that a failing filesystem has wiped. A dataset
that was written with no such chunk says so in an attribute, and a reader that finds one knows it is damage.
"""

import h5py
import numpy as np

from spkv.core.arrays import Array

NO_BLANK_CHUNKS = "no_blank_chunks"
GLANCE_BYTES = 16


def blank_chunks(rows: Array, first_row: int, chunk_rows: int) -> list[int]:
    """The chunks whose share of `rows` is all zero bytes. A glance at its start clears nearly every chunk."""
    if rows.size == 0:
        return []
    data = rows.reshape(len(rows), -1).view(np.uint8)
    starts = np.arange(-(first_row % chunk_rows), len(rows), chunk_rows)
    suspects = starts[~data[np.maximum(starts, 0), :GLANCE_BYTES].any(axis=1)].tolist()
    return [(first_row + at) // chunk_rows for at in suspects if not data[max(at, 0) : at + chunk_rows].any()]


def refuse_wiped(dataset: h5py.Dataset, rows: slice, values: Array) -> None:
    """Check `values`, which were just read from these rows."""
    if not dataset.chunks:
        return
    size = dataset.chunks[0]
    for chunk in blank_chunks(values, rows.indices(len(dataset))[0], size):
        whole = dataset[chunk * size : (chunk + 1) * size]
        if NO_BLANK_CHUNKS in dataset.attrs and blank_chunks(whole, 0, size):
            raise OSError(f"a block of {dataset.name} is wiped")
