"""Frame alignment: the one search behind UBM training, statistics, likelihood ratios and KL distances."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Float32, Float64, Ints, aligned_zeros, round_up
from spkv.core.gmm.mixture import Gmm
from spkv.errors import SpkvError

BEAM = 9.0
BLOCK_FRAMES = 720
MOST_POSTERIORS = 1 << 20


class Block(NamedTuple):
    """Consecutive frames. Frame t owns `components` and `posteriors` from `starts[t]` to `starts[t + 1]`.

    expanded: rows of [1, x, x²] in the aligner's centred and scaled space.
    """

    expanded: Float32
    starts: Ints
    components: Ints
    posteriors: Float32
    log_likelihoods: Float64


def _check_mixture(gmm: Gmm) -> None:
    if gmm.variances.shape != gmm.shape or gmm.weights.shape != gmm.shape[:1] or not gmm.means.size:
        raise SpkvError("The mixture's weights, means and variances do not have matching shapes.")
    if not (np.isfinite(gmm.overall_variance).all() and gmm.variances.min() > 0 and gmm.weights.min() >= 0):
        raise SpkvError("The mixture holds a value that is not finite, or a variance or weight below zero.")


class Aligner:
    """Finds the components within `beam` nats of each frame's best, or else its `top` best.

    It works on frames that are centred and scaled by the mixture's overall moments, which keeps float32
    accurate. It reuses its buffers, so each thread needs its own.
    """

    def __init__(self, gmm: Gmm, beam: float = BEAM, top: int = 0) -> None:
        from spkv.core.gmm import kernels

        count, size = gmm.shape
        _check_mixture(gmm)
        self.gmm, self.beam, self.top = gmm, float(beam), min(top, count)
        self.centre = gmm.overall_mean.astype(np.float32)
        self.scale = (gmm.overall_variance**-0.5).astype(np.float32)
        self.means = (gmm.means - self.centre) * self.scale
        self.deviations = gmm.deviations * self.scale

        precisions = self.deviations**-2
        spread = self.means**2 * precisions + np.log(2 * np.pi * gmm.variances)
        constants = np.log(gmm.weights) - spread.sum(axis=1) / 2
        padded = round_up(count, kernels.WORD)
        parameters = np.zeros((padded, 2 * size + 1))
        parameters[:, 0] = kernels.IMPOSSIBLE
        parameters[:count] = np.column_stack([constants, self.means * precisions, -precisions / 2])
        self._panels = aligned_zeros(padded // kernels.PANEL, 2 * size + 1, kernels.PANEL)
        self._panels[:] = parameters.reshape(-1, kernels.PANEL, 2 * size + 1).swapaxes(1, 2)

        frames = round_up(min(BLOCK_FRAMES, MOST_POSTERIORS // count), kernels.TABLE_FRAMES)
        self._expanded = aligned_zeros(frames, round_up(2 * size + 1, 16))
        self._scores = aligned_zeros(kernels.TABLE_FRAMES, padded)
        self._starts = np.empty(frames + 1, np.int64)
        self._components = np.empty(frames * count, np.int32)
        self._posteriors = np.empty(frames * count + 16, np.float32)

    def blocks(self, frames: Float32) -> Iterator[Block]:
        """Align frames (T, F). Each block is valid until the next is asked for."""
        from spkv.core.gmm import kernels

        if frames.shape[1:] != self.centre.shape:
            raise SpkvError(
                f"Frames of shape {frames.shape} do not fit a mixture over {len(self.centre)} values."
            )
        frames = np.ascontiguousarray(frames, np.float32)
        for start in range(0, len(frames), len(self._expanded)):
            rows = frames[start : start + len(self._expanded)]
            sparse = self._starts, self._components, self._posteriors, np.empty(len(rows))
            kernels.expand(rows, self.centre, self.scale, self._expanded)
            kernels.align(self._expanded, self._panels, self._scores, self.beam, self.top, *sparse)
            # The kernels that follow index by these components, so every frame must have found its own.
            if not np.isfinite(sparse[-1]).all() or (
                self.top and self._starts[len(rows)] != self.top * len(rows)
            ):
                raise SpkvError(
                    f"A frame holds a value of {rows.flat[np.abs(rows).argmax()]:g}, "
                    "which no component of the mixture can explain."
                )
            yield Block(self._expanded[: len(rows)], *sparse)

    def log_likelihoods(self, frames: Float32) -> Float64:
        return np.concatenate([block.log_likelihoods for block in self.blocks(frames)])

    def weighted_sums(self, frames: Float32, columns: int) -> Iterator[tuple[Float32, float]]:
        """For each run of frames: Σ_t γ_tc [1, x, x²] in at least `columns` columns, and the log-likelihood.

        Runs are short enough to be summed in float32.
        """
        from spkv.core.gmm import kernels

        run = 1 << 13
        for start in range(0, len(frames), run):
            sums, log_likelihood = aligned_zeros(len(self.means), round_up(columns, 16)), 0.0
            for block in self.blocks(frames[start : start + run]):
                kernels.accumulate(*block[:4], sums)
                log_likelihood += block.log_likelihoods.sum()
            yield sums, log_likelihood
