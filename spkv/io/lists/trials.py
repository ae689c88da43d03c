"""Trial lists, keys and other tools' scores."""

from collections.abc import Sequence

import numpy as np

from spkv.core.arrays import Array, Bools, Float64, Ints
from spkv.core.trials import Column, Key, Trials, trial_codes
from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath
from spkv.io.lists.column_builder import ColumnBuilder
from spkv.io.lists.ids import excerpt
from spkv.io.lists.numbers import parse_number
from spkv.io.lists.table import TableReader
from spkv.io.lists.trial_columns import ANSWERS, Sides, answer_column, open_trials, score_column, side_columns


def read_trials(path: StrPath) -> Trials:
    """`model test`, or a key, whose answers are ignored."""
    table = open_trials(path)
    return _read(table, side_columns(table, None))[0]


def read_key(path: StrPath) -> Key:
    """`model test target|nontarget`, or `1|0 model test`. Further columns are kept if a header names them."""
    table = open_trials(path)
    if (answer := answer_column(table)) is None:
        raise SpkvError(f"{path}: a key needs a column of answers: 'model test target|nontarget'.")
    sides = side_columns(table, answer)
    extras = {at: name for at, name in enumerate(table.names) if name and at not in (*sides[:2], answer)}
    if len(set(extras.values())) < len(extras):
        raise SpkvError(f"{path}: two columns of the header have the same name.")
    trials, lines, columns, _ = _read(table, sides, [answer, *extras])
    return Key(
        trials, parse_answers(table, lines, columns[0]), dict(zip(extras.values(), columns[1:], strict=True))
    )


def read_text_scores(path: StrPath) -> tuple[Trials, Float64]:
    """`model test score`, or `score model test`."""
    table = open_trials(path)
    score = score_column(table)
    trials, _, _, scores = _read(table, side_columns(table, score), numbers=score)
    return trials, scores


def parse_answers(table: TableReader, lines: Ints, column: Column) -> Bools:
    answers = [ANSWERS.get(text.lower()) for text in column.values.tolist()]
    if None in answers:
        row = int(np.argmax(np.array([answer is None for answer in answers])[column.codes]))
        raise table.error(lines[row], f"'{excerpt([column[row]])}' is neither 'target' nor 'nontarget'.")
    return np.array(answers)[column.codes]


def _read(
    table: TableReader, sides: Sides, texts: Sequence[int] = (), numbers: int | None = None
) -> tuple[Trials, Ints, list[Column], Float64]:
    """The trials, their line numbers, the columns `texts` and the column `numbers`."""
    builders = {at: ColumnBuilder(table, at in sides[:2]) for at in (*sides, *texts) if at is not None}
    line_parts, number_parts = [], [np.empty(0)]
    for lines, cells in table.blocks([*builders, *([] if numbers is None else [numbers])]):
        line_parts.append(lines)
        for builder, column in zip(builders.values(), cells, strict=False):
            builder.add(column)
        if numbers is not None:
            number_parts.append(_parse_scores(table, lines, cells[-1]))
    lines = np.concatenate(line_parts)
    columns = {at: builder.finish(lines) for at, builder in builders.items()}
    test = columns[sides.test]
    if sides.channel is not None:
        test = _with_channel(test, columns[sides.channel])
    trials = Trials(columns[sides.model], test)
    refuse_repeated_trials(table, lines, trials)
    return trials, lines, [columns[at] for at in texts], np.concatenate(number_parts)


def _with_channel(tests: Column, channels: Column) -> Column:
    """The two sides of a call are two tests: `segment_a` and `segment_b`."""
    count = len(channels.values)
    pairs, codes = np.unique(tests.codes.astype(np.int64) * count + channels.codes, return_inverse=True)
    endings = np.strings.add("_", np.strings.lower(channels.values))
    return Column.of(np.strings.add(tests.values[pairs // count], endings[pairs % count])).take(codes)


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
