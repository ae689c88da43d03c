"""Score archives."""

from collections.abc import Mapping
from typing import Any

from spkv.core.arrays import Array
from spkv.core.scoring.score_set import ScoreSet
from spkv.io.archive import Archive
from spkv.io.archive.writer import item_arrays

SIDES = ("models", "tests")
COHORTS = ("z_cohort", "t_cohort")
TRIAL_ARRAYS = ("model_rows", "test_rows", "scores")
COHORT_BLOCKS = ("z_scores", "t_scores", "zt_scores")
# From score-system: for each trial, why the system would not answer it, or 0.
WITHHELD = "withheld"


def read_score_set(archive: Archive, cohorts: bool = True) -> ScoreSet:
    groups = SIDES + COHORTS if cohorts else SIDES
    arrays = TRIAL_ARRAYS + COHORT_BLOCKS if cohorts else TRIAL_ARRAYS
    return ScoreSet(
        **{name: archive.read_items(f"{name}/") for name in groups if name in archive},  # type: ignore[arg-type]
        **{name: archive.read(name) for name in arrays if name in archive},  # type: ignore[arg-type]
    )


def score_arrays(scores: ScoreSet | Mapping[str, Any]) -> dict[str, Array]:
    """The datasets for a ScoreSet, or for some of its fields."""
    arrays: dict[str, Array] = {}
    for name, value in (scores if isinstance(scores, Mapping) else vars(scores)).items():
        if value is not None:
            arrays |= item_arrays(value, f"{name}/") if name in SIDES + COHORTS else {name: value}
    return arrays
