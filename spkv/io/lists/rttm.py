"""NIST's RTTM: who speaks from when to when."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from spkv.core.arrays import Float64
from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath
from spkv.io.lists.ids import excerpt
from spkv.io.lists.numbers import parse_number
from spkv.io.lists.table import TableReader

_OTHER_KINDS = "A/P CB EDIT FILLER IP LEXEME NON-LEX NON-SPEECH NOSCORE NO_RT_METADATA SEGMENT SPKR-INFO SU"
OTHER_KINDS = frozenset(_OTHER_KINDS.split())


def rttm_lines(file: str, stretches: Iterable[Iterable[float]], speaker: str = "speech") -> Iterator[str]:
    for start, end in stretches:
        yield f"SPEAKER {file} 1 {start:.3f} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>"


def read_rttm(path: StrPath) -> dict[str, dict[str, Float64]]:
    """For each file and each of its channels, the stretches in which anybody speaks."""
    table = TableReader(path, {})
    files: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for line, cells in table.rows():
        kind, _, _, *times = [*cells, *[""] * 5][:5]
        start, length = map(parse_number, times)
        is_text = kind.upper() != "SPEAKER" and np.isnan(start)  # a title, a header or a comment
        if is_text or kind.startswith(";;") or kind.upper() in OTHER_KINDS:
            continue
        if kind.upper() != "SPEAKER" or not (0 <= start < np.inf and 0 <= length < np.inf):
            raise table.error(line, f"'{excerpt(cells)}' must be 'SPEAKER file channel start duration ...'.")
        files[table.checked_id(line, cells[1])][cells[2]].append((start, start + length))
    if not files:
        raise SpkvError(f"{path} is not RTTM: no line starts with SPEAKER.")
    return {name: {key: np.array(each) for key, each in channels.items()} for name, channels in files.items()}
