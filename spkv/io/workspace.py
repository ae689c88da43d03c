"""The hidden folder beside an output that holds its parts, checkpoints and temporary files."""

import fcntl
import glob
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spkv.errors import ResourceError, SpkvError


@contextmanager
def workspace(output: Path, key: str) -> Iterator[Path]:
    """The folder for building `output` under `key`. It outlives a kill, so that the next run resumes.

    Every writer holds a shared lock, which the system drops when its process dies. A folder whose lock
    can be taken exclusively therefore has no live writer.
    """
    output = output.resolve()
    folder = output.with_name(f".{output.name}.{key[:16]}.work")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with open(folder / "lock", "a+") as lock:
            with suppress(OSError):  # some network filesystems have no locks
                fcntl.flock(lock, fcntl.LOCK_SH)
            yield folder
    except SpkvError as error:
        if not isinstance(error, ResourceError):
            _remove_if_idle(folder)
        raise
    for leftover in output.parent.glob(f".{glob.escape(output.name)}.{'?' * 16}.work"):
        _remove_if_idle(leftover)


def _remove_if_idle(folder: Path) -> None:
    with suppress(OSError), open(folder / "lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder)
