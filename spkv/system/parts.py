"""Parts as data: a manifest of settings, and the arrays that it names.

A part is a frozen dataclass whose fields are settings, arrays or other parts, or a class with `state()` and
`from_state()`. The name that it is registered under and the names of its fields are the file format. So never
rename one, and give a new field a default that does what files without it did.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
import xxhash

from spkv.core.arrays import Array
from spkv.core.evaluation.calibration import Calibration
from spkv.core.evaluation.validation import Validation
from spkv.core.factors.jfa import Jfa
from spkv.core.factors.plda import Projection, TwoCovariance
from spkv.core.gmm.mixture import Gmm
from spkv.core.items import Items
from spkv.core.scoring.rounding import RoundedRows
from spkv.core.usual import Directions, Region, Trend
from spkv.errors import SpkvError
from spkv.io.manifest import Manifest

Class = TypeVar("Class", bound=type)
_TYPES: dict[str, Any] = {
    "calibration": Calibration,
    "directions": Directions,
    "gmm": Gmm,
    "items": Items,
    "jfa": Jfa,
    "projection": Projection,
    "region": Region,
    "rounded_rows": RoundedRows,
    "trend": Trend,
    "two_covariance": TwoCovariance,
    "validation": Validation,
}


def part(name: str) -> Callable[[Class], Class]:
    """Register a class under the name that manifests know it by."""

    def register(cls: Class) -> Class:
        _TYPES[name] = cls
        return cls

    return register


def manifest_of(root: Any) -> Manifest:
    names = {cls: name for name, cls in _TYPES.items()}
    parts: dict[str, dict[str, Any]] = {}
    arrays: dict[str, Array] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            # Text gets the least width that holds it, as it has when it is read back.
            array = np.array(value.tolist(), str) if value.dtype.kind == "U" else np.ascontiguousarray(value)
            arrays[key := _hash(f"{array.dtype}{array.shape}".encode(), array.reshape(-1).view(np.uint8))] = (
                array
            )
            return {"array": key}
        if type(value) in names:
            entry = {name: encoded(each) for name, each in _state(value).items()} | {
                "type": names[type(value)]
            }
            parts[key := _hash(json.dumps(entry, sort_keys=True).encode())] = entry
            return {"part": key}
        if isinstance(value, Mapping):
            return {"table": {name: encoded(each) for name, each in value.items()}}
        if isinstance(value, tuple | list):
            return [encoded(each) for each in value]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        raise SpkvError(f"A {type(value).__name__} is not one of spkv's parts, so it cannot be saved.")

    return Manifest(encoded(root)["part"], parts, arrays)


def restore(manifest: Manifest) -> Any:
    """The root part. Equal parts come back as one object, so the work of each is done once."""
    restored: dict[str, Any] = {}

    def decoded(value: Any) -> Any:
        match value:
            case {"array": key}:
                return manifest.arrays[key]
            case {"part": key}:
                if key not in restored:
                    state = {name: decoded(each) for name, each in manifest.parts[key].items()}
                    restored[key] = _from_state(state.pop("type"), state)
                return restored[key]
            case {"table": table}:
                return {name: decoded(each) for name, each in table.items()}
            case list():
                return tuple(map(decoded, value))
        return value

    return decoded({"part": manifest.root})


def _state(value: Any) -> dict[str, Any]:
    if hasattr(value, "state"):
        return value.state()
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, Items):
        value = replace(value, source="the system")  # not the path that they came from
    return {spec.name: getattr(value, spec.name) for spec in fields(value)}


def _from_state(name: str, state: dict[str, Any]) -> Any:
    if name not in _TYPES:
        raise SpkvError(f"it has a part '{name}', which this spkv does not know. Upgrade spkv.")
    try:
        return getattr(_TYPES[name], "from_state", _TYPES[name])(**state)
    except TypeError as error:
        raise SpkvError(f"its part '{name}' is not as this spkv knows it ({error}). Upgrade spkv.") from error


def _hash(*contents: Any) -> str:
    digest = xxhash.xxh3_128()
    for each in contents:
        digest.update(each)
    return digest.hexdigest()
