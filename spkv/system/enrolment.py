"""Enrolment, for models, cohorts and the test side of Symmetric Scoring alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spkv.core.arrays import Array, Ints, lengths_of
from spkv.core.factors.jfa import Enroller, Jfa
from spkv.core.gmm.statistics import collect_stats, join_stats
from spkv.io.archive import Archive
from spkv.io.background import read_jfa
from spkv.system.source import Source


class Enrolment:
    """Turns groups of sessions into the arrays of a models archive: `offset`, and `y` with eigenvoices."""

    def __init__(self, jfa: Jfa, iterations: int = 1) -> None:
        self.ubm, self._enroller, self._iterations = jfa.ubm, Enroller(jfa), iterations

    @classmethod
    def from_record(cls, background: Archive, recorded: Mapping[str, Any]) -> "Enrolment":
        """The enrolment that a `map-adapt` run with these recorded options used."""
        return cls(read_jfa(background, recorded.get("relevance")), recorded.get("iterations", 1))

    def __call__(self, source: Source, groups: Sequence[Ints]) -> dict[str, Array]:
        sizes = lengths_of(groups)
        speakers = self._enroller.enrol(source.stats(self.ubm, np.concatenate(groups)), sizes)
        for _ in range(self._iterations - 1):
            source.require_frames("more than one MAP iteration")
            realigned = [
                collect_stats(self.ubm, source.utterances(rows), aligned_to=self.ubm.adapted(offset))
                for rows, offset in zip(groups, speakers.offset, strict=True)
            ]
            speakers = self._enroller.enrol(join_stats(realigned), sizes)
        return {"offset": speakers.offset} | ({"y": speakers.y} if speakers.y.size else {})

    def of_each(self, source: Source, rows: Ints, name: str) -> Array:
        """One array of each row's own model, which is enrolled now unless `source` holds models."""
        return (
            source.array(name, rows) if source.kind == "models" else self(source, list(rows[:, None]))[name]
        )
