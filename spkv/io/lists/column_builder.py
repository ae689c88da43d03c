"""Turning a long column of text into integers, so that each distinct text is held once."""

from collections import defaultdict
from itertools import count

import numpy as np

from spkv.core.arrays import Array, Ints, round_up
from spkv.core.trials import Column
from spkv.io.lists.ids import composed, id_fault
from spkv.io.lists.plain_cells import WORD
from spkv.io.lists.table import TableReader

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
SLOTS_PER_TEXT = 4
FEWEST_SLOTS = 1 << 15


class ColumnBuilder:
    """A dictionary numbers the texts. Most cells never reach it: a hash table of arrays knows them."""

    def __init__(self, table: TableReader, holds_ids: bool) -> None:
        self._table, self._holds_ids = table, holds_ids
        self._codes: defaultdict[bytes, int] = defaultdict(count().__next__)
        self._parts: list[Ints] = []
        self._slot_texts, self._slot_codes = np.zeros(0, "S1"), np.zeros(0, np.int32)

    def add(self, cells: Array) -> None:
        self._make_room(cells.itemsize)
        cells = cells.astype(self._slot_texts.dtype, copy=False)
        slots = self._slots_of(cells)
        codes = self._slot_codes.take(slots)
        if len(new := np.flatnonzero(codes < 0)):
            taken, first = np.unique(slots[new], return_index=True)
            self._slot_texts[taken] = texts = cells[new[first]]
            self._slot_codes[taken] = self._looked_up(texts)
            codes = self._slot_codes.take(slots)
        collided = np.flatnonzero(self._slot_texts.take(slots) != cells)
        codes[collided] = self._looked_up(cells[collided])
        self._parts.append(codes)

    def finish(self, lines: Ints) -> Column:
        codes, self._parts = np.concatenate(self._parts), []
        texts = [text.decode() for text in self._codes]
        for code, text in enumerate(texts):
            if self._holds_ids and (fault := id_fault(text)):
                raise self._table.error(lines[np.argmax(codes == code)], fault)
        return Column.of(np.array([composed(text) for text in texts])).take(codes)

    def _looked_up(self, cells: Array) -> Ints:
        return np.fromiter(map(self._codes.__getitem__, cells.tolist()), np.int32, len(cells))

    def _make_room(self, size: int) -> None:
        """Start a larger table when the texts have outgrown this one."""
        slots = max(1 << (SLOTS_PER_TEXT * len(self._codes)).bit_length(), FEWEST_SLOTS)
        if slots > len(self._slot_codes) or size > self._slot_texts.itemsize:
            self._slot_texts = np.zeros(slots, f"S{round_up(max(size, self._slot_texts.itemsize), WORD)}")
            self._slot_codes = np.full(slots, -1, np.int32)

    def _slots_of(self, cells: Array) -> Ints:
        """Fibonacci hashing, a word at a time."""
        hashes = np.zeros(len(cells), np.uint64)
        for word in cells.view(np.uint64).reshape(len(cells), -1).T:
            hashes += word
            hashes ^= hashes >> 32
            hashes *= GOLDEN_RATIO
        return (hashes >> (65 - len(self._slot_codes).bit_length())).view(np.int64)
