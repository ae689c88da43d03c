"""Collect each utterance's zero- and first-order Baum-Welch statistics against a UBM.

Later stages take statistics in place of features, which spares them the alignment.

Example:
  spkv acc-stats ubm.h5 feats.h5 stats.h5
"""

from dataclasses import dataclass
from functools import partial

from spkv.core.arrays import Array, Ints
from spkv.core.gmm.alignment import BEAM
from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import collect_stats
from spkv.io.archive import Archive, item_arrays, shared_fingerprints
from spkv.io.atomic import StrPath
from spkv.io.background import read_ubm
from spkv.stages.common.build import Build
from spkv.stages.common.options import PerItemOptions, option, where_option
from spkv.stages.common.parts import write_in_parts
from spkv.stages.common.source import Source


@dataclass(frozen=True, kw_only=True)
class Options(PerItemOptions):
    beam: float = option(
        BEAM, "A frame counts for the components within this many nats of its best.", above=0
    )
    where: tuple[str, ...] = where_option("utterances")


def run(ubm: StrPath, feats: StrPath, stats: StrPath, options: Options = Options()) -> None:
    background, features = Archive(ubm, "ubm", "jfa", "ivector"), Archive(feats, "features")
    shared = shared_fingerprints(background, features)
    build = Build("acc-stats", stats, options, [background, features])
    if build.is_up_to_date():
        return
    source = Source.of(features)
    rows = source.items.where(options.where)
    task = partial(_stats, read_ubm(background), source, options.beam)
    fingerprints = {name: shared[name] for name in ("front_end", "ubm")}
    write_in_parts(
        build, options, "stats", fingerprints, task, source.chunks(rows), item_arrays(source.items.take(rows))
    )


def _stats(ubm: Gmm, source: Source, beam: float, rows: Ints) -> dict[str, Array]:
    return vars(collect_stats(ubm, source.utterances(rows), beam))
