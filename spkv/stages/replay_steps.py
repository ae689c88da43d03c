"""The stages that `verify` can repeat in memory, each by the same code that its command runs.

To make a new stage packable, add it to STEPS or to SCORERS.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spkv.core.gmm.statistics import collect_stats
from spkv.io.archive import Archive
from spkv.io.background import read_ubm
from spkv.stages import score_llr, score_ls, score_ss
from spkv.stages.enrolment import Enrolment
from spkv.stages.lineage import Node
from spkv.stages.scorer import Scorer
from spkv.stages.source import Source

# A step turns one side of a trial, which is one or more sessions, into its next form.
Step = Callable[[Source], Source]


class StepKind(NamedTuple):
    """side: which of the stage's inputs is the trial's side. `make` gets the others, and the stage's node."""

    side: int
    make: Callable[[Sequence[Archive], Node], Step]


def _statistics(fixed: Sequence[Archive], node: Node) -> Step:
    ubm = read_ubm(fixed[0])

    def step(side: Source) -> Source:
        utterances = side.utterances(np.arange(len(side.items)))
        return Source("stats", side.items, vars(collect_stats(ubm, utterances, node.options["beam"])))

    return step


def _pooling(kind: str, enrol: Callable[[Source, Any], dict[str, Any]]) -> Step:
    """A step that makes one item of all the sessions."""

    def step(side: Source) -> Source:
        sessions = [np.arange(len(side.items))]
        return Source(kind, side.items.pooled(side.items.ids[:1], sessions), enrol(side, sessions))

    return step


STEPS = {
    "acc-stats": StepKind(1, _statistics),
    "map-adapt": StepKind(
        1, lambda fixed, node: _pooling("models", Enrolment.from_record(fixed[0], node.options))
    ),
}

# Each gets the backgrounds, the scoring stage's node, and that of its models.
SCORERS: dict[str, Callable[[Sequence[Archive], Node, Node], Scorer]] = {
    "score-llr": lambda fixed, node, models: score_llr.LikelihoodRatioScorer(
        fixed[0], score_llr.Options(**node.options)
    ),
    "score-ls": lambda fixed, node, models: score_ls.LinearScorer(fixed[0]),
    "score-ss": lambda fixed, node, models: score_ss.SymmetricScorer(
        Enrolment.from_record(fixed[0], models.options), score_ss.Options(**node.options)
    ),
}
