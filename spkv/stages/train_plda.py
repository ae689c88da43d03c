"""Train the back end for i-vectors or embeddings with speaker labels.

The vectors are centred, whitened within speakers (WCCN), reduced by LDA if that is asked for, and scaled to
unit length. A two-covariance PLDA model is then fitted to them. Covariances are shrunk towards equal
variances, the more so the smaller the set, so that few speakers do little harm.

Example:
  spkv train-plda --lda 150 train_vectors.h5 plda.h5
"""

from dataclasses import dataclass

from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.io.plda import plda_arrays
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import ParallelOptions
from spkv.stages.engine.shared_options import where_option
from spkv.system.source import Source
from spkv.system.training.plda import PldaOptions, train_plda


@dataclass(frozen=True, kw_only=True)
class Options(ParallelOptions, PldaOptions):
    where: tuple[str, ...] = where_option("vectors")


def run(vectors: StrPath, plda: StrPath, options: Options = Options()) -> None:
    archive = Archive(vectors, "vectors")
    build = Build("train-plda", plda, options, [archive], learns_from=[(archive, options.where)])
    if build.is_up_to_date():
        return
    source = Source.of(archive)
    with build.workspace() as folder, options.runner(folder) as runner:
        projection, model = train_plda(source, source.items.where(options.where), options, runner)
    build.write("plda", archive.record.fingerprints, plda_arrays(projection, model))
