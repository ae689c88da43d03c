"""Training a universal background model."""

import logging
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

import numpy as np

from spkv.core.arrays import Float32, Ints
from spkv.core.gmm import training
from spkv.core.gmm.mixture import Gmm
from spkv.errors import SpkvError
from spkv.io.background import ubm_arrays
from spkv.options import BaseOptions, option
from spkv.parallel.chunks import bundled
from spkv.parallel.runner import Runner
from spkv.system.source import Source
from spkv.system.training.checkpoint import State, iterate
from spkv.system.training.options import beam_option, seed_option

FEWEST_FRAMES_PER_COMPONENT = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class UbmOptions(BaseOptions):
    components: int = option(256, "Gaussians in the mixture.", low=1, high=16384)
    iterations: int = option(10, "EM passes over all the frames.", low=1, high=1000)
    variance_floor: float = option(
        0.01, "Share of the overall variance that none falls below.", low=1e-4, high=1
    )
    beam: float = beam_option()
    seed: int = seed_option()


def train_ubm(
    source: Source,
    rows: Ints,
    options: UbmOptions,
    runner: Runner,
    folder: Path | None = None,
    initial: Gmm | None = None,
) -> Gmm:
    """Grow a mixture on these rows of features, or refine `initial`. `folder` keeps the checkpoints."""
    frames = int(source.items.frames[rows].sum())
    chunks = source.chunks(rows, weight=0.5)  # longer than usual, since each has accumulators to add
    components = initial.shape[0] if initial else options.components
    if frames < FEWEST_FRAMES_PER_COMPONENT * components:
        raise SpkvError(
            f"{source.items.source}: {frames} frames are too few for {components} components, which need "
            f"{FEWEST_FRAMES_PER_COMPONENT} each. Use more speech or a lower --components."
        )
    log.info("%d components on %d frames of %d utterances", components, frames, len(rows))

    def start() -> State:
        return ubm_arrays(initial or _grow(source, chunks, frames, options, runner))

    def step(state: State, iteration: int) -> State:
        gmm = Gmm(**state)
        task = partial(_expectation, gmm, source, options.beam)
        moments = reduce(operator.add, runner.map(task, bundled(chunks), f"iteration {iteration}"))
        log.info("iteration %d: log-likelihood %.5f a frame", iteration, moments.log_likelihood / frames)
        rng = np.random.default_rng([options.seed, iteration])
        return ubm_arrays(training.maximization(gmm, moments, options.variance_floor, rng))

    return Gmm(**iterate(folder and folder / "ubm.h5", options.iterations, start, step))


def _grow(source: Source, chunks: list[Ints], frames: int, options: UbmOptions, runner: Runner) -> Gmm:
    share = training.sample_size(options.components) / frames
    sample = np.concatenate(
        list(runner.map(partial(_sample, source, share, options.seed), chunks, "sampling"))
    )
    if (constant := np.ptp(sample, axis=0) == 0).any():
        raise SpkvError(f"{source.items.source}: column {constant.argmax()} of the features never varies.")
    rng = np.random.default_rng(options.seed)
    return training.grow(
        sample[rng.permutation(len(sample))], options.components, options.variance_floor, rng
    )


def _sample(source: Source, share: float, seed: int, rows: Ints) -> Float32:
    frames = source.frames(rows)
    return frames[np.random.default_rng([seed, rows[0]]).random(len(frames)) < share]


def _expectation(gmm: Gmm, source: Source, beam: float, chunks: Sequence[Ints]) -> training.Moments:
    return reduce(operator.add, (training.expectation(gmm, source.frames(rows), beam) for rows in chunks))
