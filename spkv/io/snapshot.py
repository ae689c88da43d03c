"""Arrays kept in a workspace for a rerun: the parts of an archive, and checkpoints.

A file is a line of JSON with the names, types and shapes, the arrays' bytes, and a CRC-32 of both. That
costs a fraction of what HDF5 does, and only the run that would have computed the arrays ever reads it.
"""

import json
import math
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array
from spkv.io.atomic import atomic_path


def write_snapshot(path: Path, arrays: Mapping[str, Array], durable: bool = False) -> None:
    header = json.dumps([(name, values.dtype.str, values.shape) for name, values in arrays.items()])
    pieces = [
        memoryview(f"{header}\n".encode()),
        *(np.ascontiguousarray(each).data for each in arrays.values()),
    ]
    checksum = 0
    with atomic_path(path, path.parent, durable) as temporary, open(temporary, "wb") as file:
        for piece in pieces:
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(checksum.to_bytes(4))


def read_snapshot(path: Path) -> dict[str, Array] | None:
    """Read-only arrays, or None if the file is missing or damaged."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    if len(content) <= 4 or zlib.crc32(memoryview(content)[:-4]).to_bytes(4) != content[-4:]:
        return None
    arrays, position = {}, content.index(b"\n") + 1
    for name, dtype, shape in json.loads(content[:position]):
        arrays[name] = np.frombuffer(content, dtype, math.prod(shape), position).reshape(shape)
        position += arrays[name].nbytes
    return arrays
