"""Trial lists, keys and other tools' scores."""

from collections.abc import Collection, Sequence

import numpy as np

from spkv.core.arrays import Array, Bools, Float64, Ints
from spkv.core.trials import Column, Key, Trials, trial_codes
from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath
from spkv.io.lists.column_builder import ColumnBuilder
from spkv.io.lists.headers import ANSWER, MODEL, SCORE, TEST, find_roles
from spkv.io.lists.ids import excerpt
from spkv.io.lists.table import TableReader

SIDES = {"model": MODEL, "test": TEST}
_TARGET = "target tgt tar true t yes y same genuine client 1 +1 1.0"
_NONTARGET = (
    "nontarget non-target non_target nontgt nontar non imp impostor imposter false f no n different 0 -1 0.0"
)
ANSWERS = dict.fromkeys(_TARGET.split(), True) | dict.fromkeys([*_NONTARGET.split(), "non target"], False)


def read_trials(path: StrPath) -> Trials:
    """`model test`, or a key, whose answers are ignored."""
    table = _open(path)
    sides = _layout(table, _answer_column(table))
    return _read(table, sides)[0]


def read_key(path: StrPath) -> Key:
    """`model test target|nontarget`, or `1|0 model test`. Further columns are kept if a header names them."""
    table = _open(path)
    if (answer := _answer_column(table)) is None:
        raise SpkvError(f"{path}: a key needs a column of answers: 'model test target|nontarget'.")
    sides = _layout(table, answer)
    extras = {at: name for at, name in enumerate(table.names) if name and at not in (*sides, answer)}
    if len(set(extras.values())) < len(extras):
        raise SpkvError(f"{path}: two columns of the header have the same name.")
    trials, lines, columns, _ = _read(table, sides, [answer, *extras])
    return Key(
        trials, parse_answers(table, lines, columns[0]), dict(zip(extras.values(), columns[1:], strict=True))
    )


def read_text_scores(path: StrPath) -> tuple[Trials, Float64]:
    """`model test score`, or `score model test`."""
    table = _open(path)
    score = _score_column(table)
    trials, _, _, scores = _read(table, _layout(table, score), numbers=score)
    return trials, scores


def parse_answers(table: TableReader, lines: Ints, column: Column) -> Bools:
    answers = [ANSWERS.get(text.lower()) for text in column.values.tolist()]
    if None in answers:
        row = int(np.argmax(np.array([answer is None for answer in answers])[column.codes]))
        raise table.error(lines[row], f"'{excerpt([column[row]])}' is neither 'target' nor 'nontarget'.")
    return np.array(answers)[column.codes]


def _open(path: StrPath) -> TableReader:
    def is_header(cells: list[str]) -> bool:
        """Whatever the sides are called, no row of data has `label` or `score` for its answer."""
        ends = (
            [cell for cell in (cells[0], cells[-1]) if cell.lower() not in ANSWERS] if len(cells) == 3 else []
        )
        return bool(find_roles(ends, {"label": ANSWER[:1], "score": SCORE})) and not any(
            cell.lower() in ANSWERS or _is_number(cell) for cell in cells
        )

    table = TableReader(path, SIDES, is_header)
    if table.width < 2:
        raise table.error(table.sample[0][0], "a trial needs a model and a test, but there is one column.")
    return table


def _layout(table: TableReader, value: int | None) -> Sequence[int]:
    """The columns of the model and the test, given that of the answer or score."""
    if len(table.positions) == len(SIDES):
        return [table.positions[side] for side in SIDES]
    others = [at for at in range(table.width) if at != value][:2]
    is_swapped = table.positions.get("model") == others[1] or table.positions.get("test") == others[0]
    return others[::-1] if is_swapped else others


def _sampled(table: TableReader, at: int) -> list[str]:
    return [cells[at] for _, cells in table.sample if len(cells) == table.width]


def _named_column(table: TableReader, role: str, patterns: Sequence[str]) -> int | None:
    """The column that the header gives this role, or else the only one beside the sides."""
    sides: Collection[int] = table.positions.values() if len(table.positions) == len(SIDES) else ()
    names = ["" if at in sides else name for at, name in enumerate(table.names)]
    return find_roles(names, {role: patterns}).get(role)


def _answer_column(table: TableReader) -> int | None:
    def holds_answers(at: int) -> bool:
        cells = _sampled(table, at)
        return 2 * sum(cell.lower() in ANSWERS for cell in cells) > len(cells)

    if table.names:
        named = _named_column(table, "label", ANSWER)
        others = [at for at in range(table.width) if at not in table.positions.values()]
        return others[0] if named is None and len(others) == 1 and holds_answers(others[0]) else named
    if table.width < 3:
        return None
    if holds_answers(0) and holds_answers(2) and all(map(_is_number, _sampled(table, 2))):
        raise table.error(
            table.sample[0][0],
            "the answers could be in the first column or the third. Add a header such as 'model test label'.",
        )
    return 0 if holds_answers(0) and not holds_answers(2) else 2


def _score_column(table: TableReader) -> int:
    if table.names:
        if (named := _named_column(table, "score", SCORE)) is not None:
            return named
        if table.width != 3 or len(table.positions) < len(SIDES):
            raise SpkvError(f"{table.path}: the header has no column called 'score'.")
        return 3 - sum(table.positions.values())
    line = table.sample[0][0]
    if table.width < 3:
        raise table.error(line, "a score file needs three columns: 'model test score'.")
    numeric = [at for at in range(table.width) if any(map(_is_number, _sampled(table, at)))]
    if len([at for at in numeric if at >= 2]) > 1:
        raise table.error(line, "several columns could be the score. Add a header that calls one 'score'.")
    fractional = [at for at in numeric if not all(cell.isdigit() for cell in _sampled(table, at))]
    return 0 if fractional == [0] and table.width == 3 else 2


def _read(
    table: TableReader, sides: Sequence[int], texts: Sequence[int] = (), numbers: int | None = None
) -> tuple[Trials, Ints, list[Column], Float64]:
    """The trials, their line numbers, the columns `texts` and the column `numbers`."""
    builders = {at: ColumnBuilder(table, holds_ids=at in sides) for at in (*sides, *texts)}
    line_parts, number_parts = [], [np.empty(0)]
    for lines, cells in table.blocks([*builders, *([] if numbers is None else [numbers])]):
        line_parts.append(lines)
        for builder, column in zip(builders.values(), cells, strict=False):
            builder.add(column)
        if numbers is not None:
            number_parts.append(_parse_scores(table, lines, cells[-1]))
    lines = np.concatenate(line_parts)
    model, test, *columns = (builder.finish(lines) for builder in builders.values())
    trials = Trials(model, test)
    refuse_repeated_trials(table, lines, trials)
    return trials, lines, columns, np.concatenate(number_parts)


def refuse_repeated_trials(table: TableReader, lines: Ints, trials: Trials) -> None:
    ordered = trial_codes(trials.model.codes, trials.test.codes)
    ordered.sort()
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        pairs = trial_codes(trials.model.codes, trials.test.codes)
        first, second = np.flatnonzero(pairs == repeated[0])[:2].tolist()
        raise table.repeated(f"the trial '{trials.name(first)}'", lines[first], lines[second])


def _parse_scores(table: TableReader, lines: Ints, column: Array) -> Float64:
    try:
        scores = np.fromiter(map(float, column.tolist()), np.float64, len(column))
    except ValueError:
        cells = np.strings.decode(column).tolist()
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        if commas and any("." in cell for cell in cells):
            cause = (
                f"the score '{excerpt([cells[commas[0]]])}' is ambiguous: scores have both commas and points."
            )
            raise table.error(lines[commas[0]], cause) from None
        scores = np.array([parse_number(cell) for cell in cells])
    if not (finite := np.isfinite(scores)).all():
        row = int(np.argmin(finite))
        raise table.error(
            lines[row], f"the score '{excerpt([column[row].decode()])}' is not a finite number."
        )
    return scores


def parse_number(text: str) -> float:
    """A number, perhaps with a decimal comma or a typographic minus; NaN for anything else."""
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan


def _is_number(text: str) -> bool:
    return "_" not in text and not np.isnan(parse_number(text))
