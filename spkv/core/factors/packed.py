"""Symmetric matrices as packed triangles, in LAPACK's rectangular full packed format.

They take half the memory, a weighted sum of many is one GEMM, and LAPACK factors them as they are.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from spkv.core.arrays import Floats, Ints
from spkv.errors import SpkvError


def packed_size(rank: int) -> int:
    return rank * (rank + 1) // 2


def diagonal(rank: int) -> Ints:
    """Where the diagonal lies in a packed triangle."""
    return _positions(rank).diagonal()


def unpack(packed: Floats) -> Floats:
    return packed[..., _positions(_rank(packed))]


def add_gram(packed: Floats, rows: Floats) -> None:
    """packed += rowsᵀ rows."""
    count, rank = rows.shape
    _call("sfrk", packed, b"N", rank, count, 1.0, np.ascontiguousarray(rows, packed.dtype), rank, 1.0, packed)


def factor(packed: Floats) -> None:
    """Replace a positive definite matrix by its Cholesky factor."""
    failed = np.zeros(1, np.intc)
    _call("pftrf", packed, _rank(packed), packed, failed)
    if failed[0]:
        raise SpkvError("A precision matrix is singular: the statistics do not support this rank. Lower it.")


def solve(factored: Floats, rows: Floats) -> None:
    """Replace each row b of a C-contiguous array by A⁻¹b."""
    count, rank = rows.shape
    _call("pftrs", factored, rank, count, factored, rows, rank, np.zeros(1, np.intc))


def invert(factored: Floats) -> None:
    """Replace a Cholesky factor by the inverse of its matrix."""
    _call("pftri", factored, _rank(factored), factored, np.zeros(1, np.intc))


def _rank(packed: Floats) -> int:
    return math.isqrt(2 * packed.shape[-1])


@cache
def _positions(rank: int) -> Ints:
    from scipy.linalg.lapack import dtfttr

    lower = np.tril(dtfttr(rank, np.arange(packed_size(rank), dtype=float), uplo="L")[0]).astype(int)
    return np.maximum(lower, lower.T)


def _call(name: str, like: Floats, *arguments: Any) -> None:
    """Call LAPACK in the precision of `like`. SciPy's own wrappers would hold the GIL."""
    prefix, real = ("s", ctypes.c_float) if like.dtype == np.float32 else ("d", ctypes.c_double)
    by_reference: dict[type, Callable[[Any], Any]] = {
        bytes: ctypes.c_char_p,
        int: lambda value: ctypes.byref(ctypes.c_int(value)),
        float: lambda value: ctypes.byref(real(value)),
        np.ndarray: lambda value: ctypes.byref(ctypes.c_char.from_buffer(value)),
    }
    _routine(prefix + name)(*(by_reference[type(each)](each) for each in (b"N", b"L", *arguments)))


@cache
def _routine(name: str) -> Any:
    from scipy.linalg import cython_lapack

    capsule = cython_lapack.__pyx_capi__[name]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return ctypes.CFUNCTYPE(None)(
        prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name_of(capsule))
    )
