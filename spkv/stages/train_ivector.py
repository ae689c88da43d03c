"""Train an i-vector extractor: the total variability matrix T.

INPUT is features or statistics. Each utterance is one session, and no speaker labels are needed. The output
embeds the UBM.

Example:
  spkv train-ivector --rank 400 ubm.h5 stats.h5 extractor.h5
"""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np

from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.archive.fingerprints import ubm_fingerprints
from spkv.io.archive.record import digest_of
from spkv.io.background import WITH_UBM, read_ubm, ubm_arrays
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import ParallelOptions
from spkv.stages.engine.shared_options import seed_option, where_option
from spkv.system.source import INPUTS, Source
from spkv.system.training.subspace import SubspaceTrainer, item_chunks

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(ParallelOptions):
    rank: int = option(150, "Length of an i-vector. 400 suits many thousands of sessions.", low=1, high=2000)
    iterations: int = option(10, "EM iterations.", low=1, high=1000)
    where: tuple[str, ...] = where_option("sessions")
    seed: int = seed_option()


def run(ubm: StrPath, input: StrPath, extractor: StrPath, options: Options = Options()) -> None:
    base, sessions = Archive(ubm, *WITH_UBM), Archive(input, *INPUTS)
    fingerprints = ubm_fingerprints(base, sessions)
    build = Build(
        "train-ivector", extractor, options, [base, sessions], learns_from=[(sessions, options.where)]
    )
    if build.is_up_to_date():
        return
    world, rows = read_ubm(base), sessions.items.where(options.where)
    if len(rows) < options.rank:
        raise SpkvError(
            f"{input}: {len(rows)} sessions are too few for i-vectors of length {options.rank}. "
            "Use more sessions, cut them shorter with cut-feats, or lower --rank."
        )
    log.info("rank %d on %d sessions", options.rank, len(rows))
    with build.workspace() as folder, options.runner(folder) as runner:
        trainer = SubspaceTrainer(world, runner, folder, options.iterations, options.seed)
        source, rows = trainer.statistics(Source.of(sessions), rows)
        chunks = [rows[part] for part in item_chunks(np.ones(len(rows), int))]
        matrix = trainer.train("total factors", options.rank, partial(source.stats, world), chunks)
    arrays = ubm_arrays(world) | {"total_variability": matrix}
    build.write("ivector", fingerprints | {"extractor": digest_of(*arrays.values())}, arrays)
