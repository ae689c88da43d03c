"""Scores that are inner products of supervectors (Zhang et al.)."""

import numpy as np

from spkv.core.arrays import Float32, Float64, Floats
from spkv.core.factors.subspace import Subspace
from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import Stats


def linear_test_side(tests: Stats, channels: Subspace) -> Float32:
    """(f − N·U x) / T, with x estimated against the UBM. Its product with an offset is LS (eq. 4)."""
    return channels.residual(tests).first / tests.frames[:, None]


def kl_kernel_space(offsets: Floats, weights: Floats) -> Floats:
    """√w_c · s_c, in which SS (eq. 8) and the KL kernel (eq. 9) are plain inner products."""
    roots = np.repeat(np.sqrt(weights), offsets.shape[1] // len(weights))
    return offsets * roots.astype(offsets.dtype)


def approximation_gap(models: Floats, ubm: Gmm) -> Float64:
    """K(e, m) − K(m, m), by which approximate SS (eq. 10) exceeds SS for each model in the kernel's space.

    It dwarfs the scores, so it is formed in float64.
    """
    origin = kl_kernel_space((ubm.means / ubm.deviations).reshape(1, -1), ubm.weights)[0]
    return np.einsum("ij,j->i", models, origin)


def unit_length(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return vectors / np.maximum(lengths, np.finfo(vectors.dtype).tiny)[:, None]


def inner_products(models: Floats, tests: Floats) -> Floats:
    return models @ tests.T
