"""Iterations that resume after a kill, with the result of an unbroken run."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array
from spkv.io.archive.snapshot import read_snapshot, write_snapshot

State = dict[str, Array]
log = logging.getLogger(__name__)


def iterate(
    checkpoint: Path | None, iterations: int, start: Callable[[], State], step: Callable[[State, int], State]
) -> State:
    """Apply `step(state, iteration)` for iterations 1, 2, ..., saving the state if there is a path."""
    path = checkpoint.with_suffix(".checkpoint") if checkpoint else None
    if path and (state := read_snapshot(path)):
        done = int(state.pop("iteration"))
        log.info("resuming %s after iteration %d", path.stem, done)
    else:
        if path and path.exists():
            log.warning("the checkpoint of %s is damaged, so it starts again", path.stem)
        state, done = start(), 0
    for iteration in range(done + 1, iterations + 1):
        # A product may round differently in another memory layout, so every run uses that of a checkpoint.
        state = step(_laid_out(state), iteration)
        if path:
            write_snapshot(path, {**state, "iteration": np.array(iteration)}, durable=True)
    return _laid_out(state)


def _laid_out(state: State) -> State:
    return {
        name: np.require(values, requirements=("C", "ALIGNED", "WRITEABLE")) for name, values in state.items()
    }
