"""Impostors that are ready to be scored: as models for T-norm, and as tests for Z-norm."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spkv.core.arrays import Array, Float64, Ints, group_rows, offsets_of
from spkv.core.items import Items
from spkv.core.scoring.cohort import matching
from spkv.core.scoring.pairs import score_block
from spkv.core.scoring.rounding import WIDTHS, RoundedRows
from spkv.system.parts import part
from spkv.system.scorers.scorer import Scorer
from spkv.system.source import Source

# Rounded rows are restored this many at a time, so that they are still in the cache when they are scored.
ROWS_AT_ONCE = 64


@part("cohort_models")
@dataclass(frozen=True, eq=False)
class CohortModels:
    """A T cohort. side: the scorer's model side of each item."""

    items: Items
    side: Array | RoundedRows

    @classmethod
    def of(cls, scorer: Scorer, models: Source, bits: int | None = None) -> "CohortModels":
        """bits: round the sides to this width, if the scorer allows it."""
        sides = (scorer.model_side(models, rows) for rows in _chunks(models))
        if bits and scorer.rounding_block:
            return cls(models.items, _rounded(sides, bits, scorer.rounding_block))
        return cls(models.items, np.concatenate(list(sides)))

    def scores(self, scorer: Scorer, tests: Any, genders: Iterable[str]) -> Float64:
        """(tests, cohort). Items of none of these genders are not scored, and get NaN."""
        own = self.items.label_or_blank("gender")
        wanted = np.flatnonzero(np.any([matching(own, gender) for gender in set(genders)], axis=0))
        scores = np.full((len(tests), len(self.items)), np.nan)
        for rows in _runs(wanted):
            scores[:, rows] = score_block(scorer.compare, self.side[rows], tests)
        return scores


@part("cohort_tests")
@dataclass(frozen=True, eq=False)
class CohortTests:
    """A Z cohort. side: the scorer's test side of each item or, if it `needs_frames`, all their frames."""

    items: Items
    side: Any

    @classmethod
    def of(cls, scorer: Scorer, tests: Source, bits: int | None = None) -> "CohortTests":
        """bits: round the sides to this width, if the scorer allows it. Frames get the greatest width."""
        frames = scorer.needs_frames
        sides = (tests.frames(rows) if frames else scorer.test_side(tests, rows) for rows in _chunks(tests))
        if bits and scorer.rounding_block:
            return cls(tests.items, _rounded(sides, WIDTHS[0] if frames else bits, scorer.rounding_block))
        return cls(tests.items, scorer.join_tests(list(sides)))

    def scores(self, scorer: Scorer, models: Array, genders: list[str]) -> Float64:
        """(cohort, models). A model is not scored against items of another gender; those cells are NaN."""
        scores = np.full((len(self.items), len(models)), np.nan)
        for own, group in zip(*group_rows(self.items.label_or_blank("gender")), strict=True):
            if len(wanted := np.flatnonzero(matching(np.array(genders), own))):
                chosen = models[wanted]
                for rows in _runs(group):
                    scores[rows[:, None], wanted] = score_block(
                        scorer.compare, chosen, self._tests(scorer, rows)
                    )
        return scores

    @cached_property
    def _aligned(self) -> dict[tuple[Scorer, int], Any]:
        return {}

    def _tests(self, scorer: Scorer, rows: Ints) -> Any:
        if not scorer.needs_frames:
            return self.side[rows]
        # Preparing frames costs far more than scoring them, so the result is kept.
        if (key := (scorer, int(rows[0]))) not in self._aligned:
            starts = offsets_of(self.items.frames)
            frames = self.side[np.concatenate([np.arange(starts[row], starts[row + 1]) for row in rows])]
            source = Source("features", self.items.take(rows), {"features": frames})
            self._aligned[key] = scorer.test_side(source, np.arange(len(rows)))
        return self._aligned[key]


def _chunks(source: Source) -> list[Ints]:
    return source.chunks(np.arange(len(source.items)))


def _runs(rows: Ints) -> Iterator[Ints]:
    return (rows[at : at + ROWS_AT_ONCE] for at in range(0, len(rows), ROWS_AT_ONCE))


def _rounded(sides: Iterable[Array], bits: int, block: int) -> RoundedRows:
    return RoundedRows.joined([RoundedRows.of(side, bits, block) for side in sides])
