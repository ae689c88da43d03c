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
    order = shuffled_rows(items.ids, seed)
    speakers, genders = _codes(items.label("speaker")), _codes(items.label_or_blank("gender"))
    origin_codes = [_codes(origin) for origin in origins]
    sessions = items.label_or_blank("session")
    random = np.random.default_rng(seed)
    models: list[Model] = []
    for speaker, rows in zip(*items.by_speaker(order), strict=True):
        first = len(models)
        for enrolment in _enrolments(rows, sessions, enrolment_size):
            is_apart = np.ones(len(items), bool)
            is_apart[enrolment] = False
            for codes in origin_codes:
                is_apart &= (codes < 0) | ~np.isin(codes, codes[enrolment])
            is_target = speakers == speakers[rows[0]]
            gender = genders[enrolment[0]]
            is_rival = ~is_target & (cross_gender | (gender < 0) | (genders < 0) | (genders == gender))
            targets, rivals = np.flatnonzero(is_apart & is_target), np.flatnonzero(is_apart & is_rival)
            if len(targets):
                tests = (_some(targets, most_targets, random), _some(rivals, most_nontargets, random))
                models.append(Model(f"{speaker}-m{len(models) - first + 1}", np.sort(enrolment), *tests))
            if len(models) - first == models_per_speaker or not len(targets):
                break
    return models


def _enrolments(rows: Ints, sessions: Text, size: int) -> list[Ints]:
    """One from each session. Files of unknown session enrol only a speaker who has no others."""
    names, groups = group_rows(sessions[rows])
    if known := [group for name, group in zip(names, groups, strict=True) if name]:
        return [rows[group[:size]] for group in sorted(known, key=lambda group: group[0])]
    size = max(1, min(size, len(rows) // 2))
    return [rows[start : start + size] for start in range(0, len(rows) - size + 1, size)]


def _codes(values: Text) -> Ints:
    return np.where(values == "", -1, np.unique(values, return_inverse=True)[1])


def _some(rows: Ints, most: int, random: np.random.Generator) -> Ints:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))
