"""Cutting thousands of tidy lines into columns at once, with no Python object for a cell."""

import re

import numpy as np

from spkv.core.arrays import Array, Ints, round_up
from spkv.io.lists.cells import SPACE

# Cells are UTF-8 bytes, padded with zeros to whole words, so that they can be hashed as integers.
WORD = 8
LONGEST_CELL = 256
_OTHER_SPACE = re.compile(r"[^\S \t\n]")


def plain_columns(block: str, separator: str, width: int, wanted: list[int]) -> list[Array] | None:
    """The wanted columns, or None unless every line is `width` bare words."""
    if '"' in block or "#" in block or (not block.isascii() and _OTHER_SPACE.search(block)):
        return None
    data = np.frombuffer(b"\n" + block.encode() + bytes(LONGEST_CELL), np.uint8)
    text = data[:-LONGEST_CELL]
    is_gap = text <= ord(SPACE) if separator == SPACE else (text <= ord(SPACE)) | (text == ord(separator))
    gaps = np.flatnonzero(is_gap)
    signs = text[gaps]
    is_newline = signs == ord("\n")
    starts, lengths = gaps[:-1] + 1, np.diff(gaps) - 1
    is_separator = signs == ord(separator)
    opens_line = is_newline[:-1]
    if separator == SPACE:
        is_separator |= signs == ord("\t")
        if not lengths.all():  # runs of white space
            filled = np.flatnonzero(lengths)
            opens_line = np.diff(np.cumsum(is_newline)[filled], prepend=0) > 0
            starts, lengths = starts[filled], lengths[filled]
    lines = np.count_nonzero(is_newline) - 1
    is_tidy = len(starts) == lines * width and opens_line[::width].all() and (is_newline | is_separator).all()
    if not is_tidy or lengths.min() == 0 or lengths.max() > LONGEST_CELL:
        return None
    return [_padded_cells(data, starts[at::width], lengths[at::width]) for at in wanted]


def _padded_cells(data: Array, starts: Ints, lengths: Ints) -> Array:
    size = round_up(int(lengths.max()), WORD)
    windows = np.ndarray(len(data) - size + 1, f"V{size}", data, strides=(1,))
    masks = (np.tri(size + 1, size, -1, np.uint8) * 255).view(windows.dtype).ravel()
    return (windows[starts].view(np.uint64) & masks.take(lengths).view(np.uint64)).view(f"S{size}")
