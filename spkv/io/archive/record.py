"""How an archive was made, and the hashes that say so."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spkv import __version__


def format_version(kind: str) -> int:
    """The version that archives of this kind are written in, and the newest that can be read."""
    return 2 if kind in ("system", "gallery") else 1


@dataclass(frozen=True)
class Record:
    """How an archive was made.

    inputs: the digests of the archives that its stage read. lineage: the records of all that went into it.
    """

    kind: str
    stage: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    build_key: str = ""
    spkv_version: str = __version__
    inputs: Sequence[str | None] = ()
    lineage: list[dict[str, Any]] = field(default_factory=list)


def digest_of(*values: Any) -> str:
    """A short hash of arrays and of anything that JSON can hold."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray) and value.dtype.kind != "U":
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        else:
            digest.update(json.dumps(value, sort_keys=True, default=lambda text: text.tolist()).encode())
    return digest.hexdigest()[:32]
