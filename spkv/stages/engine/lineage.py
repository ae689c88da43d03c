"""An archive's history as the commands that made it."""

from collections.abc import Mapping
from typing import Any

from spkv.options import flag_of


def command_line(entry: Mapping[str, Any]) -> str:
    """The command and the recorded options of one entry of `Archive.history()`."""
    words = [entry["stage"]]
    for name, value in entry["options"].items():
        if isinstance(value, bool):
            words.append(flag_of(name if value else f"no_{name}"))
        elif value is not None:
            words += [f"{flag_of(name)} {each}" for each in (value if isinstance(value, list) else [value])]
    return " ".join(words)
