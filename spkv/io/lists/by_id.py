"""The lists that have one line for each id."""

import os
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress

from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath
from spkv.io.lists.headers import ITEM, MODEL, SPEAKER, TEST, find_roles
from spkv.io.lists.ids import composed, excerpt
from spkv.io.lists.table import TableReader

_LABEL_NAMES = "label|value|gender|sex|handset|channel|lang|language|session|condition"


def keyed_rows(
    table: TableReader, roles: Sequence[str], faults: list[str] | None = None, names_people: bool = False
) -> Iterator[tuple[int, str, list[str]]]:
    """The line, the id and the other cells of each row of a list that names each id once.

    roles: the id's, then those of the other cells. A header may put them in any order among more columns.
    faults: where the message about a bad row goes; without it, the first one is raised.
    names_people: the ids are speakers, whose names may hold spaces.
    """
    seen: dict[str, int] = {}
    for line, cells in table.rows():
        try:
            if table.names:
                cells = table.full_row(line, cells)
                cells = [cells[table.positions[role]] for role in roles]
            name = cells[0] if cells else ""
            name = table.checked_id(line, _joined(name) if names_people else name)
            if seen.setdefault(name, line) != line:
                raise table.repeated(f"'{name}'", seen[name], line)
        except SpkvError as error:
            _report(error, faults)
        else:
            yield line, name, cells[1:]


def _joined(cell: str) -> str:
    """A spreadsheet's `Ann Lee` is `Ann_Lee`, as it is when it names a folder."""
    return "_".join(cell.split())


def _report(error: SpkvError, faults: list[str] | None) -> None:
    if faults is None:
        raise error
    faults.append(str(error))


def read_mapping(path: StrPath) -> dict[str, str]:
    """`id value`, as in utt2spk."""
    return {name: value for _, name, value in mapping_rows(path)}


def mapping_rows(path: StrPath, faults: list[str] | None = None) -> Iterator[tuple[int, str, str]]:
    owner, _, label = os.path.basename(path).lower().rpartition("2")
    ids = (SPEAKER, ITEM) if owner == "spk" else (ITEM, *MODEL, *TEST)
    own_name = [label] if label.isalpha() else []
    table = TableReader(path, {"id": ids, "value": (*own_name, SPEAKER, _LABEL_NAMES, ITEM)})
    for line, name, values in keyed_rows(table, ["id", "value"], faults, names_people=owner == "spk"):
        try:
            if len(values) != 1:
                raise table.error(line, f"'{excerpt([name, *values])}' must be an id and one value.")
            yield line, name, table.checked_id(line, _joined(values[0]))
        except SpkvError as error:
            _report(error, faults)


def read_enrolment(path: StrPath) -> dict[str, list[str]]:
    """`model utterance...`, as in spk2utt."""
    table = TableReader(path, {"model": MODEL, "utterance": (ITEM, f"({ITEM})s")})
    models: dict[str, list[str]] = {}
    first_lines: dict[str, int] = {}
    for line, cells in table.rows():
        at = table.positions.get("model", 0)
        model = table.checked_id(line, cells.pop(at) if at < len(cells) else "")
        if first_lines.setdefault(model, line) != line:
            raise table.repeated(f"'{model}'", first_lines[model], line)
        utterances = [table.checked_id(line, word) for cell in cells for word in cell.split()]
        if not utterances:
            raise table.error(line, f"'{model}' has no utterances.")
        if len(set(utterances)) < len(utterances):
            raise table.error(line, f"'{model}' has the same utterance twice.")
        models[model] = utterances
    return models


def read_ids(path: StrPath, known: Set[str], others: Set[str] = frozenset()) -> dict[str, int]:
    """The ids of any list, each with its line: the first column, or every cell if the lines run on with ids.

    known: the ids that may be meant. others: values that are no such ids, such as the labels beside them.
    """

    def is_header(cells: list[str]) -> bool:
        return known.isdisjoint(cells) and bool(find_roles(cells[:1], {"id": (SPEAKER, ITEM, "speakers")}))

    table = TableReader(path, {}, is_header)
    rows = [(line, [composed(_joined(cell)) for cell in cells]) for line, cells in table.rows() if cells]
    further = [cell for _, cells in rows for cell in cells[1:]]
    is_one_line = len(rows) == 1 and any(cell not in others for cell in further)
    runs_on = not table.names and (is_one_line or 2 * sum(map(known.__contains__, further)) > len(further))
    return {
        table.checked_id(line, name): line
        for line, cells in rows
        for name in (cells if runs_on else cells[:1])
    }


def line_of(path: StrPath, name: str) -> int | None:
    """The first line that holds an id, for a message. A pipe cannot be read again, so it gives None."""
    with suppress(SpkvError):
        if os.path.isfile(path):
            return next((line for line, cells in TableReader(path, {}).rows() if name in cells), None)
    return None
