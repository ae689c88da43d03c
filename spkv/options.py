"""Options are declared once, as a dataclass. Flags, TOML keys, help and docs come from it."""

import math
import re
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from spkv.errors import UsageError


def option(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    above: float | None = None,
    below: float | None = None,
    pattern: str | None = None,
    metavar: str | None = None,
    affects_result: bool = True,
) -> Any:
    """Declare an option; a `default` of `...` makes it required.

    The field's type is bool, int, float, str, Path or a Literal; `X | None`; or `tuple[X, ...]` for a flag
    that repeats. `low` and `high` are inclusive bounds, `above` and `below` exclusive ones.
    """
    bounds = {"at least": low, "at most": high, "above": above, "below": below}
    metadata = {
        "help": help,
        "bounds": {words: bound for words, bound in bounds.items() if bound is not None},
        "pattern": pattern,
        "metavar": metavar,
        "affects_result": affects_result,
    }
    return field(default=MISSING if default is ... else default, metadata=metadata)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def value_type(annotation: Any) -> tuple[Any, bool]:
    """The type of one value, and whether the option repeats."""
    if get_origin(annotation) in (Union, UnionType):
        annotation = next(member for member in get_args(annotation) if member is not NoneType)
    return (get_args(annotation)[0], True) if get_origin(annotation) is tuple else (annotation, False)


@dataclass(frozen=True, kw_only=True)
class BaseOptions:
    """Checks and tidies its values, wherever they came from: flags, TOML or Python."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if value is None and spec.default is None:
                continue
            kind, repeats = value_type(spec.type)
            values = value if repeats and isinstance(value, list | tuple) else [value]
            checked = tuple(_checked(flag_of(spec.name), kind, spec.metadata, each) for each in values)
            object.__setattr__(self, spec.name, checked if repeats else checked[0])

    def recorded(self) -> dict[str, Any]:
        """The options that decide the result. Files are left out: it is their contents that count."""
        return {
            spec.name: getattr(self, spec.name)
            for spec in fields(self)
            if spec.metadata["affects_result"] and value_type(spec.type)[0] is not Path
        }


_HOLDS = {
    "at least": lambda value, bound: value >= bound,
    "at most": lambda value, bound: value <= bound,
    "above": lambda value, bound: value > bound,
    "below": lambda value, bound: value < bound,
}
_ACCEPTED: dict[type, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "text"),
    Path: ((str, Path), "a path"),
}


def _checked(flag: str, kind: Any, rules: Any, value: Any) -> Any:
    def refuse(wanted: str) -> UsageError:
        return UsageError(f"{flag} must be {wanted}, not {value!r}.")

    if get_origin(kind) is Literal:
        if str(value).lower() not in get_args(kind):
            raise refuse(f"one of {', '.join(get_args(kind))}")
        return value.lower()
    if hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    accepted, description = _ACCEPTED[kind]
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise refuse(description)
    if isinstance(value, float) and not math.isfinite(value):
        raise refuse("finite")
    for words, bound in rules["bounds"].items():
        if not _HOLDS[words](value, bound):
            raise refuse(f"{words} {bound}")
    if rules["pattern"] and not re.fullmatch(rules["pattern"], str(value)):
        raise refuse(f"of the form {rules['metavar']}")
    return kind(value)
