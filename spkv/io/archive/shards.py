"""Shard archives: what one job of an array makes of a stage's output."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from spkv.core.arrays import Array
from spkv.core.shard import Shard
from spkv.io.archive.reader import Archive
from spkv.io.archive.record import Record, digest_of

# What `merge` needs: the shard's place, and the kind and build key of the whole.
PLACE, WHOLE = "shard/place", "shard/whole"
# The first shard holds the arrays that come from no chunk.
FIXED = "shard/fixed/"


def shard_key(key: str, shard: Shard | None) -> str:
    return digest_of(key, shard) if shard else key


def shard_record(whole: Record, shard: Shard) -> Record:
    return replace(whole, kind="shard", build_key=shard_key(whole.build_key, shard))


def shard_arrays(whole: Record, shard: Shard, fixed: Mapping[str, Array]) -> dict[str, Array]:
    own = {FIXED + name: values for name, values in fixed.items() if shard.number == 1}
    return {PLACE: np.array(shard), WHOLE: np.array([whole.kind, whole.build_key]), **own}


def read_shard(archive: Archive) -> tuple[Shard, Record]:
    """Which shard this is, and the record of the archive that it is a share of."""
    kind, key = archive.read(WHOLE).tolist()
    return Shard(*archive.read(PLACE).tolist()), replace(archive.record, kind=kind, build_key=key)


def read_fixed(first: Archive) -> dict[str, Array]:
    return {name: first.read(FIXED + name) for name in first.names(FIXED)}


def read_blocks(archive: Archive) -> Iterator[dict[str, Array]]:
    """What the shard's chunks gave, a few megabytes at a time."""
    names = [name for name in archive.names() if not name.startswith("shard/")]
    return ({name: block} for name in names for block in archive.blocks(name))
