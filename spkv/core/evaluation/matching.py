"""Joining lists of trials by their ids."""

import numpy as np

from spkv.core.arrays import Ints, Text, places_in
from spkv.core.trials import Column, Trials

# A table of every (model, test) pair beats sorting while it has no more cells than this for each trial.
DENSE_CELLS = 8


def find_trials(wanted: Trials, among: Trials) -> Ints:
    """The row in `among` of each wanted trial, or -1."""
    # One more model and one more test stand for the ids that `among` lacks.
    width = len(among.test.values) + 1
    cells = (len(among.model.values) + 1) * width
    kind = np.promote_types(np.int32, np.min_scalar_type(-cells))
    present = among.model.codes.astype(kind) * width + among.test.codes
    sought = _recoded(wanted.model, among.model.values).astype(kind, copy=False) * width
    sought += _recoded(wanted.test, among.test.values)
    if np.array_equal(sought, present):
        return np.arange(len(sought))
    if cells <= DENSE_CELLS * len(present):
        table = np.full(cells, -1, np.int32)
        table[present] = np.arange(len(present), dtype=np.int32)
        return table[sought]
    order, sought_order = np.argsort(present), np.argsort(sought)  # sorted queries stay in the cache
    rows = np.empty(len(sought), np.int64)
    rows[sought_order] = order[np.searchsorted(present[order], sought[sought_order]).clip(max=len(order) - 1)]
    return np.where(present[rows] == sought, rows, -1)


def _recoded(column: Column, values: Text) -> Ints:
    return places_in(values, column.values, len(values)).astype(np.int32)[column.codes]
