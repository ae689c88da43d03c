"""Telling a header from a first row of data, by the words that people use for columns."""

import re
from collections.abc import Mapping, Sequence
from itertools import product

# Columns are asked for by role. Each role has patterns for the names that it goes by, the surest first.
Roles = Mapping[str, Sequence[str]]

_LONGEST_NAME = 40
_THING = "id|name|file|filename|path|wav|audio|utt|utterance|seg|segment|rec|recording|key"
_MORE = f"(_?({_THING})s?)*"
ITEM = f"({_THING}|session|sample){_MORE}"
SPEAKER = f"(spk|spkr|speaker|subject|person|client){_MORE}"
MODEL = (f"(model|enroll?|enroll?ment|train|ref|reference|known){_MORE}", SPEAKER)
TEST = (f"(test|probe|query|questioned|eval){_MORE}", ITEM)
ANSWER = (
    "label|answer|truth|(target|trial)_?type",
    "(is_?)?(target|tgt|same|same_speaker)",
    "key|class|type",
)
SCORE = ("scores?|llr|log_?lr|similarity",)


def column_name(cell: str) -> str:
    """`Model speaker` and `model-speaker` are `model_speaker`."""
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def looks_like_data(cells: Sequence[str]) -> bool:
    """Whether a line holds a number or an answer that no column is called, whatever its ids are."""
    return any(re.fullmatch(r"[-+]?\.?\d[\d.,e+-]*|non-?target|nan|-?inf", cell.lower()) for cell in cells)


def find_roles(cells: Sequence[str], roles: Roles) -> dict[str, int]:
    """The column of each role that these cells name. A role's own name wins over its other names."""
    names = [column_name(cell) for cell in cells]
    found = {role: names.index(role) for role in roles if role in names}
    for role, patterns in roles.items():
        for pattern, (at, name) in product(patterns, enumerate(names)):
            is_free = role not in found and at not in found.values()
            if is_free and len(name) <= _LONGEST_NAME and re.fullmatch(pattern, name):
                found[role] = at
    return found
