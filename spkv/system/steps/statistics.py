"""Steps on Baum-Welch statistics: collecting them, and i-vectors."""

from dataclasses import dataclass
from functools import cached_property

from spkv.core.arrays import Array, Float32, Ints
from spkv.core.factors.subspace import Subspace
from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import collect_stats
from spkv.system.parts import part
from spkv.system.source import Source
from spkv.system.steps.step import Step


@part("stats_collector")
@dataclass(frozen=True, eq=False)
class StatsCollector(Step):
    """Features to `counts` (rows, C) and `first` (rows, C*F)."""

    kind = "stats"
    ubm: Gmm
    beam: float

    def __call__(self, source: Source, rows: Ints) -> dict[str, Array]:
        return vars(collect_stats(self.ubm, source.utterances(rows), self.beam))


@part("ivector_extractor")
@dataclass(frozen=True, eq=False)
class IvectorExtractor(Step):
    """Features or statistics to `vector` (rows, rank). total_variability: whitened, (C*F, rank)."""

    kind = "vectors"
    ubm: Gmm
    total_variability: Float32

    @cached_property
    def _subspace(self) -> Subspace:
        return Subspace(self.total_variability, len(self.ubm.weights))

    def __call__(self, source: Source, rows: Ints) -> dict[str, Array]:
        return {"vector": self._subspace.factors(source.stats(self.ubm, rows))}
