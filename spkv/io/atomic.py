"""Writing a file so that it is whole or absent."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spkv.errors import ResourceError, SpkvError

StrPath = str | os.PathLike[str]


def refuse_input_as_output(output: StrPath, inputs: Iterable[StrPath]) -> None:
    if os.path.exists(output) and any(os.path.exists(p) and os.path.samefile(p, output) for p in inputs):
        raise SpkvError(f"{output} is both an input and the output. Choose another output path.")


@contextmanager
def atomic_path(path: StrPath, scratch: Path | None = None) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` if the block succeeds.

    It lies beside `path`, or in `scratch`, which must be on the same filesystem.
    """
    target = Path(path).resolve()  # write through a symbolic link, not over it
    if target.exists() and not target.is_file():
        raise SpkvError(f"{path} is not a regular file. Choose another output path.")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = (scratch or target.parent) / f".{uuid.uuid4().hex}.tmp{target.suffix}"
    try:
        yield temporary
        os.replace(temporary, target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ResourceError(f"{path}: cannot be written: {cause}.") from error
    finally:
        temporary.unlink(missing_ok=True)
