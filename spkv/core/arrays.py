"""Names for the kinds of array that spkv passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Text = NDArray[np.str_]


def offsets_of(lengths: Ints) -> Ints:
    """Where each of several concatenated runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def group_rows(values: Array) -> tuple[Array, list[Ints]]:
    """The distinct values in sorted order, and the rows that hold each."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return distinct, np.split(order, starts[1:]) if len(values) else []
