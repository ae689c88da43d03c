"""Enrolment, for models, cohorts and the test side of Symmetric Scoring alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkv.core.arrays import Array, Ints, lengths_of
from spkv.core.factors.jfa import Enroller, Jfa
from spkv.core.gmm.statistics import collect_stats, join_stats
from spkv.system.parts import part
from spkv.system.source import Source
from spkv.system.steps.step import Step


@part("map_adapter")
@dataclass(frozen=True, eq=False)
class MapAdapter(Step):
    """Features or statistics to `offset` (models, C*F) and, with eigenvoices, `y` (models, rank)."""

    kind = "models"
    jfa: Jfa
    iterations: int = 1

    @cached_property
    def _enroller(self) -> Enroller:
        return Enroller(self.jfa)

    def __call__(self, source: Source, rows: Ints) -> dict[str, Array]:
        return self.enrol(source, list(rows[:, None]))

    def apply(self, source: Source, groups: Sequence[Ints]) -> Source:
        items = source.items.pooled(source.items.ids[[rows[0] for rows in groups]], groups)
        return Source(self.kind, items, self.enrol(source, groups))

    def enrol(self, source: Source, groups: Sequence[Ints]) -> dict[str, Array]:
        """One model of each group of sessions."""
        ubm, sizes = self.jfa.ubm, lengths_of(groups)
        speakers = self._enroller.enrol(source.stats(ubm, np.concatenate(groups)), sizes)
        for _ in range(self.iterations - 1):
            source.require_frames("more than one MAP iteration")
            realigned = [
                collect_stats(ubm, source.utterances(rows), aligned_to=ubm.adapted(offset))
                for rows, offset in zip(groups, speakers.offset, strict=True)
            ]
            speakers = self._enroller.enrol(join_stats(realigned), sizes)
        return {"offset": speakers.offset} | ({"y": speakers.y} if speakers.y.size else {})

    def of_each(self, source: Source, rows: Ints, name: str) -> Array:
        """One array of each row's own model, which is enrolled now unless `source` holds models."""
        return source.array(name, rows) if source.kind == "models" else self(source, rows)[name]
