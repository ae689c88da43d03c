"""What a scoring method must provide, and how it is applied to trials and cohorts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spkv.core.arrays import Array, Floats, Ints, compact_rows
from spkv.core.items import Items
from spkv.core.scoring.pairs import score_block, score_pairs
from spkv.core.scoring.supervectors import inner_products
from spkv.errors import SpkvError
from spkv.system.source import Source


class Scorer:
    """A way to compare models with tests. Each side is prepared once, however many trials it is in.

    By default the model side is the speaker offset, and a score is the inner product of the two sides.
    """

    # How many times less a score costs as one cell of a block than on its own.
    block_gain = 32.0
    # How many times more memory a test takes once it is prepared.
    test_weight = 1.0

    def model_side(self, models: Source, rows: Ints) -> Array:
        """An array with a row for each model."""
        return models.array("offset", rows)

    def test_side(self, tests: Source, rows: Ints) -> Any:
        """Anything that has a length and can be sliced, with an entry for each test."""
        raise NotImplementedError

    def compare(self, models: Array, tests: Any) -> Floats:
        """Scores (models, tests)."""
        return inner_products(models, tests)


class Sides(NamedTuple):
    models: Source
    tests: Source
    z_cohort: Source | None = None
    t_cohort: Source | None = None


class Chunk(NamedTuple):
    """Rows of the tests with their trials as (models, tests), or rows of the Z cohort with none."""

    rows: Ints
    trials: tuple[Ints, Ints] | None = None


@dataclass(frozen=True)
class ChunkScorer:
    """Holds the prepared model sides. Called with a chunk, it gives its rows of a ScoreSet's arrays."""

    scorer: Scorer
    sides: Sides
    models: Array
    cohort_models: Array | None

    def __call__(self, chunk: Chunk) -> dict[str, Array]:
        compare = self.scorer.compare
        source = self.sides.tests if chunk.trials else self.sides.z_cohort
        assert source is not None
        tests = self.scorer.test_side(source, chunk.rows)
        if chunk.trials:
            arrays = {
                "scores": score_pairs(compare, self.models, tests, *chunk.trials, self.scorer.block_gain)
            }
        else:
            arrays = {"z_scores": score_block(compare, self.models, tests)}
        if self.cohort_models is not None:
            arrays["t_scores" if chunk.trials else "zt_scores"] = score_block(
                compare, self.cohort_models, tests
            )
        for name, values in arrays.items():
            if not np.isfinite(values).all():
                row = np.argwhere(~np.isfinite(values))[0, 0]
                test = chunk.rows[chunk.trials[1][row] if chunk.trials and name == "scores" else row]
                raise SpkvError(
                    f"{source.items.source}: a score of '{source.items.ids[test]}' is not finite."
                )
        return arrays


def plan_scoring(
    scorer: Scorer, sides: Sides, pairs: Ints
) -> tuple[dict[str, Any], ChunkScorer, list[Chunk]]:
    """The fields of a ScoreSet that are known beforehand, and the task and chunks that give the rest.

    pairs: the sorted `trial_codes` of rows in the sides. Only the models and tests that they name are kept.
    """
    models, model_rows = compact_rows(pairs & 0xFFFF_FFFF)
    tests, test_rows = compact_rows(pairs >> 32)

    chunks, first_test = [], 0
    for rows in sides.tests.chunks(tests, scorer.test_weight):
        trials = slice(*np.searchsorted(test_rows, np.array([first_test, first_test + len(rows)], np.int32)))
        chunks.append(Chunk(rows, (model_rows[trials], test_rows[trials] - first_test)))
        first_test += len(rows)
    if sides.z_cohort:
        chunks += map(Chunk, sides.z_cohort.chunks(_all_rows(sides.z_cohort.items), scorer.test_weight))

    known = {
        "models": sides.models.items.take(models),
        "tests": sides.tests.items.take(tests),
        "model_rows": model_rows,
        "test_rows": test_rows,
        "z_cohort": sides.z_cohort and sides.z_cohort.items,
        "t_cohort": sides.t_cohort and sides.t_cohort.items,
    }
    cohort = _model_side(scorer, sides.t_cohort, _all_rows(sides.t_cohort.items)) if sides.t_cohort else None
    return known, ChunkScorer(scorer, sides, _model_side(scorer, sides.models, models), cohort), chunks


def _all_rows(items: Items) -> Ints:
    return np.arange(len(items))


def _model_side(scorer: Scorer, models: Source, rows: Ints) -> Array:
    """Prepared a chunk at a time, so that only the result is ever whole in memory."""
    side, done = None, 0
    for chunk in models.chunks(rows):
        part = scorer.model_side(models, chunk)
        if side is None:
            side = np.empty((len(rows), *part.shape[1:]), part.dtype)
        side[done : done + len(part)] = part
        done += len(part)
    assert side is not None
    return side
