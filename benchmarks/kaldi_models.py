"""spkv's models in Kaldi's binary formats, so that both sides compute with the same parameters."""

import io
import struct
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array, Float64, Floats
from spkv.core.gmm.mixture import Gmm

# Kaldi keeps the means in the first column of T, times a factor with this prior mean. One so large stays put.
PRIOR_OFFSET = 1e4


def _integer(value: int) -> bytes:
    return struct.pack("<bi", 4, value)


def _array(values: Array, precision: str = "D") -> bytes:
    header = f"{precision}{'VM'[values.ndim - 1]} ".encode() + b"".join(map(_integer, values.shape))
    return header + values.astype({"D": "<f8", "F": "<f4"}[precision]).tobytes()


def write_gmm(path: Path, gmm: Gmm) -> None:
    parts = {
        "WEIGHTS": gmm.weights,
        "MEANS_INVVARS": gmm.means / gmm.variances,
        "INV_VARS": 1 / gmm.variances,
    }
    body = b"".join(f"<{name}> ".encode() + _array(values, "F") for name, values in parts.items())
    path.write_bytes(b"\0B<DiagGMM> " + body + b"</DiagGMM> ")


def write_extractor(path: Path, ubm: Gmm, matrix: Floats) -> None:
    components, size = ubm.shape
    blocks = matrix.reshape(components, size, -1) * ubm.deviations[:, :, None]
    blocks = np.concatenate([ubm.means[:, :, None] / PRIOR_OFFSET, blocks], axis=2)
    triangles = (np.diag(1 / variances)[np.tril_indices(size)] for variances in ubm.variances)
    parts = [
        b"\0B<IvectorExtractor> <w> " + _array(np.zeros((0, 0))) + b"<w_vec> " + _array(ubm.weights),
        b"<M> " + _integer(components) + b"".join(map(_array, blocks)),
        b"<SigmaInv> " + b"".join(b"DP " + _integer(size) + triangle.tobytes() for triangle in triangles),
        b"<IvectorOffset> " + struct.pack("<bd", 8, PRIOR_OFFSET) + b"</IvectorExtractor> ",
    ]
    path.write_bytes(b"".join(parts))


def read_means(path: Path) -> Float64:
    stream = _after(path, b"<MEANS_INVVARS> ")
    return _read_matrix(stream) / _read_matrix(_after(path, b"<INV_VARS> "))


def read_subspace(path: Path, ubm: Gmm) -> Float64:
    """An extractor's whitened matrix, without the column of means."""
    stream = _after(path, b"<M> " + _integer(len(ubm.weights)))
    return np.concatenate(
        [_read_matrix(stream)[:, 1:] / deviations[:, None] for deviations in ubm.deviations]
    )


def _after(path: Path, token: bytes) -> io.BytesIO:
    return io.BytesIO(path.read_bytes().partition(token)[2])


def _read_matrix(stream: io.BytesIO) -> Float64:
    precision, rows, columns = struct.unpack("<c3xixi", stream.read(13))
    kind = np.dtype({b"D": "<f8", b"F": "<f4"}[precision])
    return (
        np.frombuffer(stream.read(rows * columns * kind.itemsize), kind).reshape(rows, columns).astype(float)
    )
