"""The one reader of text lists.

Cells are separated by white space, commas or semicolons, and may be quoted. Blank lines and # comments are
passed over. A header is optional, and a title may stand above it.
"""

import csv
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np

from spkv.core.arrays import Array, Ints
from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath
from spkv.io.files.text import text_blocks
from spkv.io.lists.cells import SPACE, is_blank, separator_of, split_cells, split_off_first
from spkv.io.lists.headers import Roles, column_name, find_roles, looks_like_data
from spkv.io.lists.ids import LONGEST_ID, composed, excerpt, id_fault
from spkv.io.lists.plain_cells import plain_columns

log = logging.getLogger(__name__)

SAMPLE_LINES = 100
MOST_TITLE_LINES = 5
Row = tuple[int, list[str]]


class TableReader:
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
        title: list[tuple[int, str]] = []
        try:
            for at, (line, text) in enumerate(head[: MOST_TITLE_LINES + 1]):
                cells = split_cells(text, separator_of([text]))
                positions = find_roles(cells, roles)
                if ((roles and len(positions) == len(roles)) or is_header(cells)) and not looks_like_data(
                    cells
                ):
                    self.names, self.positions = [column_name(cell) for cell in cells], positions
                    self._header_line, title, head = line, head[:at], head[at + 1 :]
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
        if title:
            self._refuse_rows_in(title)
            log.info("%s: took the lines above the header on line %d for a title", path, self._header_line)

    def error(self, line: int, cause: str) -> SpkvError:
        return SpkvError(f"{self.path}, line {line}: {cause}")

    def repeated(self, what: str, first: int, second: int) -> SpkvError:
        return SpkvError(f"{self.path}, lines {first} and {second}: {what} is listed twice.")

    def checked_id(self, line: int, text: str) -> str:
        if fault := id_fault(text):
            raise self.error(line, fault)
        return composed(text)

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

    def blocks(self, wanted: list[int]) -> Iterator[tuple[Ints, list[Array]]]:
        """Many full rows at a time, for long lists: their line numbers, and the wanted columns as bytes."""
        for first, block in self._blocks:
            is_data = first > self._header_line
            if is_data and (columns := plain_columns(block, self._separator, self.width, wanted)):
                yield np.arange(first, first + len(columns[0]), dtype=np.uint32), columns
            elif rows := list(self._rows_of(first, block)):
                lines, cells = [line for line, _ in rows], [self.full_row(*row) for row in rows]
                yield (
                    np.array(lines, np.uint32),
                    [self._encoded(lines, [r[at] for r in cells]) for at in wanted],
                )

    def _refuse_rows_in(self, title: list[tuple[int, str]]) -> None:
        """Sorting or joining lists leaves rows above the header. A title has other cells, or is prose."""
        ids_are_words = any(_starts_as_prose(cells) for _, cells in self.sample)
        last_cells = {cell for _, cells in self.sample for cell in cells[-1:]}
        for line, text in title:
            cells = self._cells(line, text)
            fits = len(cells) >= self.width or len(cells) in (len(row) for _, row in self.sample)
            is_prose = _starts_as_prose(cells) and not (ids_are_words and len(cells) == self.width)
            if fits and cells and (not is_prose or cells[-1] in last_cells):
                raise self.error(
                    line,
                    f"'{excerpt(cells)}' looks like a row, but stands above the header on line "
                    f"{self._header_line}. Move the header to the top, or start a title with #.",
                )

    def _encoded(self, lines: list[int], cells: list[str]) -> Array:
        """Every cell takes the room of the longest, which is therefore checked first."""
        if len(longest := max(cells, key=len)) > LONGEST_ID:
            self.checked_id(lines[cells.index(longest)], longest)
        return np.array([cell.encode() for cell in cells], bytes)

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


def _starts_as_prose(cells: list[str]) -> bool:
    word = cells[0].split()[0].rstrip(":,") if cells and cells[0] else ""
    return word.isalpha() and word[0].isupper()


def _filled_lines(first: int, block: str) -> Iterator[tuple[int, str]]:
    return ((line, text) for line, text in enumerate(block.split("\n"), first) if not is_blank(text))
