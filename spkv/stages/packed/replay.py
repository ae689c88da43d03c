"""Taking new recordings through the stages that made a packed system's models and tests."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spkv.core.arrays import Float32
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.archive.packed import EmbeddedArchive
from spkv.io.archive.record import digest_of
from spkv.stages.engine.lineage import Node
from spkv.stages.packed.replay_steps import STEPS
from spkv.stages.packed.system_plan import split_inputs
from spkv.system.front_end import FrontEnd
from spkv.system.source import Source

# Options that say which items a stage ran on, and not what it did with each.
SELECTING = ("where", "channel", "skip_bad", "speed", "per_utterance")


@dataclass(eq=False)
class Side:
    """One side of a trial: a reader for each named recording, and the forms computed from them so far."""

    name: str
    recordings: Mapping[str, Callable[[int], Float32]]
    gender: str = ""
    forms: dict[str, Source] = field(default_factory=dict)

    def features(self, front_end: FrontEnd) -> Source:
        utterances = []
        for name, read in self.recordings.items():
            samples = read(front_end.options.sample_rate)
            try:
                utterances.append(front_end(samples))
            except SpkvError as error:
                raise SpkvError(f"{name}: {error}.") from error
        return Source.of_features(
            [self.name] * len(utterances), utterances, {"gender": np.full(len(utterances), self.gender)}
        )


class Replay:
    """Takes a side through the stages that made an archive. Systems share their common steps."""

    def __init__(self, packed: Archive) -> None:
        self.packed = packed
        self._steps: dict[str, Any] = {}

    def part(self, node: Node) -> Archive:
        return EmbeddedArchive(self.packed, node.digest)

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
