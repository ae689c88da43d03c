"""Scoring a list of pairs, so that a sparse list does not force the full matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spkv.core.arrays import Array, Float64, Floats, Ints, compact_rows, group_rows, take_rows

Compare = Callable[[Array, Any], Floats]
MODELS_AT_ONCE = 2048


def score_block(compare: Compare, models: Array, tests: Any, rows: Ints | None = None) -> Float64:
    """The models (all, or those in `rows`) against every test, as (tests, models)."""
    rows = np.arange(len(models)) if rows is None else rows
    batches = (rows[at : at + MODELS_AT_ONCE] for at in range(0, len(rows), MODELS_AT_ONCE))
    return np.concatenate(
        [compare(take_rows(models, batch), tests).T for batch in batches], axis=1, dtype=float
    )


def score_pairs(
    compare: Compare, models: Array, tests: Any, model_rows: Ints, test_rows: Ints, block_gain: float
) -> Float64:
    """The score of each (model row, test row). A pair alone costs as much as `block_gain` block cells."""
    used, places = compact_rows(model_rows)
    if len(used) * len(tests) <= block_gain * len(model_rows):
        return score_block(compare, models, tests, used)[test_rows, places]
    scores = np.empty(len(model_rows))
    for test, trials in zip(*group_rows(test_rows), strict=True):
        scores[trials] = compare(take_rows(models, model_rows[trials]), tests[test : test + 1])[:, 0]
    return scores
