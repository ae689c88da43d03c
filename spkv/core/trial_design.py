"""Choosing models and trials from labelled utterances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Ints, Text, group_rows
from spkv.core.items import Items
from spkv.core.sampling import shuffled_rows


@dataclass(frozen=True)
class Model:
    """Rows of the utterances: those that enrol it, and those that it is tried on."""

    name: str
    enrolment: Ints
    targets: Ints
    nontargets: Ints


def design_trials(
    items: Items,
    origins: Sequence[Text],
    *,
    models_per_speaker: int,
    enrolment_size: int,
    most_targets: int,
    most_nontargets: int,
    cross_gender: bool,
    seed: int,
) -> list[Model]:
    """Models that have a target trial, each enrolled within one session where sessions are known.

    origins: what a model's enrolment and its tests must not share, such as the session; "" matches nothing.
    """
    genders, sessions = items.label_or_blank("gender"), items.label_or_blank("session")
    recordings = items.label_or_blank("recording")
    candidates = {
        gender: np.flatnonzero(cross_gender | (gender == "") | (genders == "") | (genders == gender))
        for gender in np.unique(genders)
    }
    rows_by_origin = [(origin, dict(zip(*group_rows(origin), strict=True))) for origin in origins]
    random = np.random.default_rng(seed)
    models: list[Model] = []
    for speaker, rows in zip(*items.by_speaker(shuffled_rows(items.ids, seed)), strict=True):
        enrolments = _enrolments(rows, sessions, recordings, enrolment_size)
        for number, enrolment in enumerate(enrolments[:models_per_speaker], 1):
            alike = (of[name] for origin, of in rows_by_origin for name in set(origin[enrolment]) if name)
            related = np.concatenate([enrolment, *alike])
            targets = _some(np.sort(rows), related, most_targets, random)
            if not len(targets):
                break
            others = candidates[genders[enrolment[0]]]
            rivals = _some(others, np.append(related, rows), most_nontargets, random)
            models.append(Model(f"{speaker}-m{number}", np.sort(enrolment), targets, rivals))
    return models


def _enrolments(rows: Ints, sessions: Text, recordings: Text, size: int) -> list[Ints]:
    """One from each session. Files of unknown session enrol only a speaker who has no others."""
    names, groups = group_rows(sessions[rows])
    if names.tolist() == [""] and len(set(recordings[rows].tolist())) < len(rows):
        # Segments from every recording would leave none to test on.
        names, groups = group_rows(recordings[rows])
    if known := [group for name, group in zip(names, groups, strict=True) if name]:
        return [rows[group[:size]] for group in sorted(known, key=lambda group: group[0])]
    size = max(1, min(size, len(rows) // 2))
    return [rows[start : start + size] for start in range(0, len(rows) - size + 1, size)]


def _some(rows: Ints, barred: Ints, most: int, random: np.random.Generator) -> Ints:
    """Up to `most` of the sorted rows, less the barred ones, in a time that does not grow with the rows."""
    places = np.searchsorted(rows, barred).clip(max=len(rows) - 1)
    gaps = np.unique(places[rows[places] == barred])
    count = len(rows) - len(gaps)
    chosen = np.arange(count) if count <= most else np.sort(random.choice(count, most, replace=False))
    return rows[chosen + np.searchsorted(gaps - np.arange(len(gaps)), chosen, "right")]
