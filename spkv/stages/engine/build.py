"""What every stage that writes an archive shares: the build key, the up-to-date check and the record."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spkv import __version__
from spkv.core.arrays import Array
from spkv.core.shard import Shard
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.archive.record import Record, digest_of
from spkv.io.archive.shards import read_shard, shard_key
from spkv.io.archive.writer import write_archive
from spkv.io.files.atomic import StrPath, refuse_input_as_output
from spkv.io.files.workspace import clear_workspace, workspace
from spkv.stages.engine.options import BuildOptions

log = logging.getLogger(__name__)


class Build:
    """One output of one stage.

    archives: the input archives, each in a fixed position (None for one that was not given).
    contents: whatever else decides the result, such as parsed lists; see `digest_of`.
    files: the other paths that were read, which the output must not replace.
    """

    def __init__(
        self,
        stage: str,
        output: StrPath,
        options: BuildOptions,
        archives: Sequence[Archive | None] = (),
        contents: Sequence[Any] = (),
        files: Sequence[StrPath] = (),
    ) -> None:
        given = [archive for archive in archives if archive is not None]
        refuse_input_as_output(output, [*files, *(archive.path for archive in given)])
        self.output = Path(output)
        self._force = options.force
        digests = [archive.digest if archive else None for archive in archives]
        self.key = digest_of(stage, __version__, options.recorded(), digests, *contents)
        self.shard = Shard.parse(text) if (text := getattr(options, "shard", None)) else None
        self._output_key = shard_key(self.key, self.shard)
        lineage: dict[str, dict[str, Any]] = {}
        for entry in (entry for archive in given for entry in archive.history()):
            lineage.setdefault(entry["digest"], entry)
        self._record = Record(
            "", stage, options.recorded(), {}, self.key, __version__, digests, [*lineage.values()]
        )

    def is_up_to_date(self) -> bool:
        return is_up_to_date(self.output, self._output_key, self._force, self.shard)

    def record(self, kind: str, fingerprints: Mapping[str, str]) -> Record:
        return replace(self._record, kind=kind, fingerprints=fingerprints)

    def workspace(self) -> AbstractContextManager[Path]:
        return workspace(self.output, self._output_key)

    def write(self, kind: str, fingerprints: Mapping[str, str], arrays: Mapping[str, Array]) -> None:
        """Write an archive that fits in memory."""
        record = self.record(kind, fingerprints)
        with self.workspace() as folder, write_archive(self.output, record, folder) as writer:
            writer.put(arrays)
        log.info("wrote %s", self.output)


def is_up_to_date(output: Path, key: str, force: bool, shard: Shard | None = None) -> bool:
    """Whether there is nothing to do. Refuses an output path that holds anything but an archive."""
    if not output.exists() or (output.is_file() and output.stat().st_size == 0):
        return False
    try:
        existing = Archive(output)
    except SpkvError as error:
        raise SpkvError(f"The output will not be overwritten. {error}") from error
    if shard and (existing.kind != "shard" or read_shard(existing)[0].number != shard.number):
        raise SpkvError(f"{output} holds something other than shard {shard.number}. Give each its own name.")
    if force or existing.record.build_key != key:
        return False
    clear_workspace(output, key)
    log.info("%s is up to date", output)
    return True
