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
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array
from spkv.errors import SpkvError, listing
from spkv.io.archive import Archive
from spkv.io.archive.packed import part_group
from spkv.io.archive.writer import ArchiveWriter, write_archive
from spkv.io.files.atomic import StrPath, refuse_input_as_output
from spkv.options import option
from spkv.stages.engine.build import Build
from spkv.stages.engine.lineage import Node, lineage_of
from spkv.stages.engine.options import BuildOptions
from spkv.stages.packed.held_out import training_data, why_not_held_out
from spkv.stages.packed.system_plan import Branch, Plan

log = logging.getLogger(__name__)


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
    uses = [use for node in fixed.values() for use in training_data(node)] if plan.calibration else []
    outlined = {b.sides[0].digest: b.sides[0] for b in plan.branches if b.sides[0].digest not in fixed}
    folder = archive.path.absolute().parent
    folders = [folder.parent if folder.name == "scores" else folder, *options.search]
    wanted = [*whole, *(branch.scoring for branch in plan.branches), *(data for data, _ in uses)]
    found = _locate([*wanted, *outlined.values()], folders, {archive.digest: archive})
    refuse_input_as_output(system, [each.path for each in found.values()])
    no_ratio = "it has no calibration"
    if plan.calibration:
        no_ratio = why_not_held_out(found[plan.calibration.digest].read("speakers"), uses, found)
    if no_ratio:
        log.warning("verify will give scores but no likelihood ratios: %s", no_ratio)

    with build.workspace() as scratch, write_archive(system, build.record("system", {}), scratch) as writer:
        writer.put({"no_ratio": np.array([no_ratio] if no_ratio else [], str)})
        for node in whole:
            _embed(writer, found[node.digest])
        for digest in outlined:
            writer.put({part_group(digest) + name: rows for name, rows in _outline(found[digest]).items()})
        for digest, branch in {each.scoring.digest: each for each in plan.branches}.items():
            summary = _summary(branch, found[digest])
            writer.put({part_group(digest) + name: values for name, values in summary.items()})
    log.info("wrote %s: %s", system, ", ".join(plan.systems))


def _embed(writer: ArchiveWriter, archive: Archive) -> None:
    for name in archive.names():
        for block in archive.blocks(name):
            writer.append(part_group(archive.digest) + name, block, len(block) < archive.shape(name)[0])


def _outline(models: Archive) -> dict[str, Array]:
    """A models archive without its models. What is left, such as an SVM's impostors, a scorer may need."""
    shared = (name for name in models.names() if not name.startswith("labels/"))
    return {name: models.read(name, slice(None if "/" in name else 0)) for name in shared}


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
