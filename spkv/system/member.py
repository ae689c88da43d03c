"""A member of a system, and which of its branches serves a trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from spkv.core.arrays import Bools, Float64, Ints, compact_rows
from spkv.errors import SpkvError
from spkv.system.batch import Batch
from spkv.system.branch import TEST_HANDSET, Branch
from spkv.system.parts import part
from spkv.system.scorers.svm import SvmScorer
from spkv.system.voiceprint import Model, Voiceprint

# The label by which each normalisation picks its cohort.
HANDSET_LABELS = {"hz": TEST_HANDSET, "ht": "handset"}


class LabelError(SpkvError):
    """A label is missing, unknown, or has a value that the system was not made for."""


@part("member")
@dataclass(frozen=True, eq=False)
class Member:
    """The score `name` is the weighted sum of its members. It has more than one if `fuse-scores` made it.

    A member has several branches if it pools scores, such as those of a background for each gender.
    """

    name: str
    weight: float
    branches: tuple[Branch, ...]

    def needed_labels(self, branches: Sequence[Branch]) -> set[str]:
        """Those without which it cannot choose among these branches, or among their cohorts."""
        names = {name for each in branches for name in each.serves}
        needed = {name for name in names if len({each.serves.get(name) for each in branches}) > 1}
        methods = {step.method for each in branches for step in each.normalizations}
        needed |= {label for method, label in HANDSET_LABELS.items() if method in methods}
        if any(isinstance(each.scorer, SvmScorer) for each in branches):
            needed |= names & {"gender"}  # it picks the SVM's impostors
        return needed

    def serving(self, labels: Mapping[str, str], among: Sequence[Branch], test: bool = False) -> list[Branch]:
        """The branches that serve the labels of an enrolment or, with `test`, those of a test."""

        def choices(name: str) -> str:
            values = sorted({value for each in among for value in each.serves.get(name, ())})
            return " or ".join(f"{name}={value}" for value in values)

        for name, value in labels.items():
            values = set(value.split())
            if not (fitting := [each for each in among if values.issubset(each.serves.get(name, values))]):
                raise LabelError(
                    f"The system {self.name} was made for {choices(name)}, not for {name}={value}."
                )
            among = fitting
        for name in sorted(self.needed_labels(among) - labels.keys()):
            if (name == TEST_HANDSET) == test:
                raise LabelError(f"The system {self.name} depends on a label: {choices(name)}.")
        return list(among)

    def enrol(self, batch: Batch, guesses: Sequence[Mapping[str, str]]) -> list[tuple[Model | None, ...]]:
        """Each side's model in each branch that serves its labels. guesses: further labels of each side."""
        serving = [self.serving(side.labels, self.branches) for side in batch.sides]
        models: list[list[Model | None]] = [[None] * len(self.branches) for _ in batch.sides]
        for at, branch in enumerate(self.branches):
            if rows := [row for row, branches in enumerate(serving) if branch in branches]:
                labels = [{**batch.sides[row].labels, **guesses[row]} for row in rows]
                for row, model in zip(rows, branch.enrol(batch, np.array(rows), labels), strict=True):
                    models[row][at] = model
        return [tuple(each) for each in models]

    def score(
        self,
        people: Sequence[tuple[Voiceprint, Sequence[Model | None]]],
        batch: Batch,
        model_rows: Ints,
        test_rows: Ints,
    ) -> tuple[Float64, Ints]:
        """Each trial's normalised score, and the frames of its two sides: (trials,) and (trials, 2)."""
        model_frames = np.array([[each.frames if each else 0 for each in models] for _, models in people])
        test_frames = np.column_stack([batch.frames(branch.encoder) for branch in self.branches])
        frames = np.stack([model_frames[model_rows], test_frames[test_rows]], axis=2)
        # Among the branches that serve a trial's labels, it takes the one with the nearest durations.
        medians = np.array([branch.median_frames for branch in self.branches])
        distances = np.abs(np.log(np.maximum(frames, 1) / medians)).sum(axis=2)
        allowed = self._allowed(model_frames > 0, batch, model_rows, test_rows)
        chosen = np.where(allowed, distances, np.inf).argmin(axis=1)
        scores = np.empty(len(chosen))
        for at, branch in enumerate(self.branches):
            if len(trials := np.flatnonzero(chosen == at)):
                used, rows = compact_rows(model_rows[trials])
                served = [(people[row][0], model) for row in used if (model := people[row][1][at])]
                scores[trials] = branch.score(served, batch, rows, test_rows[trials])
        return scores, frames[np.arange(len(chosen)), chosen]

    def _allowed(self, enrolled: Bools, batch: Batch, model_rows: Ints, test_rows: Ints) -> Bools:
        """(trials, branches), from `enrolled` (models, branches) and the tests' handsets."""
        patterns, pattern_of = np.unique(enrolled, axis=0, return_inverse=True)
        handsets, handset_of = np.unique(
            [side.labels.get("handset", "") for side in batch.sides], return_inverse=True
        )
        cases, case_of = compact_rows(pattern_of.ravel()[model_rows] * len(handsets) + handset_of[test_rows])
        allowed = []
        for pattern, handset in zip(
            patterns[cases // len(handsets)], handsets[cases % len(handsets)], strict=True
        ):
            labels = {TEST_HANDSET: str(handset)} if handset else {}
            serving = self.serving(labels, list(compress(self.branches, pattern)), test=True)
            allowed.append([branch in serving for branch in self.branches])
        return np.array(allowed)[case_of]
