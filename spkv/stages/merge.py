"""Join the shards that one command wrote with --shard I/N, given in any order.

The result is the archive that the command writes without --shard, and is up to date for that command. A
shard that is missing, given twice or from another run is an error.

Example:
  spkv merge shards/stats.*.h5 stats.h5
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from spkv.errors import SpkvError
from spkv.io.archive import Archive, is_hdf5
from spkv.io.archive.record import Record
from spkv.io.archive.shards import read_blocks, read_fixed, read_shard
from spkv.io.archive.writer import write_archive
from spkv.io.files.atomic import StrPath, refuse_input_as_output
from spkv.io.files.workspace import workspace
from spkv.options import flag_of
from spkv.stages.engine.build import is_up_to_date
from spkv.stages.engine.options import BuildOptions
from spkv.stages.engine.parts import join

MISSING_SHOWN = 100
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(BuildOptions):
    pass


def run(shards: Sequence[StrPath], archive: StrPath, options: Options = Options()) -> None:
    refuse_input_as_output(archive, shards)
    output = Path(archive)
    if is_hdf5(output) and Archive(output).kind == "shard":
        raise SpkvError(f"{archive} is a shard. Name the merged archive last, after all the shards.")
    paths, record = _in_order(shards)
    if is_up_to_date(output, record, record.build_key, options.force):
        return
    with workspace(output, record.build_key) as folder, write_archive(output, record, folder) as writer:
        writer.put(read_fixed(Archive(paths[0])))
        # One is open at a time: there may be more shards than a process may have files.
        join(writer, (block for path in paths for block in read_blocks(Archive(path))), record)
    log.info("wrote %s", archive)


def _in_order(shards: Sequence[StrPath]) -> tuple[list[StrPath], Record]:
    (_, total), whole = read_shard(Archive(shards[0], "shard"))
    found: dict[int, StrPath] = {}
    for path in shards:
        shard, record = read_shard(Archive(path, "shard"))
        if record.build_key != whole.build_key or shard.total != total:
            cause = _difference(whole, record) or f"they are shards of {total} and of {shard.total}"
            raise SpkvError(f"{shards[0]} and {path} do not belong together: {cause}.")
        if shard.number in found:
            raise SpkvError(f"Shard {shard} is given twice: {found[shard.number]} and {path}.")
        found[shard.number] = path
    if len(found) < total:
        missing = islice(
            (str(number) for number in range(1, total + 1) if number not in found), MISSING_SHOWN
        )
        raise SpkvError(
            f"{shards[0]} is one of {total} shards, and {total - len(found)} of them are missing. "
            f"Run {whole.stage} for these: {','.join(missing)}"
        )
    return [found[number] for number in sorted(found)], whole


def _difference(first: Record, second: Record) -> str | None:
    if first.build_key == second.build_key:
        return None
    if (first.stage, first.spkv_version) != (second.stage, second.spkv_version):
        return f"they come from {first.stage} {first.spkv_version} and {second.stage} {second.spkv_version}"
    for name, value in first.options.items():
        if value != second.options.get(name):
            return f"they were made with {first.stage} {flag_of(name)} {value} and {second.options.get(name)}"
    return "they were made from different inputs, or before and after a change to spkv"
