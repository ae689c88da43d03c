"""The scorers of adapted mixtures: the likelihood ratio, and Linear and Symmetric Scoring."""

from dataclasses import dataclass
from functools import cached_property

from spkv.core.arrays import Array, Float32, Floats, Ints
from spkv.core.factors.subspace import Subspace
from spkv.core.gmm.likelihood_ratio import TopComponents, align_top, llr_scores
from spkv.core.gmm.mixture import Gmm
from spkv.core.scoring.supervectors import (
    approximation_gap,
    inner_products,
    kl_kernel_space,
    linear_test_side,
    unit_length,
)
from spkv.system.parts import part
from spkv.system.scorers.scorer import Scorer
from spkv.system.source import Source
from spkv.system.steps.map_adapter import MapAdapter


@part("likelihood_ratio_scorer")
@dataclass(frozen=True, eq=False)
class LikelihoodRatioScorer(Scorer):
    """The GMM-UBM log-likelihood ratio over each frame's `top` components, averaged over frames."""

    block_gain = 1.0
    needs_frames = True
    ubm: Gmm
    top: int

    @property
    def test_weight(self) -> float:  # type: ignore[override]
        return self.top / 2

    @property
    def rounding_block(self) -> int:
        return self.ubm.shape[1]

    def test_side(self, tests: Source, rows: Ints) -> list[list[TopComponents]]:
        tests.require_frames("score-llr")
        return align_top(self.ubm, tests.utterances(rows), self.top)

    def compare(self, models: Array, tests: list[list[TopComponents]]) -> Floats:
        return llr_scores(models, tests)


@part("linear_scorer")
@dataclass(frozen=True, eq=False)
class LinearScorer(Scorer):
    """Linear Scoring (Zhang et al., eq. 4). eigenchannels: whitened, (C*F, rank)."""

    ubm: Gmm
    eigenchannels: Float32

    @cached_property
    def channels(self) -> Subspace:
        return Subspace(self.eigenchannels, len(self.ubm.weights))

    @property
    def rounding_block(self) -> int:
        return self.ubm.shape[1]

    def test_side(self, tests: Source, rows: Ints) -> Float32:
        return linear_test_side(tests.stats(self.ubm, rows), self.channels)


@part("symmetric_scorer")
@dataclass(frozen=True, eq=False)
class SymmetricScorer(Scorer):
    """Symmetric Scoring (Zhang et al., eq. 8): tests are enrolled as the models were, by `adapter`."""

    adapter: MapAdapter
    approximate: bool = False
    length_norm: bool = False

    @property
    def rounding_block(self) -> int | None:
        # The approximation's gap dwarfs the scores, and so would its rounding.
        return None if self.approximate else self.adapter.jfa.ubm.shape[1]

    def model_side(self, models: Source, rows: Ints) -> Array:
        side = kl_kernel_space(self.adapter.of_each(models, rows, "offset"), self.adapter.jfa.ubm.weights)
        return unit_length(side) if self.length_norm else side

    def test_side(self, tests: Source, rows: Ints) -> Array:
        return self.model_side(tests, rows)

    def compare(self, models: Array, tests: Array) -> Floats:
        scores = inner_products(models, tests)
        return (
            scores + approximation_gap(models, self.adapter.jfa.ubm)[:, None] if self.approximate else scores
        )
