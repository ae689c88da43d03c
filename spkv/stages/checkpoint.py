"""Iterations that resume after a kill, with the result of an unbroken run."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array
from spkv.io.archive import Archive, Record, write_archive

State = dict[str, Array]
log = logging.getLogger(__name__)


def iterate(
    checkpoint: Path, iterations: int, start: Callable[[], State], step: Callable[[State, int], State]
) -> State:
    """Apply `step(state, iteration)` for iterations 1, 2, ..., saving the state in a build's workspace."""
    if checkpoint.exists():
        saved = Archive(checkpoint)
        state = {name: saved.read(name) for name in saved.names()}
        saved.close()
        done = int(state.pop("iteration")[0])
        log.info("resuming %s after iteration %d", checkpoint.stem, done)
    else:
        state, done = start(), 0
    for iteration in range(done + 1, iterations + 1):
        state = step(state, iteration)
        with write_archive(checkpoint, Record("checkpoint")) as writer:
            writer.put({**state, "iteration": np.array([iteration])})
    return state
