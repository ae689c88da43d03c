"""What a scoring method must provide."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spkv.core.arrays import Array, Floats, Ints
from spkv.core.scoring.supervectors import inner_products
from spkv.system.source import Source


class Scorer:
    """A way to compare models with tests. Each side is prepared once, however many trials it is in.

    By default the model side is the speaker offset, and a score is the inner product of the two sides.
    """

    # How many times less a score costs as one cell of a block than on its own.
    block_gain = 32.0
    # How many times more memory a test takes once it is prepared.
    test_weight = 1.0
    # Whether a prepared test is larger than its frames, so that a cohort is better kept as those.
    needs_frames = False

    @property
    def rounding_block(self) -> int | None:
        """If the sides are supervectors that a cohort may keep rounded: the values of one component."""
        return None

    def model_side(self, models: Source, rows: Ints) -> Array:
        """An array with a row for each model."""
        return models.array("offset", rows)

    def test_side(self, tests: Source, rows: Ints) -> Any:
        """Anything that has a length and can be sliced, with an entry for each test."""
        raise NotImplementedError

    def join_tests(self, parts: Sequence[Any]) -> Any:
        """Several results of `test_side` as one."""
        return np.concatenate(parts)

    def compare(self, models: Array, tests: Any) -> Floats:
        """Scores (models, tests)."""
        return inner_products(models, tests)


def prepare_models(scorer: Scorer, models: Source, rows: Ints | None = None) -> Array:
    """The model side of these rows, or of all. Only the result is ever whole in memory."""
    rows = np.arange(len(models.items)) if rows is None else rows
    side, done = None, 0
    for chunk in models.chunks(rows):
        part = scorer.model_side(models, chunk)
        if side is None:
            side = np.empty((len(rows), *part.shape[1:]), part.dtype)
        side[done : done + len(part)] = part
        done += len(part)
    assert side is not None
    return side
