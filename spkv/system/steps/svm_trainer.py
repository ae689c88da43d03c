"""An SVM for each speaker model, against a shared set of impostors (Zhang et al., eq. 11)."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from spkv.core.arrays import Array, Bools, Float64, Floats, Ints
from spkv.core.items import Items
from spkv.core.sampling import shuffled_rows
from spkv.core.scoring.cohort import CohortRule, usable_scores
from spkv.core.scoring.svm import SvmProblem
from spkv.errors import SpkvError
from spkv.io.archive.writer import item_arrays
from spkv.parallel.runner import Runner
from spkv.system.parts import part
from spkv.system.scorers.kernel import KernelSpace
from spkv.system.source import Source
from spkv.system.steps.step import Step

MOST_IMPOSTORS = 20_000  # each worker holds a Gram matrix of 3 GiB
NEGATIVES = CohortRule(exclude=("speaker", "recording"), like_side=("gender",))


@part("svm_trainer")
@dataclass(frozen=True, eq=False)
class SvmTrainer(Step):
    """Models to the arrays of their SVMs.

    vectors: the impostors', prepared for the kernel: (impostors, size). lengths: their lengths before that.
    folds: how many groups of impostor speakers are each held out once; or 0.
    """

    kind = "models"
    space: KernelSpace
    impostors: Items
    vectors: Floats
    lengths: Floats
    cost: float
    folds: int

    @classmethod
    def against(
        cls, impostors: Source, space: KernelSpace, cost: float, folds: int, runner: Runner
    ) -> "SvmTrainer":
        items = impostors.items
        if len(items) > MOST_IMPOSTORS:
            raise SpkvError(f"{items.source} has {len(items)} impostors. The limit is {MOST_IMPOSTORS}.")
        chunks = impostors.chunks(np.arange(len(items)))
        vectors = np.concatenate(list(runner.map(partial(space.vectors, impostors), chunks, "impostors")))
        return cls(
            space, items, space.kernel.prepared(vectors), np.sqrt(np.vecdot(vectors, vectors)), cost, folds
        )

    @cached_property
    def _gram(self) -> Float64:
        return self.space.kernel(self.vectors, self.vectors).astype(np.float64)

    @cached_property
    def _folds(self) -> Ints:
        return _speaker_folds(self.impostors, self.folds or 1)

    def shared_arrays(self) -> dict[str, Array]:
        """What a scorer needs to know of the impostors."""
        arrays = item_arrays(self.impostors, "impostors/") | {"impostors/lengths": self.lengths}
        return arrays | ({} if self.space.kernel.is_linear else {"impostors/vectors": self.vectors})

    def __call__(self, source: Source, rows: Ints) -> dict[str, Array]:
        kernel = self.space.kernel
        vectors = kernel.prepared(self.space.vectors(source, rows))
        to_impostors, to_itself = kernel(vectors, self.vectors), kernel(vectors, vectors).diagonal()
        problems = [
            SvmProblem(self._gram, *own, self.cost) for own in zip(to_impostors, to_itself, strict=True)
        ]
        cases = list(zip(problems, self._negatives(source.items.take(rows)), strict=True))
        own, others, bias = map(np.array, zip(*(each.solve(usable) for each, usable in cases), strict=True))
        arrays = {"bias": bias}
        if self.folds:
            arrays["held_out"] = np.array(
                [each.held_out_scores(usable, self._folds) for each, usable in cases]
            )
        if not kernel.is_linear:
            return arrays | {"vector": vectors, "duals": np.column_stack([own, others])}
        own, others = own.astype(vectors.dtype), others.astype(vectors.dtype)
        return arrays | {"weights": own[:, None] * vectors + others @ self.vectors}

    def _negatives(self, models: Items) -> Bools:
        """(models, impostors)"""
        usable, _ = usable_scores(
            np.zeros((len(models), len(self.impostors))), models, self.impostors, NEGATIVES
        )
        for name, row in zip(models.ids, usable, strict=True):
            if len(np.unique(self._folds[row])) < (2 if self.folds else 1):
                raise SpkvError(
                    f"{self.impostors.source} has {row.sum()} impostors for the model '{name}', too few. "
                    "It needs several other speakers of the model's gender."
                )
        return usable


def _speaker_folds(impostors: Items, folds: int) -> Ints:
    """A fold for each impostor. A speaker's utterances stay together, and each gender is dealt out evenly."""
    speakers = impostors.label_or_blank("speaker")
    names, firsts, codes = np.unique(
        np.where(speakers == "", impostors.ids, speakers), return_index=True, return_inverse=True
    )
    order = shuffled_rows(names, seed=0)
    order = order[np.argsort(impostors.label_or_blank("gender")[firsts[order]], kind="stable")]
    return np.argsort(order)[codes] % folds
