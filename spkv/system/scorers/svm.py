"""Scoring with SVMs (Zhang et al., eq. 11)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Array, Floats, Ints
from spkv.core.items import Items
from spkv.core.scoring.supervectors import (
    inner_products,
)
from spkv.system.parts import part
from spkv.system.scorers.kernel import KernelSpace
from spkv.system.scorers.scorer import Scorer
from spkv.system.source import Source

SAME_LENGTH = 1e-3


@part("svm_tests")
@dataclass(frozen=True, eq=False)
class SvmTests:
    """to_impostors: the kernel (tests, impostors), with no columns if the SVMs are folded.

    impostor: which of the impostors each test is, or -1.
    """

    vectors: Floats
    to_impostors: Floats
    impostor: Ints

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | Ints) -> "SvmTests":
        return SvmTests(self.vectors[rows], self.to_impostors[rows], self.impostor[rows])


@part("svm_scorer")
@dataclass(frozen=True, eq=False)
class SvmScorer(Scorer):
    """A model's row is its arrays side by side: weights or vector, bias, any duals, any held-out scores.

    lengths: of the impostors' vectors. impostor_vectors: None if the SVMs are folded into one vector each.
    """

    space: KernelSpace
    impostors: Items
    lengths: Floats
    impostor_vectors: Floats | None
    holds_out: bool

    def model_side(self, models: Source, rows: Ints) -> Array:
        names = [name for name in ("weights", "vector", "bias", "duals", "held_out") if name in models]
        arrays = [models.array(name, rows).reshape(len(rows), -1) for name in names]
        return np.hstack(arrays, dtype=arrays[0].dtype)

    def test_side(self, tests: Source, rows: Ints) -> SvmTests:
        kernel, vectors = self.space.kernel, self.space.vectors(tests, rows)
        impostor = self.impostors.find(tests.items.ids[rows])
        # The id alone could be that of another corpus's utterance.
        is_same = np.isclose(np.sqrt(np.vecdot(vectors, vectors)), self.lengths[impostor], SAME_LENGTH, 0)
        vectors = kernel.prepared(vectors)
        known = self.impostor_vectors
        to_impostors = vectors[:, :0] if known is None else kernel(vectors, known)
        return SvmTests(vectors, to_impostors, np.where(is_same & self.holds_out, impostor, -1))

    def join_tests(self, parts: Sequence[SvmTests]) -> SvmTests:
        return SvmTests(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def compare(self, models: Array, tests: SvmTests) -> Floats:
        size, count = tests.vectors.shape[1], len(self.impostors)
        scores = self.space.kernel(models[:, :size], tests.vectors).astype(np.float64)
        if self.impostor_vectors is not None:
            own, others = models[:, size + 1, None], models[:, size + 2 : size + 2 + count]
            scores = own * scores + inner_products(others, tests.to_impostors)
        scores += models[:, size, None]
        seen = tests.impostor >= 0
        scores[:, seen] = models[:, tests.impostor[seen] - count]
        return scores
