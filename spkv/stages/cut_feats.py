"""Cut each utterance's features into short sessions.

Cuts of one speaker differ mostly in what is said, so eigenchannels or PLDA trained on them learn to ignore
that, which helps short tests most. Cuts are named ID-1, ID-2... and keep their utterance's labels. Where
the front end removed an utterance's mean or variance, each cut loses its own.

Example:
  spkv cut-feats --frames 300 background.h5 cuts.h5
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spkv.core.arrays import Array, Float32, Ints, lengths_of
from spkv.core.features.transforms import remove_mean, standardize
from spkv.core.speech.stretches import split_stretches
from spkv.io.archive import Archive
from spkv.io.archive.writer import item_arrays
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import PerItemOptions
from spkv.stages.engine.parts import write_in_parts
from spkv.stages.engine.shared_options import where_option
from spkv.system.source import Source

NORMALIZATIONS = {"mean": remove_mean, "mean-variance": standardize}


@dataclass(frozen=True, kw_only=True)
class Options(PerItemOptions):
    frames: int = option(300, "An utterance is cut into equal parts of about this length.", low=10)
    where: tuple[str, ...] = where_option("utterances")


def run(feats: StrPath, cuts: StrPath, options: Options = Options()) -> None:
    archive = Archive(feats, "features")
    build = Build("cut-feats", cuts, options, [archive])
    if build.is_up_to_date():
        return
    source = Source.of(archive)
    normalize = NORMALIZATIONS.get(archive.history()[0]["options"].get("normalization"))
    rows = source.items.where(options.where)
    task = partial(_cut, source, options.frames, normalize)
    stretches = _stretches_of_cuts(archive, rows, options.frames) if "stretches" in archive else {}
    write_in_parts(
        build, options, "features", archive.record.fingerprints, task, source.chunks(rows), stretches
    )


def _cut_lengths(frames: int, length: int) -> Ints:
    count = max(round(frames / length), 1)
    return frames // count + (np.arange(count) < frames % count)


def _stretches_of_cuts(archive: Archive, rows: Ints, length: int) -> dict[str, Array]:
    frames, lengths = archive.items.frames, archive.read("stretch_frames")
    chosen = np.isin(np.searchsorted(np.cumsum(frames), np.cumsum(lengths)), rows)
    cuts = np.cumsum(np.concatenate([_cut_lengths(each, length) for each in frames[rows].tolist()]))
    stretches, lengths = split_stretches(archive.read("stretches")[chosen], lengths[chosen], cuts)
    return {"stretches": stretches, "stretch_frames": lengths}


def _cut(
    source: Source, length: int, normalize: Callable[[Float32], Float32] | None, rows: Ints
) -> dict[str, Array]:
    pieces = [
        np.split(each, np.cumsum(_cut_lengths(len(each), length))[:-1]) for each in source.utterances(rows)
    ]
    counts = lengths_of(pieces)
    cuts = [normalize(cut.T).T if normalize else cut for each in pieces for cut in each]
    items = source.items.take(np.repeat(rows, counts))
    ids = np.strings.add(items.ids, [f"-{number + 1}" for count in counts for number in range(count)])
    items = replace(items, ids=ids, frames=lengths_of(cuts))
    return {**item_arrays(items), "features": np.concatenate(cuts)}
