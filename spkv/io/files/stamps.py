"""Telling that a file has changed, without reading it."""

import os
from typing import NamedTuple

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
