"""Join score archives of disjoint trials, such as those of each gender, for evaluation.

Normalise first: the pooled archive has no cohort blocks.

Example:
  spkv pool-scores ss_zt_f.h5 ss_zt_m.h5 ss_zt.h5
"""

from collections.abc import Sequence
from dataclasses import dataclass

from spkv.core.scoring.pooling import pool
from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.io.scores import read_score_set, score_arrays
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import BuildOptions


@dataclass(frozen=True, kw_only=True)
class Options(BuildOptions):
    pass


def run(scores: Sequence[StrPath], pooled: StrPath, options: Options = Options()) -> None:
    archives = [Archive(path, "scores") for path in scores]
    build = Build("pool-scores", pooled, options, archives)
    if build.is_up_to_date():
        return
    common = set.intersection(*(set(archive.record.fingerprints.items()) for archive in archives))
    result = pool([read_score_set(archive, cohorts=False) for archive in archives])
    build.write("scores", dict(sorted(common)), score_arrays(result))
