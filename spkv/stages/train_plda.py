"""Train the back end for i-vectors or embeddings with speaker labels.

The vectors are centred, whitened within speakers (WCCN), reduced by LDA if that is asked for, and scaled to
unit length. A two-covariance PLDA model is then fitted to them. Covariances are shrunk towards equal
variances, the more so the smaller the set, so that few speakers do little harm.

Example:
  spkv train-plda --lda 150 train_vectors.h5 plda.h5
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spkv.core.arrays import Ints, lengths_of
from spkv.core.factors.plda import Projection, Scatter, SingularError, train_projection, train_two_covariance
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.io.plda import plda_arrays
from spkv.options import option
from spkv.parallel.runner import Runner
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import ParallelOptions
from spkv.stages.engine.shared_options import where_option
from spkv.system.source import Source

LONGEST_VECTOR = 4096
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(ParallelOptions):
    lda: int | None = option(None, "Keep this many dimensions. By default all are kept.", low=2)
    length_norm: bool = option(True, "Scale the projected vectors to unit length.")
    shrinkage: float | None = option(
        None, "0 is maximum likelihood, 1 is equal variances. By default it follows the set.", low=0, high=1
    )
    iterations: int = option(10, "EM iterations.", low=1, high=1000)
    where: tuple[str, ...] = where_option("vectors")


def run(vectors: StrPath, plda: StrPath, options: Options = Options()) -> None:
    archive = Archive(vectors, "vectors")
    build = Build("train-plda", plda, options, [archive])
    if build.is_up_to_date():
        return
    source = Source.of(archive)
    speakers = source.items.by_speaker(source.items.where(options.where))[1]
    _check_sizes(vectors, speakers, archive.shape("vector")[1], options.lda)
    log.info("%d vectors of %d speakers", sum(map(len, speakers)), len(speakers))
    with build.workspace() as folder, options.runner(folder) as runner:
        try:
            raw = _scatter(runner, source, speakers, None)
            projection = train_projection(raw, options.lda, options.length_norm, options.shrinkage)
            projected = _scatter(runner, source, speakers, projection)
            model = train_two_covariance(projected, options.iterations, options.shrinkage)
        except SingularError as error:
            raise SpkvError(f"{vectors}: {error}") from error
    build.write("plda", archive.record.fingerprints, plda_arrays(projection, model))


def _check_sizes(path: StrPath, speakers: Sequence[Ints], length: int, lda: int | None) -> None:
    if length > LONGEST_VECTOR:
        raise SpkvError(f"{path}: vectors of length {length} are above PLDA's limit of {LONGEST_VECTOR}.")
    if len(speakers) < 2 or all(len(rows) == 1 for rows in speakers):
        lack = "one speaker" if len(speakers) < 2 else "one vector of each speaker"
        raise SpkvError(f"{path} has {lack}, but PLDA needs several. `score-cosine` needs no training.")
    if lda and lda > length:
        raise SpkvError(f"{path}: --lda {lda} is more than the vectors' length of {length}.")
    if lda and lda >= len(speakers):
        raise SpkvError(
            f"{path}: {len(speakers)} speakers are too few for --lda {lda}, which needs {lda + 1}. "
            "Use more speakers, a lower --lda, or none."
        )


def _scatter(
    runner: Runner, source: Source, speakers: Sequence[Ints], projection: Projection | None
) -> Scatter:
    chunks = [speakers[part] for part in source.group_chunks(speakers)]
    means, within = [], np.zeros(())
    for part in runner.map(partial(_scatter_of_chunk, source, projection), chunks, "covariances"):
        means.append(part.means)
        within = within + part.within
    return Scatter(lengths_of(speakers), np.concatenate(means), within)


def _scatter_of_chunk(source: Source, projection: Projection | None, speakers: Sequence[Ints]) -> Scatter:
    vectors = source.array("vector", np.concatenate(speakers))
    return Scatter.of(projection(vectors) if projection else vectors, lengths_of(speakers))
