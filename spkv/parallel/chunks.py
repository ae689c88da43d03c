"""Cutting work into chunks by its size alone, so that results do not depend on the number of jobs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from spkv.core.arrays import Array

Chunk = TypeVar("Chunk")

# Small inputs are still cut this finely, to give several workers something to do.
FEWEST_CHUNKS = 16
MOST_BUNDLES = 1000


def chunk_slices(sizes: Array, smallest: float, largest: float) -> list[slice]:
    """Consecutive runs of items, each with a total size of about `smallest` to `largest`."""
    ends = np.cumsum(sizes)
    total = float(sizes.sum())
    count = max(np.ceil(total / largest), min(FEWEST_CHUNKS, total // smallest), 1)
    chunk_of_item = (ends - sizes) * count // max(total, 1)
    bounds = [0, *(np.flatnonzero(np.diff(chunk_of_item)) + 1).tolist(), len(sizes)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def bundled(chunks: Sequence[Chunk], most: int = MOST_BUNDLES) -> list[Sequence[Chunk]]:
    """Runs of chunks for a task that sums its own, so that a pass's traffic does not grow with the corpus."""
    size = -(-len(chunks) // most)
    return [chunks[start : start + size] for start in range(0, len(chunks), size)]
