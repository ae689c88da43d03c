"""What every stage that writes an archive shares: the build key, the up-to-date check and the record."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spkv import __version__
from spkv.core.arrays import Array
from spkv.core.shard import Shard
from spkv.errors import SpkvError
from spkv.io.archive import Archive, is_hdf5
from spkv.io.archive.record import Record, digest_of
from spkv.io.archive.shards import read_shard, shard_key
from spkv.io.archive.writer import write_archive
from spkv.io.files.atomic import StrPath, refuse_input_as_output
from spkv.io.files.stamps import code_digest
from spkv.io.files.workspace import clear_workspace, workspace
from spkv.stages.engine.options import BuildOptions
from spkv.stages.engine.training_speakers import TRAINED, voices_in, with_trained

# These commands may replace one another's archives. Every other command replaces only its own.
MAKERS = {
    "features": "extract-feats|cut-feats",
    "models": "map-adapt|train-svm",
    "vectors": "extract-(ivectors|embeddings)",
    "scores": "score-.*|custom-(scorer|normalization)|normalize",
}
ANY_NUMBER_OF_INPUTS = ("fuse-scores", "pool-scores", "apply-calibration")
log = logging.getLogger(__name__)


class Build:
    """One output of one stage.

    archives: the input archives, each in a fixed position (None for one that was not given).
    contents: whatever else decides the result, such as parsed lists; see `digest_of`.
    files: the other paths that were read, which the output must not replace.
    learns_from: those of the archives whose speakers must not be evaluated, each with its selection.
    """

    def __init__(
        self,
        stage: str,
        output: StrPath,
        options: BuildOptions,
        archives: Sequence[Archive | None] = (),
        contents: Sequence[Any] = (),
        files: Sequence[StrPath] = (),
        learns_from: Sequence[tuple[Archive, Sequence[str]]] = (),
    ) -> None:
        given = [archive for archive in archives if archive is not None]
        refuse_input_as_output(output, [*files, *(archive.path for archive in given)])
        self.output = Path(output)
        self._force, self._learns_from = options.force, learns_from
        digests = [archive.digest if archive else None for archive in archives]
        lineage: dict[str, dict[str, Any]] = {}
        for entry in (entry for archive in given for entry in archive.history()):
            first = lineage.setdefault(entry["digest"], entry)
            lineage[entry["digest"]] = with_trained(first, entry.get(TRAINED, ()))
        # Renamed speakers give the same model, and so the same digest.
        trained = [entry[TRAINED] for entry in lineage.values() if TRAINED in entry]
        self.key = digest_of(stage, code_digest(), options.recorded(), digests, trained, *contents)
        self.shard = Shard.parse(text) if (text := getattr(options, "shard", None)) else None
        self._output_key = shard_key(self.key, self.shard)
        self._record = Record(
            "", stage, options.recorded(), {}, self.key, __version__, digests, [*lineage.values()]
        )

    def is_up_to_date(self) -> bool:
        return is_up_to_date(self.output, self._record, self._output_key, self._force, self.shard)

    def record(self, kind: str, fingerprints: Mapping[str, str]) -> Record:
        if (
            not self._force
            and is_hdf5(self.output)
            and (old := Archive(self.output)).kind not in (kind, "shard")
        ):
            raise _in_the_way(old)
        lineage = {entry["digest"]: entry for entry in self._record.lineage}
        for archive, where in self._learns_from:
            lineage[archive.digest] = with_trained(lineage[archive.digest], voices_in(archive, where))
        return replace(self._record, kind=kind, fingerprints=fingerprints, lineage=[*lineage.values()])

    def note(self, archive: Archive, **facts: Any) -> None:
        """Add to what the lineage says of an input."""
        next(entry for entry in self._record.lineage if entry["digest"] == archive.digest).update(facts)

    def workspace(self) -> AbstractContextManager[Path]:
        return workspace(self.output, self._output_key)

    def write(self, kind: str, fingerprints: Mapping[str, str], arrays: Mapping[str, Array]) -> None:
        """Write an archive that fits in memory."""
        record = self.record(kind, fingerprints)
        with self.workspace() as folder, write_archive(self.output, record, folder) as writer:
            writer.put(arrays)
        log.info("wrote %s", self.output)


def is_up_to_date(output: Path, record: Record, key: str, force: bool, shard: Shard | None = None) -> bool:
    """Whether there is nothing to do. Refuses an output path that holds what `record` must not replace."""
    if not output.exists() or (output.is_file() and output.stat().st_size == 0):
        return False
    try:
        existing = Archive(output)
    except SpkvError as error:
        raise SpkvError(f"The output will not be overwritten. {error}") from error
    if shard and (existing.kind != "shard" or read_shard(existing)[0].number != shard.number):
        raise SpkvError(f"{output} holds something other than shard {shard.number}. Give each its own name.")
    if not force and not shard and not _may_replace(record, existing):
        raise _in_the_way(existing)
    if force or existing.record.build_key != key:
        return False
    clear_workspace(output, key)
    log.info("%s is up to date", output)
    return True


def _may_replace(record: Record, existing: Archive) -> bool:
    """Decided before the work starts. With the output forgotten, the last input stands in its place."""
    old = existing.record
    if old.stage != record.stage:
        return any(re.fullmatch(stages, record.stage) for kind, stages in MAKERS.items() if kind == old.kind)
    if record.stage in ANY_NUMBER_OF_INPUTS and any(old.inputs) and any(record.inputs):
        return not _input_names(old).isdisjoint(_input_names(record))
    return True


def _input_names(record: Record) -> set[str]:
    """Their file names and digests, of which a rerun keeps at least one."""
    given = [entry for entry in record.lineage if entry["digest"] in record.inputs]
    return {entry[field] for entry in given for field in ("file", "digest")}


def _in_the_way(existing: Archive) -> SpkvError:
    return SpkvError(
        f"{existing.path} is a '{existing.kind}' archive from {existing.record.stage}, and will not be "
        "overwritten. Name the output last, or use --force."
    )
