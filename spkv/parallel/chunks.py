"""Cutting work into chunks by its size alone, so that results do not depend on the number of jobs."""

from itertools import pairwise

import numpy as np

from spkv.core.arrays import Array

# Small inputs are still cut this finely, to give several workers something to do.
FEWEST_CHUNKS = 16


def chunk_slices(sizes: Array, smallest: float, largest: float) -> list[slice]:
    """Consecutive runs of items, each with a total size of about `smallest` to `largest`."""
    ends = np.cumsum(sizes)
    total = float(sizes.sum())
    count = max(np.ceil(total / largest), min(FEWEST_CHUNKS, total // smallest), 1)
    chunk_of_item = (ends - sizes) * count // max(total, 1)
    bounds = [0, *(np.flatnonzero(np.diff(chunk_of_item)) + 1).tolist(), len(sizes)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]
