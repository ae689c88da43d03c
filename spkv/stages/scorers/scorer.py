"""How a scorer is applied to the trials and the cohorts of archives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spkv.core.arrays import Array, Ints, compact_rows
from spkv.core.scoring.pairs import score_block, score_pairs
from spkv.errors import SpkvError
from spkv.system.scorers.scorer import Scorer, prepare_models
from spkv.system.source import Source

__all__ = ["Scorer", "Sides", "plan_scoring"]  # users import Scorer from here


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
        chunks += map(Chunk, sides.z_cohort.chunks(np.arange(len(sides.z_cohort.items)), scorer.test_weight))

    known = {
        "models": sides.models.items.take(models),
        "tests": sides.tests.items.take(tests),
        "model_rows": model_rows,
        "test_rows": test_rows,
        "z_cohort": sides.z_cohort and sides.z_cohort.items,
        "t_cohort": sides.t_cohort and sides.t_cohort.items,
    }
    cohort = prepare_models(scorer, sides.t_cohort) if sides.t_cohort else None
    return known, ChunkScorer(scorer, sides, prepare_models(scorer, sides.models, models), cohort), chunks
