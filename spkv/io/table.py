"""The one reader of text lists.

Cells are separated by white space, commas or semicolons, and may be quoted. Blank lines and # comments are
passed over. A header is optional, and a title may stand above it.
"""

import csv
import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice

import numpy as np

from spkv.core.arrays import Ints
from spkv.core.trials import Column
from spkv.errors import SpkvError
from spkv.io.atomic import StrPath
from spkv.io.cells import SPACE, is_blank, separator_of, split_cells, split_off_first
from spkv.io.headers import Roles, column_name, find_roles, looks_like_data
from spkv.io.text import text_blocks

log = logging.getLogger(__name__)

SAMPLE_LINES = 100
MOST_TITLE_LINES = 5
LONGEST_ID = 1000
Row = tuple[int, list[str]]


class Table:
    """A list that is read once, by `rows` or by `blocks`.

    A line is the header if it names all of `roles`, or if `is_header` accepts its cells. With
    `rest_of_line`, the second cell of a list that is separated by white space runs to the end of the line.
    Empty cells count only under a header, or with `keep_empty`.

    names: the header's names, if there is one. positions: the column of each role that the header names.
    sample: the first rows. width: the number of columns.
    """

    def __init__(
        self,
        path: StrPath,
        roles: Roles,
        is_header: Callable[[list[str]], bool] = lambda cells: False,
        rest_of_line: bool = False,
        keep_empty: bool = False,
    ) -> None:
        self.path = path
        self.names: list[str] = []
        self.positions: dict[str, int] = {}
        self._rest_of_line, self._keep_empty = rest_of_line, keep_empty
        self._header_line = 0
        head = self._open()
        try:
            for at, (line, text) in enumerate(head[: MOST_TITLE_LINES + 1]):
                cells = split_cells(text, separator_of([text]))
                positions = find_roles(cells, roles)
                if ((roles and len(positions) == len(roles)) or is_header(cells)) and not looks_like_data(
                    cells
                ):
                    self.names, self.positions = [column_name(cell) for cell in cells], positions
                    self._header_line, head = line, head[at + 1 :]
                    if at:
                        log.info("%s: took the lines above the header on line %d for a title", path, line)
                    break
        except csv.Error as error:
            raise self.error(line, f"{error}.") from error
        if not head:
            raise SpkvError(f"{path}: the list is empty.")
        self._separator = separator_of(text for _, text in head)
        if self._separator == "\t" and not self.names:
            self._separator = SPACE  # without a header, tabs may just as well be there to align the columns
        self.sample = [(line, self._cells(line, text)) for line, text in head]
        self.width = len(self.names) or Counter(len(cells) for _, cells in self.sample).most_common(1)[0][0]

    def error(self, line: int, cause: str) -> SpkvError:
        return SpkvError(f"{self.path}, line {line}: {cause}")

    def repeated(self, what: str, first: int, second: int) -> SpkvError:
        return SpkvError(f"{self.path}, lines {first} and {second}: {what} is listed twice.")

    def checked_id(self, line: int, text: str) -> str:
        if fault := id_fault(text):
            raise self.error(line, fault)
        return _composed(text)

    def rows(self) -> Iterator[Row]:
        """Each row's line number and cells, however many they are."""
        for first, block in self._blocks:
            yield from self._rows_of(first, block)

    def full_row(self, line: int, cells: list[str]) -> list[str]:
        """A row that must have every column. Under a header, a spreadsheet's last cells may be empty."""
        if self.names and self._separator != SPACE:
            cells = cells + [""] * (self.width - len(cells))
        if len(cells) != self.width:
            others = "the header has" if self.names else "other lines have"
            hint = " Start a title or comment with #." if line == self.sample[0][0] else ""
            raise self.error(
                line, f"'{excerpt(cells)}' has {len(cells)} columns, but {others} {self.width}.{hint}"
            )
        return cells

    def blocks(self) -> Iterator[tuple[Ints, list[Sequence[str]]]]:
        """Many full rows at a time, for long lists: their line numbers and their columns."""
        for first, block in self._blocks:
            if columns := self._plain_columns(first, block):
                yield np.arange(first, first + len(columns[0]), dtype=np.uint32), columns
            elif rows := list(self._rows_of(first, block)):
                lines = np.array([line for line, _ in rows], np.uint32)
                yield lines, list(zip(*(self.full_row(*row) for row in rows), strict=True))

    def _open(self) -> list[tuple[int, str]]:
        """The first lines that hold anything. They are kept to be read again."""
        blocks = text_blocks(self.path)
        seen: list[tuple[int, str]] = []
        head: list[tuple[int, str]] = []
        while len(head) < SAMPLE_LINES and (block := next(blocks, None)):
            if lines := list(islice(_filled_lines(*block), SAMPLE_LINES - len(head))):
                seen.append(block)
                head += lines
        self._blocks = chain(seen, blocks)
        return head

    def _rows_of(self, first: int, block: str) -> Iterator[Row]:
        for line, text in _filled_lines(first, block):
            if line > self._header_line:
                yield line, self._cells(line, text)

    def _cells(self, line: int, text: str) -> list[str]:
        separator = self._separator
        if separator == "\t" and not 0 < text.strip().count("\t") < len(self.names):
            separator = SPACE
        if self._rest_of_line and separator == SPACE and len(self.names) <= 2:
            return split_off_first(text)
        try:
            cells = split_cells(text, separator)
        except csv.Error as error:
            raise self.error(line, f"{error}.") from error
        return cells if self.names or self._keep_empty else [cell for cell in cells if cell]

    def _plain_columns(self, first: int, block: str) -> list[Sequence[str]] | None:
        """The columns of a block that is only full rows of bare words, cut with no loop over lines."""
        if first <= self._header_line or '"' in block or "#" in block:
            return None
        lines, step = block.count("\n"), self.width + 1
        if self._separator != SPACE:
            others = SPACE + "\t".replace(self._separator, "")
            if block.count(self._separator) != lines * (step - 2) or any(each in block for each in others):
                return None
            block = block.replace(self._separator, SPACE)
        cells = block.replace("\n", " \0 ").split()
        if len(cells) != lines * step or cells[self.width :: step].count("\0") != lines:
            return None
        return [cells[at::step] for at in range(self.width)]


class ColumnBuilder:
    """Turns a column's cells into integers block by block, so that each distinct text is held once."""

    def __init__(self, table: Table, holds_ids: bool) -> None:
        self._table, self._holds_ids = table, holds_ids
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._parts: list[Ints] = []

    def add(self, cells: Sequence[str]) -> None:
        self._parts.append(np.fromiter(map(self._codes.__getitem__, cells), np.int32, len(cells)))

    def finish(self, lines: Ints) -> Column:
        codes, self._parts = np.concatenate(self._parts), []
        for code, text in enumerate(self._codes):
            if (self._holds_ids or len(text) > LONGEST_ID) and (fault := id_fault(text)):
                raise self._table.error(lines[np.argmax(codes == code)], fault)
        return Column.of(np.array([_composed(text) for text in self._codes])).take(codes)


def id_fault(text: str) -> str | None:
    """Why a text cannot be an id or a label."""
    if not text:
        return "a cell is empty."
    if len(text) > LONGEST_ID:
        return f"'{excerpt([text])}' is longer than {LONGEST_ID} characters."
    if text.split() != [text]:
        return f"'{excerpt([text])}' holds white space, which an id or label cannot. Use _ instead."
    return None


def excerpt(cells: Sequence[str]) -> str:
    """Cells for a message: short, and with no control characters to upset a terminal."""
    text = " ".join(cells)
    text = text if len(text) <= 80 else text[:77] + "..."
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _composed(text: str) -> str:
    """One spelling of each accented letter, as macOS and other systems differ."""
    return unicodedata.normalize("NFC", text)


def _filled_lines(first: int, block: str) -> Iterator[tuple[int, str]]:
    return ((line, text) for line, text in enumerate(block.split("\n"), first) if not is_blank(text))
