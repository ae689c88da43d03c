"""Read vectors or features that another toolkit made: x-vectors, ECAPA embeddings, Kaldi's MFCCs...

Each FILE is one of:
  .scp    Kaldi's index of arks, or of .npy files. Paths start from the working directory.
  .npz    an array for each id, or just two arrays: the ids, and a row for each
  other   a Kaldi ark, binary or text, which may be gzipped or come from a pipe
  a Kaldi data directory: its feats.scp, or else its xvector.scp or ivector.scp, with its labels

--extractor names what made them. Archives of different extractors are never scored against each other.

Example:
  spkv import --extractor ecapa-voxceleb --utt2spk train/utt2spk train/xvector.scp train.h5
"""

import logging
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from spkv.core.arrays import Array, Float32, offsets_of
from spkv.core.items import Items
from spkv.errors import SpkvError, listing
from spkv.io.archive.writer import ArchiveWriter, item_arrays, write_archive
from spkv.io.datadir.lists import INDEXES
from spkv.io.exchange.readers import Entry, files_behind, read_entries
from spkv.io.files.atomic import StrPath
from spkv.io.files.stamps import stamp_of
from spkv.io.lists.ids import composed, id_fault
from spkv.options import option
from spkv.stages.data.import_labels import LabelOptions, labelled, read_lists
from spkv.stages.engine.build import Build

VALUES_AT_ONCE = 1 << 20
LARGEST_VALUE = 1e15  # its square must fit in float32
OUTLIER = 1e4  # one value this far above the rest would set a whole model's variances
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(LabelOptions):
    extractor: str = option(..., "A name for the model or front end.", pattern=r"\S.*", metavar="NAME")
    kind: Literal["vectors", "features"] | None = option(
        None, "By default vectors, unless the first array has several rows."
    )


def run(files: Sequence[StrPath], archive: StrPath, options: Options) -> None:
    folders = [Path(file) for file in files if os.path.isdir(file)]
    paths = [_index_in(path, options.kind) if path in folders else path for path in map(Path, files)]
    lists = read_lists(options, {folder: _index_in(folder, options.kind) for folder in folders})
    sources = [file for path in paths for file in files_behind(path)]
    # Nothing but its contents would tell what a pipe brings, so it is always read.
    stamps = [stamp_of(file) if os.path.isfile(file) else uuid.uuid4().hex for file in sources]
    contents = [[os.path.abspath(file) for file in sources], stamps, [each.values for each in lists.values()]]
    build = Build("import", archive, options, contents=[*contents, list(lists)], files=sources)
    if build.is_up_to_date():
        return
    entries = chain.from_iterable(map(_some_entries, paths))
    first = next(entries)
    kind = options.kind or ("features" if first.values.squeeze().ndim > 1 else "vectors")
    width = first.values.shape[-1] if kind == "features" and first.values.ndim else first.values.size
    # The width is part of the fingerprint, in case one name is given to two models.
    fingerprints = {"extractor": options.extractor, "vector length": str(width)}
    if kind == "features":
        fingerprints = {"front_end": f"{width}:{options.extractor}"}
    record = build.record(kind, fingerprints)
    with build.workspace() as folder, write_archive(archive, record, folder) as writer:
        checked = _checked(chain([first], entries), kind, width)
        items = labelled(_write_rows(writer, checked, kind), lists)
        writer.put(item_arrays(items) | ({"offsets": offsets_of(items.frames)} if kind == "features" else {}))
    log.info("wrote %s: %s of %d utterances, %d values wide", archive, kind, len(items), width)


def _index_in(folder: Path, kind: str | None) -> Path:
    names = INDEXES[1:] if kind == "vectors" else INDEXES
    if not (found := [folder / name for name in names if (folder / name).exists()]):
        raise SpkvError(f"{folder} has no {' or '.join(names)}.")
    return found[0]


def _some_entries(path: Path) -> Iterator[Entry]:
    entries = read_entries(path)
    if (first := next(entries, None)) is None:
        raise SpkvError(f"{path} is empty.")
    return chain([first], entries)


def _checked(entries: Iterable[Entry], kind: str, width: int) -> Iterator[tuple[str, Float32]]:
    """Each id with its rows. All the entries that cannot be used are reported together, at the end."""
    problems = []
    seen: dict[str, str] = {}
    for name, values, place in entries:
        name = composed(name)
        if fault := id_fault(name):
            problems.append(f"{place}: {fault}")
        elif name in seen:
            problems.append(f"{place}: '{name}' is also in {seen[name]}.")
        elif fault := _fault(values, kind, width):
            problems.append(f"{place}: '{name}' {fault}.")
        elif not problems:
            yield name, values.astype(np.float32, copy=False).reshape(-1, width)
        seen[name] = place
    if problems:
        title = f"{len(problems)} entries cannot be used"
        raise SpkvError(listing(title, problems) if problems[1:] else problems[0])


def _fault(values: Array, kind: str, width: int) -> str | None:
    if values.dtype.kind not in "fiu" or not values.size or not values.ndim:
        return "holds no array of numbers"
    if kind == "vectors" and values.size != max(values.shape):
        return f"has the shape {values.shape}, but the first is a vector"
    if kind == "features" and values.ndim < 2:
        return "is a vector, not a matrix of frames"
    if (length := values.size if kind == "vectors" else values.shape[-1]) != width:
        return f"has length {length}, but the first has {width}"
    if kind == "features" and values.size != width * values.shape[-2]:
        return f"has the shape {values.shape}, not (frames, values)"
    if not (largest := float(np.abs(values).max())) <= LARGEST_VALUE:
        return "holds NaN" if np.isnan(largest) else f"holds a value of {largest:g}"
    if largest > OUTLIER and largest > OUTLIER * (np.quantile(np.abs(values), 0.9, method="lower") or np.inf):
        return f"holds a value of {largest:g}, over {OUTLIER:g} times as large as most of its others"
    return None if largest else "is all zeros"


def _write_rows(writer: ArchiveWriter, entries: Iterable[tuple[str, Float32]], kind: str) -> Items:
    dataset, frames, size = "features" if kind == "features" else "vector", {}, 0
    batch: list[Float32] = []
    for name, rows in entries:
        if size > VALUES_AT_ONCE:
            writer.append(dataset, np.concatenate(batch))
            batch, size = [], 0
        frames[name] = len(rows) if kind == "features" else 0
        batch.append(rows)
        size += rows.size
    writer.append(dataset, np.concatenate(batch))
    return Items(np.array(list(frames)), np.array(list(frames.values())))
