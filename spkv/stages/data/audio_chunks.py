"""Cutting a data directory into chunks of work."""

from collections.abc import Sequence

import numpy as np

from spkv.io.datadir.reader import DataDir
from spkv.parallel.chunks import chunk_slices

CHUNK_SECONDS = (120, 900)


def audio_chunks(
    data: DataDir, where: Sequence[str] = (), copies: int = 1, limits: tuple[int, int] = CHUNK_SECONDS
) -> list[DataDir]:
    """The utterances of one audio file stay together, so that it is decoded once."""
    files, seconds = data.by_file(data.items.where(where))
    return [data.take(np.concatenate(files[part])) for part in chunk_slices(seconds * copies, *limits)]
