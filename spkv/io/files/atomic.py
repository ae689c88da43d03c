"""Writing a file so that it is whole or absent."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from spkv.errors import SpkvError
from spkv.io.files.workspace import scratch_folder, temporary_in, write_error

StrPath = str | os.PathLike[str]


def is_hdf5(path: StrPath) -> bool:
    if not os.path.isfile(path):  # looking into a pipe would consume it
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x89HDF"


def refuse_input_as_output(output: StrPath, inputs: Iterable[StrPath]) -> None:
    if os.path.exists(output) and any(os.path.exists(p) and os.path.samefile(p, output) for p in inputs):
        raise SpkvError(f"{output} is both an input and the output. Choose another output path.")


@contextmanager
def atomic_path(
    path: StrPath,
    scratch: Path | None = None,
    durable: bool = True,
    keep_as: str = "",
    is_archive: bool = False,
) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` if the block succeeds.

    It lies beside `path`, or in the workspace `scratch`. A durable file is on the disk before it gets its
    name, so that not even a power cut leaves the name without the contents. With `keep_as` the file has
    that name in `scratch`, and stays there if the block fails.
    """
    target = Path(path).resolve()  # write through a symbolic link, not over it
    if target.exists() and not target.is_file():
        raise SpkvError(f"{path} is not a regular file. Choose another output path.")
    if not is_archive and is_hdf5(target):
        raise SpkvError(f"{path} is an archive and will not be overwritten. Choose another output path.")
    with nullcontext(scratch) if scratch else scratch_folder(target) as folder:
        temporary = folder / keep_as if keep_as else temporary_in(folder, target.suffix)
        try:
            yield temporary
            if durable:
                with open(temporary, "rb+") as file:
                    os.fsync(file)
            os.replace(temporary, target)
        except OSError as error:
            if error.filename not in (None, temporary, str(temporary)):
                raise  # about a file that the block was reading
            raise write_error(path, error) from error
        finally:
            if not keep_as:
                temporary.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """All of them, or none."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(atomic_path(path)).write_bytes(content)
