"""Estimate the Kullback-Leibler distances between each speaker model and the world, by Monte Carlo.

It stores both directions, their sum KL2 and its standard error. `normalize --method d` divides scores by
KL2. Each model is seeded from its id, so order, jobs and shards change nothing.

Example:
  spkv kl-mc ubm.h5 models.h5 kl.h5
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from spkv.io.archive import Archive
from spkv.io.archive.fingerprints import shared_fingerprints
from spkv.io.archive.writer import item_arrays
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.parallel.chunks import chunk_slices
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import PerItemOptions
from spkv.stages.engine.parts import write_in_parts
from spkv.stages.engine.shared_options import seed_option
from spkv.system.history.builders import kl_estimator
from spkv.system.source import Source

CHUNK_MODELS = (4, 64)


@dataclass(frozen=True, kw_only=True)
class Options(PerItemOptions):
    samples: int = option(10000, "Samples in each direction.", low=2, high=100_000_000)
    seed: int = seed_option()


def run(background: StrPath, models: StrPath, kl: StrPath, options: Options = Options()) -> None:
    world, speakers = Archive(background, *BACKGROUNDS), Archive(models, "models")
    fingerprints = shared_fingerprints(world, speakers) | {"models": speakers.digest}
    build = Build("kl-mc", kl, options, [world, speakers])
    if build.is_up_to_date():
        return
    rows = np.arange(len(speakers.items))
    chunks = [rows[part] for part in chunk_slices(np.ones(len(rows)), *CHUNK_MODELS)]
    task = partial(kl_estimator(world, options.recorded()), Source.of(speakers))
    write_in_parts(build, options, "kl", fingerprints, task, chunks, item_arrays(speakers.items))
