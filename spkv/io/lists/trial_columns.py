"""Which column of a list of trials holds what: by its name if there is a header, else by its values."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath
from spkv.io.lists.headers import ANSWER, MODEL, SCORE, TEST, find_roles
from spkv.io.lists.numbers import parse_number
from spkv.io.lists.table import TableReader

SIDES = {"model": MODEL, "test": TEST}
# These can only be answers. The rest could as well be flags, genders or ids.
_TARGET = "target tgt tar same genuine client"
_NONTARGET = "nontarget non-target non_target nontgt nontar non imp impostor imposter different"
_SURE = dict.fromkeys(_TARGET.split(), True) | dict.fromkeys([*_NONTARGET.split(), "non target"], False)
_YES, _NO = "true t yes y 1 +1 1.0", "false f no n 0 -1 0.0"
ANSWERS = _SURE | dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
GENDERS = {"m", "f", "male", "female"}
CHANNELS = {"a", "b"}


class Sides(NamedTuple):
    """channel: the column that says which side of the test's call is meant, as in NIST's tables."""

    model: int
    test: int
    channel: int | None


def open_trials(path: StrPath) -> TableReader:
    def is_header(cells: list[str]) -> bool:
        """Whatever the sides are called, no row of data has `label` or `score` for its answer."""
        ends = [cells[0], cells[-1]] if len(cells) >= 3 else []
        return bool(find_roles(ends, {"label": ANSWER[:1], "score": SCORE})) and not any(
            cell.lower() in ANSWERS or _is_number(cell) for cell in cells
        )

    table = TableReader(path, SIDES, is_header)
    if table.width < 2:
        raise table.error(table.sample[0][0], "a trial needs a model and a test, but there is one column.")
    return table


def side_columns(table: TableReader, value: int | None) -> Sides:
    """value: the column of the answer or score."""
    others = [at for at in range(table.width) if at != value]
    if len(table.positions) == len(SIDES):
        model, test = (table.positions[side] for side in SIDES)
    else:
        ids = [at for at in others if not _is_note(table, at)]
        model, test = (ids if len(ids) >= 2 else others)[:2]
        if table.positions.get("model") == test or table.positions.get("test") == model:
            model, test = test, model
    named = [at for at, name in enumerate(table.names) if name in ("side", "channel")]
    places = [at for at in (named if table.names else [test + 1]) if at in others and at != model]
    return Sides(model, test, next((at for at in places if _values(table, at) <= CHANNELS), None))


def answer_column(table: TableReader) -> int | None:
    if table.names:
        named = _named_column(table, "label", ANSWER)
        others = [at for at in range(table.width) if at not in table.positions.values()]
        found = [at for at in others if _mostly(table, at, ANSWERS if len(others) == 1 else _SURE)]
        return found[0] if named is None and len(found) == 1 else named
    if table.width < 3:
        return None
    columns = [at for at in range(table.width) if at != 1 and _mostly(table, at, ANSWERS)]
    columns = [at for at in columns if _mostly(table, at, _SURE)] or columns
    if len(columns) > 1 and any(map(_is_number, _values(table, columns[-1]))):  # not t and f, then
        columns = [at for at in columns if not _values(table, at) <= GENDERS]
    if len(columns) == 2 and columns[0] == 0 and not any(map(_is_number, _values(table, columns[1]))):
        del columns[0]  # the models are called 0 and 1
    if len(columns) > 1:
        raise _ambiguous(table, "answers", columns, "label")
    return columns[0] if columns else 2


def score_column(table: TableReader) -> int:
    if table.names:
        if (named := _named_column(table, "score", SCORE)) is not None:
            return named
        if table.width != 3 or len(table.positions) < len(SIDES):
            raise SpkvError(f"{table.path}: the header has no column called 'score'.")
        return 3 - sum(table.positions.values())
    if table.width < 3:
        raise table.error(table.sample[0][0], "a score file needs three columns: 'model test score'.")
    numeric = [at for at in range(table.width) if at != 1 and any(map(_is_number, _values(table, at)))]
    # Whole numbers may be ids or answers. A minus alone may be left of a decimal comma.
    marks = "-−.," if table.width == 3 else ".,"
    fractional = [at for at in numeric if any(_is_marked(cell, marks) for cell in _values(table, at))]
    if len(columns := fractional or numeric) > 1:
        raise _ambiguous(table, "scores", columns, "score")
    return columns[0] if columns else 2


def _ambiguous(table: TableReader, what: str, columns: Sequence[int], name: str) -> SpkvError:
    places = " or ".join(str(at + 1) for at in columns)
    advice = f"Add a header that calls one '{name}', and the two sides 'model' and 'test'."
    return table.error(table.sample[0][0], f"the {what} could be in column {places}. {advice}")


def _named_column(table: TableReader, role: str, patterns: Sequence[str]) -> int | None:
    sides: Collection[int] = table.positions.values() if len(table.positions) == len(SIDES) else ()
    names = ["" if at in sides else name for at, name in enumerate(table.names)]
    return find_roles(names, {role: patterns}).get(role)


def _sampled(table: TableReader, at: int) -> list[str]:
    return [cells[at].lower() for _, cells in table.sample if len(cells) == table.width] or [""]


def _values(table: TableReader, at: int) -> set[str]:
    return set(_sampled(table, at))


def _mostly(table: TableReader, at: int, words: Collection[str]) -> bool:
    cells = _sampled(table, at)
    return 2 * sum(cell in words for cell in cells) > len(cells)


def _is_note(table: TableReader, at: int) -> bool:
    """Whether a column holds answers, genders or scores, and so no ids."""
    values = _values(table, at)
    return values <= ANSWERS.keys() or values <= GENDERS or all(_is_marked(each, ".,") for each in values)


def _is_number(text: str) -> bool:
    return "_" not in text and not np.isnan(parse_number(text))


def _is_marked(text: str, marks: str) -> bool:
    return _is_number(text) and any(mark in text for mark in marks)
