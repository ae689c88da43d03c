"""Enrolment, for models, cohorts and the test side of Symmetric Scoring alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spkv.core.arrays import Array, Ints, Text
from spkv.core.factors.jfa import Enroller, Jfa
from spkv.core.gmm.statistics import collect_stats, join_stats
from spkv.core.items import Items
from spkv.errors import SpkvError, listing
from spkv.io.archive import Archive
from spkv.io.atomic import StrPath
from spkv.io.background import read_jfa
from spkv.io.lists import line_of, read_enrolment
from spkv.stages.common.source import Source


class Enrolment:
    """Turns groups of sessions into the arrays of a models archive: `offset`, and `y` with eigenvoices."""

    def __init__(self, jfa: Jfa, iterations: int = 1) -> None:
        self.ubm, self._enroller, self._iterations = jfa.ubm, Enroller(jfa), iterations

    @classmethod
    def from_record(cls, background: Archive, recorded: Mapping[str, Any]) -> "Enrolment":
        """The enrolment that a `map-adapt` run with these recorded options used."""
        return cls(read_jfa(background, recorded.get("relevance")), recorded.get("iterations", 1))

    def __call__(self, source: Source, groups: Sequence[Ints]) -> dict[str, Array]:
        sizes = np.array([len(rows) for rows in groups])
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


def sessions_of_models(
    items: Items, enroll: StrPath | None, per_utterance: bool = False
) -> tuple[Text, list[Ints]]:
    """The models in an enrolment list, sorted, and their rows in `items`.

    With no list there is a model for each speaker or, if speakers are unknown, for each utterance.
    """
    everything = np.arange(len(items))
    if per_utterance or (enroll is None and "speaker" not in items.labels):
        return items.ids, list(everything[:, None])
    if enroll is None:
        return items.by_speaker(everything)
    listed = dict(sorted(read_enrolment(enroll).items()))
    utterances = np.array([name for names in listed.values() for name in names])
    rows = items.find(utterances)
    refuse_unknown(utterances[rows < 0], enroll, items)
    bounds = np.cumsum([len(names) for names in listed.values()])[:-1]
    return np.array(list(listed)), [np.sort(group) for group in np.split(rows, bounds)]


def refuse_unknown(unknown: Text, list_path: StrPath, items: Items) -> None:
    """Fail if a list names ids that an archive lacks."""
    if len(unknown):
        line = line_of(list_path, str(unknown[0]))
        place = f"{list_path}, line {line}" if line else list_path
        message = f"{place}: '{unknown[0]}' is not in {items.source}"
        raise SpkvError(
            listing(f"{message}, and nor are", unknown[1:].tolist(), 10)
            if len(unknown) > 1
            else f"{message}."
        )
