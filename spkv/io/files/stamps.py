"""Telling that an input file, or spkv itself, has changed."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import xxhash

from spkv.io.files.atomic import StrPath


class Stamp(NamedTuple):
    """`mv` and `cp -p` keep a file's size and time, but not both its inode and its time of change."""

    size: int
    modified: int
    changed: int
    inode: int


def stamp_of(path: StrPath) -> Stamp:
    status = os.stat(path)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@cache
def code_digest() -> str:
    """A hash of spkv's own code and data, the same for every installation of them."""
    package, digest = Path(__file__).parents[2], xxhash.xxh3_128()
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", "bundled"})
        for name in sorted(name for name in names if name.endswith((".py", ".npz", ".css"))):
            if not name.startswith("."):  # an editor's lock or draft
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    digest.update(name.encode() + file.readall())
    return digest.hexdigest()
