"""Archives inside a packed system. Each lies in a group that is named by its digest."""

from spkv.core.arrays import Array
from spkv.io.archive.reader import Archive
from spkv.io.archive.record import Record


def part_group(digest: str) -> str:
    return f"parts/{digest}/"


class EmbeddedArchive(Archive):
    """An embedded archive, which reads like the original."""

    def __init__(self, packed: Archive, digest: str) -> None:
        self._packed, self._group = packed, part_group(digest)
        entry = next(entry for entry in packed.record.lineage if entry["digest"] == digest)
        own = {name: value for name, value in entry.items() if name not in ("file", "digest")}
        self.record = Record(**own, lineage=packed.record.lineage)
        self.path, self.digest, self.kind = packed.path / entry["file"], digest, self.record.kind

    def __contains__(self, name: str) -> bool:
        return self._group + name in self._packed

    def names(self, group: str = "") -> list[str]:
        return self._packed.names(self._group + group)

    def shape(self, name: str) -> tuple[int, ...]:
        return self._packed.shape(self._group + name)

    def read(self, name: str, rows: slice = slice(None)) -> Array:
        return self._packed.read(self._group + name, rows)
