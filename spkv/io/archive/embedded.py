"""Archives inside a system of format version 1. Each lies in a group that is named by its digest."""

from spkv.core.arrays import Array
from spkv.io.archive.reader import Archive
from spkv.io.archive.record import Record


class EmbeddedArchive(Archive):
    """An embedded archive, which reads like the original."""

    def __init__(self, outer: Archive, digest: str) -> None:
        self._outer, self._group = outer, f"parts/{digest}/"
        entry = next(entry for entry in outer.record.lineage if entry["digest"] == digest)
        own = {name: value for name, value in entry.items() if name in Record.__annotations__}
        self.record = Record(**own, lineage=outer.record.lineage)
        self.path, self.digest, self.kind = outer.path / entry["file"], digest, self.record.kind

    def __contains__(self, name: str) -> bool:
        return self._group + name in self._outer

    def names(self, group: str = "") -> list[str]:
        return self._outer.names(self._group + group)

    def shape(self, name: str) -> tuple[int, ...]:
        return self._outer.shape(self._group + name)

    def read(self, name: str, rows: slice = slice(None)) -> Array:
        return self._outer.read(self._group + name, rows)
