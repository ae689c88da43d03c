"""An HDF5 file for writing that survives a full disk.

Once a write has failed, the HDF5 library cannot close the file and crashes the process at exit. So it is
never told: it writes through a file that keeps the error for us to raise. It also works on a thread of its
own, since Ctrl-C would otherwise be raised inside one of those writes.
"""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

# From 1.10 on HDF5 checksums all its metadata, except variable-length strings, which are never written.
HDF5_LAYOUT = ("v110", "v110")


class _PatientFile(io.FileIO):
    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data)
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
        self._raw, self._thread = _PatientFile(path, "w+"), ThreadPoolExecutor(1)
        self._file: h5py.File = None

    def __enter__(self) -> "Hdf5Output":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._raw, self._thread:
            self._thread.submit(lambda: self._file and self._file.close()).result()
        if self._raw.error and not failure:
            raise self._raw.error

    @contextmanager
    def doing(self, action: Callable[[h5py.File], None]) -> Iterator[None]:
        """Apply `action` to the file while the block runs."""
        done = self._thread.submit(self._apply, action)
        yield
        done.result()

    def _apply(self, action: Callable[[h5py.File], None]) -> None:
        self._file = self._file or h5py.File(self._raw, "w", libver=HDF5_LAYOUT)
        action(self._file)
        if self._raw.error:
            raise self._raw.error
