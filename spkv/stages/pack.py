"""Put one or more systems and their calibration in one file, for `verify`.

INPUT is a calibration, or a score archive to pack one system without. Its history names the front ends,
backgrounds and cohorts, so the packed system is exactly the one that was measured. They are looked up by
their contents, in INPUT's folder and below; for an INPUT in `scores`, from the folder above.

`verify` gives likelihood ratios only if the calibration's speakers are in no training set or cohort.

Example:
  spkv pack exp/demo/calibration.h5 system.h5
"""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array, Text
from spkv.errors import SpkvError, listing
from spkv.io.archive import Archive, write_archive
from spkv.io.atomic import StrPath, refuse_input_as_output
from spkv.io.packed import part_group
from spkv.stages.build import Build
from spkv.stages.lineage import Node, lineage_of
from spkv.stages.options import BuildOptions, option
from spkv.stages.system_plan import Branch, Plan

log = logging.getLogger(__name__)
COPY_BYTES = 1 << 23


@dataclass(frozen=True, kw_only=True)
class Options(BuildOptions):
    search: tuple[Path, ...] = option(
        (), "Look for the parts in this folder too. May be repeated.", metavar="DIR"
    )


def run(input: StrPath, system: StrPath, options: Options = Options()) -> None:
    archive = Archive(input, "calibration", "scores")
    build = Build("pack", system, options, [archive])
    if build.is_up_to_date():
        return
    plan = Plan.of(lineage_of(archive))
    fixed = {node.digest: node for branch in plan.branches for node in branch.fixed()}
    whole = [*fixed.values(), *filter(None, [plan.calibration])]
    uses = [use for node in fixed.values() for use in _training_data(node)] if plan.calibration else []
    folder = archive.path.absolute().parent
    folders = [folder.parent if folder.name == "scores" else folder, *options.search]
    wanted = [*whole, *(branch.scoring for branch in plan.branches), *(data for data, _ in uses)]
    found = _locate(wanted, folders, {archive.digest: archive})
    refuse_input_as_output(system, [each.path for each in found.values()])
    no_ratio = "it has no calibration"
    if plan.calibration:
        no_ratio = _overlap(found[plan.calibration.digest].read("speakers"), uses, found)
    if no_ratio:
        log.warning("verify will give scores but no likelihood ratios: %s", no_ratio)

    with build.workspace() as scratch, write_archive(system, build.record("system", {}), scratch) as writer:
        writer.put({"no_ratio": np.array([no_ratio] if no_ratio else [], str)})
        for node in whole:
            for name, block, is_whole in _blocks(found[node.digest]):
                writer.append(part_group(node.digest) + name, block, growing=not is_whole)
        for digest, branch in {each.scoring.digest: each for each in plan.branches}.items():
            summary = _summary(branch, found[digest])
            writer.put({part_group(digest) + name: values for name, values in summary.items()})
    log.info("wrote %s: %s", system, ", ".join(plan.systems))


def _blocks(archive: Archive) -> Iterator[tuple[str, Array, bool]]:
    """Each dataset, in pieces if it is large, and whether the piece is all of it."""
    for name in archive.names():
        first_row, rows = archive.read(name, slice(1)), archive.shape(name)[0]
        step = max(1, rows if first_row.dtype.kind == "U" else COPY_BYTES // max(first_row.nbytes, 1))
        for start in range(0, max(rows, 1), step):
            yield name, archive.read(name, slice(start, start + step)), rows <= step


def _locate(
    nodes: Sequence[Node], folders: Sequence[Path], known: Mapping[str, Archive]
) -> dict[str, Archive]:
    found, missing = dict(known), {node.digest: node for node in nodes if node.digest not in known}
    suffixes = {Path(node.file).suffix for node in nodes}
    for path in (path for folder in folders for path in _files_under(folder) if path.suffix in suffixes):
        if not missing:
            break
        with suppress(SpkvError, OSError):  # not an archive, so not one of those sought
            if missing.pop((archive := Archive(path)).digest, None):
                found[archive.digest] = archive
    if missing:
        title = (
            f"These archives went into the system but are not in {' or '.join(map(str, folders))}. Give "
            "their folder with --search or, if they have been rebuilt, score and calibrate again"
        )
        raise SpkvError(listing(title, [f"{node.file} (made by {node.stage})" for node in missing.values()]))
    return found


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, children, names in os.walk(folder):
        children[:] = sorted(name for name in children if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names))


def _training_data(node: Node, where: Sequence[str] = ()) -> Iterator[tuple[Node, Sequence[str]]]:
    """The archives of items that a fixed part holds or has learnt from, each with the selection from it."""
    if node.kind in ("features", "stats", "models", "vectors"):
        yield node, where
    else:
        for each in node.given:
            yield from _training_data(each, node.options.get("where", ()))


def _overlap(speakers: Text, uses: Iterable[tuple[Node, Sequence[str]]], found: Mapping[str, Archive]) -> str:
    """Why the calibration does not count as held out, or nothing."""
    if not len(speakers):
        return "the calibration's speakers are unknown, so they cannot be shown to be held out"
    for digest, where in dict.fromkeys((node.digest, tuple(where)) for node, where in uses):
        archive = found[digest]
        labels = archive.items.label_or_blank("speaker")[archive.items.where(where)]
        if shared := sorted(set(" ".join(labels).split()).intersection(speakers.tolist())):
            return (
                f"the calibration is not on held-out speakers: {len(shared)} of them, such as '{shared[0]}', "
                f"are in {archive.path.name}, which is training data or a cohort"
            )
        if "" in labels:
            log.warning(
                "%s lacks speaker labels. Make sure that it has none of the calibration's", archive.path
            )
    return ""


def _summary(branch: Branch, scores: Archive) -> dict[str, Array]:
    """What `verify` needs of the raw scores: whom the branch serves, and its cohorts' mutual scores."""
    models, tests = scores.read_items("models/"), scores.read_items("tests/")
    conditions = (
        each for node in (branch.scoring, branch.sides[0]) for each in node.options.get("where", ())
    )
    names = dict.fromkeys(["gender", "handset", *(condition.partition("=")[0] for condition in conditions)])
    labels = {name: models.label_or_blank(name) for name in names} | {
        "test_handset": tests.label_or_blank("handset")
    }
    served = [
        f"{name}={value}" for name, values in labels.items() for value in sorted({*" ".join(values).split()})
    ]
    return {
        "served": np.array(served, str),
        "median_frames": np.array([np.median(models.frames), np.median(tests.frames)]),
        **({"zt_scores": scores.read("zt_scores")} if "zt_scores" in scores else {}),
    }
