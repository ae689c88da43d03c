"""Cutting a line of a list into cells, whichever way it was saved."""

import csv
import re
from collections import Counter
from collections.abc import Iterable

SPACE = " "  # as a separator: any run of white space

_FIRST_SEPARATOR = re.compile(r'\s*(?:"[^"]*"|[^\s,;]*) *([,;\t])?')
_SPACED_NAME = re.compile(r"[^,;\t/]+([,;\t]) *[^\W\d_]+[\s,;]*")  # Ann Lee;f
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_IGNORED = re.compile(r'[\s,;"]*(#.*)?|sep=.')
_TRAILING_COMMENT = re.compile(r"\s#(\s.*)?$")


def is_blank(line: str) -> bool:
    """Whether a line is empty, a comment, or a spreadsheet's row of bare separators."""
    return _IGNORED.fullmatch(line) is not None


def separator_of(lines: Iterable[str]) -> str:
    """What follows the first cell on most lines. Commas further on may belong to paths or numbers."""
    matches = (_SPACED_NAME.fullmatch(line[:200]) or _FIRST_SEPARATOR.match(line) for line in lines)
    votes = Counter(match[1] or SPACE for match in matches if match)
    return max(SPACE + "\t,;", key=votes.__getitem__)


def split_cells(line: str, separator: str) -> list[str]:
    """The cells, unquoted and trimmed, without empty ones at the end."""
    if "#" in line and '"' not in line and separator == SPACE:
        line = _TRAILING_COMMENT.sub("", line)
    if '"' not in line:
        cells = line.split(None if separator == SPACE else separator)
    elif separator == SPACE:
        cells = [quoted or bare for quoted, bare in _WORD.findall(line)]
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def split_off_first(line: str) -> list[str]:
    """The first word, and the rest of the line as one cell."""
    cells = line.strip().split(None, 1)
    return [word[1] if (word := _WORD.fullmatch(cell)) and word[1] else cell for cell in cells]
