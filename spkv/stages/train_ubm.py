"""Train a universal background model: a mixture of diagonal Gaussians.

The mixture is grown by splitting on a random sample of frames, then refined by EM over all of them.
The features are streamed, so memory does not grow with the corpus.

Example:
  spkv train-ubm --components 1024 --where gender=f feats.h5 ubm_f.h5
"""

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
from spkv.io.archive import Archive
from spkv.io.archive.fingerprints import shared_fingerprints
from spkv.io.archive.record import digest_of
from spkv.io.background import BACKGROUNDS, read_ubm, ubm_arrays
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.parallel.chunks import bundled
from spkv.parallel.runner import Runner
from spkv.stages.engine.build import Build
from spkv.stages.engine.checkpoint import State, iterate
from spkv.stages.engine.options import ParallelOptions
from spkv.stages.engine.shared_options import beam_option, seed_option, where_option
from spkv.system.source import Source

FEWEST_FRAMES_PER_COMPONENT = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(ParallelOptions):
    components: int = option(256, "Gaussians in the mixture.", low=1, high=16384)
    iterations: int = option(10, "EM passes over all the frames.", low=1, high=1000)
    variance_floor: float = option(
        0.01, "Share of the overall variance that none falls below.", low=1e-4, high=1
    )
    beam: float = beam_option()
    init: Path | None = option(None, "Refine this UBM, at its own size, instead of growing one.")
    where: tuple[str, ...] = where_option("utterances")
    seed: int = seed_option()


def run(feats: StrPath, ubm: StrPath, options: Options = Options()) -> None:
    archive = Archive(feats, "features")
    initial = Archive(options.init, *BACKGROUNDS) if options.init else None
    front_end = shared_fingerprints(archive, initial)["front_end"]
    build = Build("train-ubm", ubm, options, [archive, initial])
    if build.is_up_to_date():
        return
    source = Source.of(archive)
    rows = source.items.where(options.where)
    frames = int(source.items.frames[rows].sum())
    chunks = source.chunks(rows, weight=0.5)  # longer than usual, since each has accumulators to add
    components = initial.shape("weights")[0] if initial else options.components
    if frames < FEWEST_FRAMES_PER_COMPONENT * components:
        raise SpkvError(
            f"{feats}: {frames} frames are too few for {components} components, which need "
            f"{FEWEST_FRAMES_PER_COMPONENT} each. Use more speech or a lower --components."
        )
    log.info("%d components on %d frames of %d utterances", components, frames, len(rows))

    with build.workspace() as folder, options.runner(folder) as runner:

        def start() -> State:
            if initial:
                return ubm_arrays(read_ubm(initial))
            return ubm_arrays(_grow(source, chunks, frames, options, runner))

        def step(state: State, iteration: int) -> State:
            gmm = Gmm(**state)
            task = partial(_expectation, gmm, source, options.beam)
            moments = reduce(operator.add, runner.map(task, bundled(chunks), f"iteration {iteration}"))
            log.info("iteration %d: log-likelihood %.5f a frame", iteration, moments.log_likelihood / frames)
            rng = np.random.default_rng([options.seed, iteration])
            return ubm_arrays(training.maximization(gmm, moments, options.variance_floor, rng))

        arrays = iterate(folder / "ubm.h5", options.iterations, start, step)
    arrays = ubm_arrays(Gmm(**arrays))
    build.write("ubm", {"front_end": front_end, "ubm": digest_of(*arrays.values())}, arrays)


def _grow(source: Source, chunks: list[Ints], frames: int, options: Options, runner: Runner) -> Gmm:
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
