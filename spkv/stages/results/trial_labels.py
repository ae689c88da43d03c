"""What is known about the two sides of a key's trials: speakers, and labels to break results down by."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkv.core.arrays import Ints, Text, group_rows
from spkv.core.trials import Column, Key
from spkv.errors import SpkvError, did_you_mean
from spkv.io.lists.by_id import read_mapping
from spkv.io.lists.spellings import respelled
from spkv.stages.results.score_files import SystemScores

log = logging.getLogger(__name__)
SIDES = ("model", "test")
UNKNOWN = "unknown"
MOST_GROUPS = 10_000


def _side_label(key: Key, systems: Sequence[SystemScores], side: str, name: str) -> Column:
    """A label of one side from the key, or else from the first archive that has it; "" where unknown."""
    if f"{side}_{name}" in key.columns:
        return key.columns[f"{side}_{name}"]
    ids: Column = getattr(key.trials, side)
    values = np.full(len(ids.values), "")
    for items in (system.sides[side] for system in systems if system.sides):
        if name in items.labels and (values == "").any():
            found = np.append(items.labels[name], "")[items.find(ids.values)]
            values = np.where(values == "", found, values)
    return Column(values, ids.codes)


def side_speakers(key: Key, systems: Sequence[SystemScores], utt2spk: Path | None) -> list[Column]:
    listed = read_mapping(utt2spk) if utt2spk else {}
    listed = {speaker: speaker for speaker in listed.values()} | listed  # a model may be named by its speaker
    sides = []
    for side in SIDES:
        ids: Column = getattr(key.trials, side)
        speakers = _side_label(key, systems, side, "speaker")
        if listed and f"{side}_speaker" not in key.columns:
            pairs = zip(
                respelled(ids.values, np.array(list(listed))).tolist(), speakers.values.tolist(), strict=True
            )
            speakers = Column(np.array([listed.get(name, known) for name, known in pairs]), ids.codes)
        sides.append(speakers)
    return sides


def known_speakers(key: Key, systems: Sequence[SystemScores], utt2spk: Path | None) -> Text:
    """The speakers in the trials, as far as they are known; none if that of any model is not."""
    models, tests = (
        side.values[np.flatnonzero(np.bincount(side.codes))] for side in side_speakers(key, systems, utt2spk)
    )
    return models[:0] if "" in models else np.union1d(models, tests[tests != ""])


def trial_speakers(
    key: Key, systems: Sequence[SystemScores], utt2spk: Path | None, purpose: str
) -> tuple[Column, Column]:
    """The speakers of the models and of the tests, with the same codes for the same speakers."""
    sides = side_speakers(key, systems, utt2spk)
    for side, ids, speakers in zip(SIDES, (key.trials.model, key.trials.test), sides, strict=True):
        if (unknown := (speakers.values == "")[speakers.codes]).any():
            remedy = f"Add it to {utt2spk}" if utt2spk else "Give --utt2spk"
            raise SpkvError(
                f"{purpose} needs the speaker of both sides of each trial, but that of the {side} "
                f"'{ids[int(unknown.argmax())]}' is unknown. {remedy}, or use a key with the columns "
                "model_speaker and test_speaker."
            )
    names = np.union1d(sides[0].values, sides[1].values)
    model, test = (Column(names, np.searchsorted(names, side.values)[side.codes]) for side in sides)
    if (clash := key.is_target & (model.codes != test.codes)).any():
        row = int(clash.argmax())
        raise SpkvError(
            f"{purpose} needs the true speakers, but the target trial '{key.trials.name(row)}' has two: "
            f"'{model[row]}' and '{test[row]}'. Correct the key, or give the speakers with --utt2spk."
        )
    return model, test


def _trial_label(key: Key, systems: Sequence[SystemScores], name: str) -> Column:
    """A key column, `model_LABEL`, `test_LABEL`, or LABEL: both sides' values, as `a/b` where they differ."""
    if column := key.columns.get(name, key.columns.get(name.lower())):
        return column
    side, _, label = name.partition("_")
    wanted = [(side, label)] if side in SIDES and label else [(side, name) for side in SIDES]
    columns = [_side_label(key, systems, side, label) for side, label in wanted]
    known = [column for column in columns if (column.values != "").any()]
    if not known:
        labels = {label for system in systems for items in system.sides.values() for label in items.labels}
        choices = sorted({*key.columns, *labels})
        raise SpkvError(
            f"--by {name}: neither the key's header nor a score archive has such a label. "
            f"They have: {', '.join(choices) or 'none'}.{did_you_mean(name, choices)}"
        )
    values, codes = _combinations(known)
    return Column(np.array(["/".join(dict.fromkeys(each)) for each in values]), codes)


def _combinations(columns: Sequence[Column]) -> tuple[list[list[str]], Ints]:
    """The combinations of values that occur, in sorted order, and which of them each row has."""
    combinations: list[list[str]] = [[]]
    codes: Ints = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct = Column.of(np.where(column.values == "", UNKNOWN, column.values))
        values: Text = distinct.values
        present, codes = np.unique(codes * len(values) + distinct.codes[column.codes], return_inverse=True)
        if len(present) > MOST_GROUPS:
            raise SpkvError(f"The trials fall into {len(present)} groups. The limit is {MOST_GROUPS}.")
        combinations = [
            [*combinations[code // len(values)], str(values[code % len(values)])] for code in present
        ]
    return combinations, codes


def trial_groups(key: Key, systems: Sequence[SystemScores], by: Sequence[str]) -> dict[str, Ints | slice]:
    """The rows of each condition, then of each value of each label within it, by a name for people."""
    conditions = [key.columns["condition"]] if "condition" in key.columns else []
    groups: dict[str, Ints | slice] = {} if conditions else {"all": slice(None)}
    for names in [[], *(each.split(",") for each in by if each != "condition" or not conditions)]:
        if columns := [*conditions, *(_trial_label(key, systems, name) for name in names)]:
            combinations, codes = _combinations(columns)
            prefixes = [""] * len(conditions) + [f"{name}=" for name in names]
            for values, rows in zip(combinations, group_rows(codes.astype(np.uint16))[1], strict=True):
                groups[" ".join(map(str.__add__, prefixes, values))] = rows
    return groups
