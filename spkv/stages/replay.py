"""Repeating a packed branch on one trial. All that is the same for every trial is prepared once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from spkv.core.arrays import Array, Float32, Float64
from spkv.core.items import Items
from spkv.core.scoring.normalization import normalize
from spkv.core.scoring.pairs import score_block
from spkv.core.scoring.score_set import ScoreSet
from spkv.errors import SpkvError
from spkv.io.archive import Archive, digest_of
from spkv.io.background import read_ubm
from spkv.io.packed import Part
from spkv.stages.front_end import FrontEnd
from spkv.stages.kl_mc import divergences
from spkv.stages.lineage import Node
from spkv.stages.normalize import checked_kl2
from spkv.stages.replay_steps import SCORERS, STEPS
from spkv.stages.scorer import Scorer
from spkv.stages.source import Source
from spkv.stages.system_plan import Branch, split_inputs

FIRST = np.zeros(1, np.int32)
# Options that say which items a stage ran on, and not what it did with each.
SELECTING = ("where", "channel", "skip_bad", "per_utterance")


@dataclass(eq=False)
class Side:
    """One side of a trial: a reader for each named recording, and the forms computed from them so far."""

    name: str
    recordings: Mapping[str, Callable[[int], Float32]]
    forms: dict[str, Source] = field(default_factory=dict)

    def features(self, front_end: FrontEnd) -> Source:
        utterances = []
        for name, read in self.recordings.items():
            samples = read(front_end.options.sample_rate)
            try:
                utterances.append(front_end(samples))
            except SpkvError as error:
                raise SpkvError(f"{name}: {error}.") from error
        return Source.of_features([self.name] * len(utterances), utterances)


class Replay:
    """Takes a side through the stages that made an archive. Systems share their common steps."""

    def __init__(self, packed: Archive) -> None:
        self.packed = packed
        self._steps: dict[str, Any] = {}

    def part(self, node: Node) -> Archive:
        return Part(self.packed, node.digest)

    def front_end(self, node: Node) -> tuple[Node, FrontEnd]:
        """The features that an archive began as, and their front end."""
        while node.stage != "extract-feats":
            node = split_inputs(node)[0]
        if (key := _recipe(node)) not in self._steps:
            self._steps[key] = FrontEnd.from_record(node.options)
        return node, self._steps[key]

    def form(self, side: Side, node: Node) -> Source:
        if (key := _recipe(node)) in side.forms:
            return side.forms[key]
        if node.stage == "extract-feats":
            return side.forms.setdefault(key, side.features(self.front_end(node)[1]))
        earlier, fixed = split_inputs(node)
        if key not in self._steps:
            self._steps[key] = STEPS[node.stage].make([self.part(each) for each in fixed], node)
        return side.forms.setdefault(key, self._steps[key](self.form(side, earlier)))


def _recipe(node: Node) -> str:
    """The same for archives that were made in the same way, from whatever recordings."""
    options = {name: value for name, value in node.options.items() if name not in SELECTING}
    if node.stage == "extract-feats":
        return digest_of(options)
    earlier, fixed = split_inputs(node)
    return digest_of(node.stage, options, _recipe(earlier), [each.digest for each in fixed])


class BranchReplay:
    def __init__(self, replay: Replay, branch: Branch) -> None:
        self._replay, self.branch = replay, branch
        self._summary = replay.part(branch.scoring)
        self.median_frames = self._summary.read("median_frames")
        self.served: dict[str, list[str]] = {}
        for name, _, value in (label.partition("=") for label in self._summary.read("served").tolist()):
            self.served.setdefault(name, []).append(value)

    @cached_property
    def _scorer(self) -> Scorer:
        backgrounds = [self._replay.part(node) for node in self.branch.backgrounds]
        return SCORERS[self.branch.scoring.stage](backgrounds, self.branch.scoring, self.branch.sides[0])

    @cached_property
    def _cohorts(self) -> tuple[dict[str, Any], list[Any], Array | None]:
        """The fixed fields of a ScoreSet, the Z cohort's test sides by chunk, the T cohort's model side."""
        z, t = (node and Source.of(self._replay.part(node)) for node in self.branch.cohorts)
        known = {"z_cohort": z and z.items, "t_cohort": t and t.items}
        return (
            known | {"zt_scores": self._summary.read("zt_scores") if z and t else None},
            [self._scorer.test_side(z, rows) for rows in z.chunks(np.arange(len(z.items)))] if z else [],
            self._scorer.model_side(t, np.arange(len(t.items))) if t else None,
        )

    def raw_scores(self, enrolment: Side, test: Side) -> ScoreSet:
        models, tests = map(self._replay.form, (enrolment, test), self.branch.sides)
        if len(models.items) > 1:
            raise SpkvError("This system's models are single recordings, so it takes one --enroll.")
        compare, (known, z_sides, t_side) = self._scorer.compare, self._cohorts
        model_side, test_side = self._scorer.model_side(models, FIRST), self._scorer.test_side(tests, FIRST)
        z_scores = [score_block(compare, model_side, each) for each in z_sides]
        return ScoreSet(
            models.items,
            tests.items,
            FIRST,
            FIRST,
            score_block(compare, model_side, test_side)[0],
            z_scores=np.concatenate(z_scores) if z_scores else None,
            t_scores=None if t_side is None else score_block(compare, t_side, test_side),
            **known,
        )

    def normalized(self, raw: ScoreSet, enrolment: Side, labels: Mapping[str, str]) -> float:
        def labelled(items: Items, prefix: str) -> Items:
            names = (name for name in ("gender", "handset") if prefix + name in labels.keys() & self.served)
            own = {name: np.array([labels[prefix + name]]) for name in names}
            return Items(items.ids, items.frames, own, str(self._replay.packed.path))

        scores = replace(raw, models=labelled(raw.models, ""), tests=labelled(raw.tests, "test_"))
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
