"""Scoring one trial by a packed branch. All that is the same for every trial is prepared once."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from spkv.core.arrays import Array, Float64, group_rows
from spkv.core.items import Items
from spkv.core.scoring.normalization import normalize
from spkv.core.scoring.pairs import score_block
from spkv.core.scoring.score_set import ScoreSet
from spkv.io.background import read_ubm
from spkv.stages.engine.lineage import Node
from spkv.stages.kl_mc import divergences
from spkv.stages.normalize import checked_kl2
from spkv.stages.packed.replay import Replay, Side
from spkv.stages.packed.replay_steps import SCORERS
from spkv.stages.packed.system_plan import Branch
from spkv.stages.scorers.scorer import Scorer
from spkv.system.source import Enrolled, Source

FIRST = np.zeros(1, np.int32)


class BranchReplay:
    def __init__(self, replay: Replay, branch: Branch) -> None:
        self._replay, self.branch = replay, branch
        self._summary = replay.part(branch.scoring)
        self.median_frames = self._summary.read("median_frames")
        self._z_sides: dict[str, list[Any]] = {}
        self.served: dict[str, list[str]] = {}
        for name, _, value in (label.partition("=") for label in self._summary.read("served").tolist()):
            self.served.setdefault(name, []).append(value)

    @cached_property
    def _scorer(self) -> Scorer:
        backgrounds = [self._replay.part(node) for node in self.branch.backgrounds]
        return SCORERS[self.branch.scoring.stage](
            backgrounds, self.branch.scoring.options, self._replay.part(self.branch.sides[0])
        )

    @cached_property
    def _cohorts(self) -> list[Source | None]:
        return [Source.of(self._replay.part(node)) if node else None for node in self.branch.cohorts]

    @cached_property
    def _t_side(self) -> Array:
        cohort = self._cohorts[1]
        assert cohort
        return self._scorer.model_side(cohort, np.arange(len(cohort.items)))

    @cached_property
    def _zt_scores(self) -> Float64 | None:
        return self._summary.read("zt_scores") if all(self._cohorts) else None

    def _z_scores(self, cohort: Source, model_side: Array, gender: str | None) -> Float64:
        """Z-norm leaves the other genders out, so they are neither prepared nor scored."""
        genders = cohort.items.label_or_blank("gender")
        scores = np.full((len(genders), 1), np.nan)
        for own, rows in zip(*group_rows(genders), strict=True):
            if not (gender and own) or gender in own.split():
                if own not in self._z_sides:
                    self._z_sides[own] = [
                        self._scorer.test_side(cohort, each) for each in cohort.chunks(rows)
                    ]
                blocks = [score_block(self._scorer.compare, model_side, each) for each in self._z_sides[own]]
                scores[rows] = np.concatenate(blocks)
        return scores

    def _model_side(self, enrolment: Side) -> tuple[Items, Array]:
        models = self._replay.form(enrolment, self.branch.sides[0])
        if models.kind == "vectors":
            models = Enrolled(models, models.items.ids[:1], [np.arange(len(models.items))])
        return models.items, self._scorer.model_side(models, FIRST)

    def guess_gender(self, enrolment: Side) -> str | None:
        """Where cohorts are matched by gender: the one whose cohort sounds most like the enrolment."""
        z, t = self._cohorts
        if not (cohort := t or z):
            return None
        genders = cohort.items.label_or_blank("gender")
        if not (choices := [each for each in self.served.get("gender", []) if each in genders]):
            return None
        if t:
            as_tests = self._replay.form(enrolment, self.branch.sides[1])
            side = self._scorer.test_side(as_tests, np.arange(len(as_tests.items)))
            scores = score_block(self._scorer.compare, self._t_side, side).T
        else:
            scores = self._z_scores(cohort, self._model_side(enrolment)[1], None)
        return max(choices, key=lambda gender: scores[genders == gender].mean())

    def score(self, enrolment: Side, test: Side, labels: Mapping[str, str]) -> float:
        """The trial's normalised score."""
        labels = {name: value for name, value in labels.items() if name in self.served}

        def labelled(items: Items, prefix: str) -> Items:
            own = {name: np.array([labels.get(prefix + name, "")]) for name in ("gender", "handset")}
            return Items(items.ids, items.frames, own, str(self._replay.packed.path))

        (models, model_side), tests = (
            self._model_side(enrolment),
            self._replay.form(test, self.branch.sides[1]),
        )
        compare, test_side, (z, t) = self._scorer.compare, self._scorer.test_side(tests, FIRST), self._cohorts
        scores = ScoreSet(
            labelled(models, ""),
            labelled(tests.items, "test_"),
            FIRST,
            FIRST,
            score_block(compare, model_side, test_side)[0],
            z.items if z else None,
            t.items if t else None,
            self._z_scores(z, model_side, labels.get("gender")) if z else None,
            score_block(compare, self._t_side, test_side) if t else None,
            self._zt_scores,
        )
        for node in self.branch.normalizations:
            own, cohort = self.branch.distances(node)
            kl2 = self._kl2(own, enrolment) if own else None
            cohort_kl2 = self._replay.part(cohort).read("kl2") if cohort else None
            scores = normalize(scores, node.options["method"], kl2, cohort_kl2, node.options["top"])
        return float(scores.scores[0])

    def _kl2(self, run: Node, enrolment: Side) -> Float64:
        world, models = read_ubm(self._replay.part(run.given[0])), self._replay.form(enrolment, run.given[1])
        found = divergences(world, models, run.options["samples"], run.options["seed"], FIRST)
        return checked_kl2(
            ", ".join(enrolment.recordings), models.items.ids, found["kl2"], found["standard_error"]
        )
