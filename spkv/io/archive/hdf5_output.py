"""An HDF5 file for writing that survives a full disk.

Once a write has failed, the HDF5 library cannot close the file and crashes the process at exit. So it is
never told: it writes through a file that keeps the error for us to raise. It also works on a thread of its
own, since Ctrl-C would otherwise be raised inside one of those writes.
"""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import h5py

# From 1.10 on HDF5 checksums all its metadata, except variable-length strings, which are never written.
HDF5_LAYOUT = ("v110", "v110")
Result = TypeVar("Result")


class _PatientFile(io.FileIO):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.error: OSError | None = None
        self.writes: list[tuple[int, int]] = []

    def write(self, data: Any) -> int:
        left = memoryview(data)
        self.writes.append((self.tell(), len(left)))
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0


class Hdf5Output:
    def __init__(self, path: Path) -> None:
        self._raw, self._thread = _PatientFile(path), ThreadPoolExecutor(1)
        self._file: h5py.File = None

    def __enter__(self) -> "Hdf5Output":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._raw, self._thread:
            self._thread.submit(lambda: self._file and self._file.close()).result()
        if self._raw.error and not failure:
            raise self._raw.error

    def apply(self, action: Callable[[h5py.File], Result]) -> Result:
        return self._thread.submit(self._apply, action).result()

    @property
    def writes(self) -> list[tuple[int, int]]:
        """The position and size of each write of the last action. Chunks are written at once, not cached."""
        return self._raw.writes

    def _apply(self, action: Callable[[h5py.File], Result]) -> Result:
        self._raw.writes = []
        self._file = self._file or h5py.File(self._raw, "w", libver=HDF5_LAYOUT, rdcc_nbytes=0)
        result = action(self._file)
        if self._raw.error:
            raise self._raw.error
        return result
