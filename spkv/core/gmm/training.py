"""Maximum-likelihood training of a mixture by EM."""

from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Float32, Float64
from spkv.core.gmm.alignment import BEAM, Aligner
from spkv.core.gmm.mixture import Gmm

# A component with fewer frames than this counts as empty.
EMPTY_BELOW = 2.0
SPLIT_DISTANCE = 0.2
FRAMES_PER_COMPONENT_WHILE_GROWING = 200
PASSES_AFTER_SPLIT = 5


@dataclass(frozen=True, eq=False)
class Moments:
    """counts: (C,). first, second: (C, F) sums of x and x², taken about the mixture's overall mean."""

    counts: Float64
    first: Float64
    second: Float64
    log_likelihood: float

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def expectation(gmm: Gmm, frames: Float32, beam: float = BEAM) -> Moments:
    aligner = Aligner(gmm, beam)
    count, size = gmm.shape
    totals, log_likelihood = np.zeros((count, 2 * size + 1)), 0.0
    for sums, run_log_likelihood in aligner.weighted_sums(frames, 2 * size + 1):
        totals += sums[:, : 2 * size + 1]
        log_likelihood += run_log_likelihood
    counts, first, second = np.split(totals, [1, size + 1], axis=1)
    scale = aligner.scale.astype(float)
    return Moments(counts[:, 0], first / scale, second / scale**2, log_likelihood)


def maximization(gmm: Gmm, moments: Moments, variance_floor: float, rng: np.random.Generator) -> Gmm:
    """The next model. Empty components are replaced by splitting the heaviest.

    No variance falls below the share `variance_floor` of the frames' overall variance.
    """
    frames = moments.counts.sum()
    overall_variance = moments.second.sum(axis=0) / frames - (moments.first.sum(axis=0) / frames) ** 2
    used = moments.counts >= min(EMPTY_BELOW, moments.counts.max())
    counts = moments.counts[used]
    means = moments.first[used] / counts[:, None]
    variances = np.maximum(
        moments.second[used] / counts[:, None] - means**2, variance_floor * overall_variance
    )
    updated = Gmm(counts / counts.sum(), means + gmm.overall_mean.astype(np.float32), variances)
    while len(updated.weights) < len(used):
        updated = split(updated, len(used), rng)
    return updated


def split(gmm: Gmm, components: int, rng: np.random.Generator) -> Gmm:
    """Split the heaviest components, each at most once, towards a total of `components`.

    Halves stay side by side, so the components that one frame selects tend to be near in memory.
    """
    copies = np.ones(len(gmm.weights), int)
    copies[np.argsort(-gmm.weights, kind="stable")[: components - len(copies)]] = 2
    means = np.repeat(gmm.means, copies, axis=0)
    second_halves = np.cumsum(copies)[copies == 2] - 1
    shifts = (
        SPLIT_DISTANCE * gmm.deviations[copies == 2] * rng.standard_normal((len(second_halves), gmm.shape[1]))
    )
    means[second_halves] += shifts
    means[second_halves - 1] -= shifts
    return Gmm(np.repeat(gmm.weights / copies, copies), means, np.repeat(gmm.variances, copies, axis=0))


def grow(sample: Float32, components: int, variance_floor: float, rng: np.random.Generator) -> Gmm:
    """A first model, doubled from one Gaussian on a sample of frames in random order."""
    gmm = Gmm(np.ones(1), sample.mean(axis=0, dtype=float)[None], sample.var(axis=0, dtype=float)[None])
    while len(gmm.weights) < components:
        gmm = split(gmm, components, rng)
        frames = sample[: sample_size(len(gmm.weights))]
        for _ in range(PASSES_AFTER_SPLIT):
            gmm = maximization(gmm, expectation(gmm, frames), variance_floor, rng)
    return gmm


def sample_size(components: int) -> int:
    return FRAMES_PER_COMPONENT_WHILE_GROWING * max(components, 64)
