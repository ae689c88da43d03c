"""What a calibration's or a score archive's history says about the systems behind it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from spkv.errors import SpkvError
from spkv.stages.lineage import Node
from spkv.stages.replay_steps import SCORERS, STEPS


@dataclass(frozen=True, eq=False)
class Branch:
    """One way from audio to a score. A system has several if it pools, say, one for each gender."""

    scoring: Node
    normalizations: tuple[Node, ...]

    @property
    def backgrounds(self) -> list[Node]:
        return [node for node in self.scoring.inputs[:-4] if node]

    @property
    def sides(self) -> tuple[Node, Node]:
        """The models and the tests."""
        models, tests = self.scoring.inputs[-4:-2]
        assert models and tests  # noqa: PT018
        return models, tests

    @property
    def methods(self) -> list[str]:
        return [node.options["method"] for node in self.normalizations]

    @property
    def cohorts(self) -> tuple[Node | None, Node | None]:
        """The Z and the T cohort, as far as a normalisation uses them."""
        (z, t), letters = self.scoring.inputs[-2:], set("".join(self.methods))
        return z if letters & {"z", "s"} else None, t if letters & {"t", "s"} else None

    def distances(self, normalization: Node) -> tuple[Node | None, Node | None]:
        """The `kl-mc` runs on the models and on the T cohort that a normalisation divides by."""
        runs = normalization.given[1:] if "d" in normalization.options["method"] else []
        by_models = {run.inputs[1]: run for run in runs}
        return by_models.get(self.sides[0]), by_models.get(self.cohorts[1])

    def fixed(self) -> Iterator[Node]:
        """The archives that are the same for every trial."""
        yield from self.backgrounds
        yield from filter(None, self.cohorts)
        for node in self.sides:
            while node.stage != "extract-feats":
                node, others = split_inputs(node)
                yield from others
        for own, cohort in map(self.distances, self.normalizations):
            yield from filter(None, [own and own.inputs[0], cohort])


def split_inputs(node: Node) -> tuple[Node, list[Node]]:
    """The input of a stage that stands for the trial's side, and its other inputs."""
    if node.stage not in STEPS:
        raise _cannot_repeat(node)
    position = STEPS[node.stage].side
    side = node.inputs[position]
    assert side
    return side, [each for at, each in enumerate(node.inputs) if each and at != position]


@dataclass(frozen=True, eq=False)
class Plan:
    calibration: Node | None
    systems: dict[str, list[Branch]]

    @classmethod
    def of(cls, root: Node) -> "Plan":
        calibration: Node | None = None
        scores: tuple[Node | None, ...] = (root,)
        if root.kind == "calibration":
            calibration, scores = root, root.inputs
        elif root.stage == "apply-calibration":
            calibration, scores = root.inputs[0], root.inputs[1:]
        if None in scores:
            raise SpkvError(
                f"{root.file} was made from scores in text, which do not say how to compute more."
            )
        stems = [PurePath(node.file).stem for node in scores if node]
        names = [stem if stems.count(stem) == 1 else f"{stem}#{i}" for i, stem in enumerate(stems, 1)]
        return cls(
            calibration,
            {name: _branches(node) for name, node in zip(names, filter(None, scores), strict=True)},
        )

    @property
    def branches(self) -> list[Branch]:
        return [branch for branches in self.systems.values() for branch in branches]


def _branches(node: Node) -> list[Branch]:
    if node.stage == "pool-scores":
        return [branch for part in node.given for branch in _branches(part)]
    if node.stage == "normalize":
        return [Branch(each.scoring, (*each.normalizations, node)) for each in _branches(node.given[0])]
    if node.stage not in SCORERS:
        raise _cannot_repeat(node)
    return [Branch(node, ())]


def _cannot_repeat(node: Node) -> SpkvError:
    advice = " Pack one calibration of all the systems." if "calibration" in node.stage else ""
    return SpkvError(
        f"{node.file} was made by {node.stage}, which cannot be repeated on new recordings.{advice}"
    )
