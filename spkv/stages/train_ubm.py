"""Train a universal background model: a mixture of diagonal Gaussians.

The mixture is grown by splitting on a random sample of frames, then refined by EM over all of them.
The features are streamed, so memory does not grow with the corpus.

Example:
  spkv train-ubm --components 1024 --where gender=f feats.h5 ubm_f.h5
"""

from dataclasses import dataclass
from pathlib import Path

from spkv.io.archive import Archive
from spkv.io.archive.fingerprints import shared_fingerprints
from spkv.io.archive.record import digest_of
from spkv.io.background import BACKGROUNDS, read_ubm, ubm_arrays
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import ParallelOptions
from spkv.stages.engine.shared_options import where_option
from spkv.system.source import Source
from spkv.system.training.ubm import UbmOptions, train_ubm


@dataclass(frozen=True, kw_only=True)
class Options(ParallelOptions, UbmOptions):
    init: Path | None = option(None, "Refine this UBM, at its own size, instead of growing one.")
    where: tuple[str, ...] = where_option("utterances")


def run(feats: StrPath, ubm: StrPath, options: Options = Options()) -> None:
    archive = Archive(feats, "features")
    initial = Archive(options.init, *BACKGROUNDS) if options.init else None
    front_end = shared_fingerprints(archive, initial)["front_end"]
    build = Build("train-ubm", ubm, options, [archive, initial], learns_from=[(archive, options.where)])
    if build.is_up_to_date():
        return
    source = Source.of(archive)
    rows = source.items.where(options.where)

    with build.workspace() as folder, options.runner(folder) as runner:
        gmm = train_ubm(source, rows, options, runner, folder, read_ubm(initial) if initial else None)
    arrays = ubm_arrays(gmm)
    build.write("ubm", {"front_end": front_end, "ubm": digest_of(*arrays.values())}, arrays)
