"""The stages that `verify` can repeat in memory, each by the same code that its command runs.

To make a new stage packable, add it to STEPS or to SCORERS.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from spkv.core.gmm.statistics import collect_stats
from spkv.io.archive import Archive
from spkv.io.background import read_ubm
from spkv.stages import score_llr, score_ls, score_ss, train_svm
from spkv.stages.engine.lineage import Node
from spkv.stages.extract_ivectors import IvectorExtractor
from spkv.stages.score_cosine import CosineScorer
from spkv.stages.score_kernel import KernelScorer
from spkv.stages.score_plda import PldaScorer
from spkv.stages.score_svm import SvmScorer
from spkv.stages.scorers.kernel_space import KernelSpace
from spkv.stages.scorers.scorer import Scorer
from spkv.system.enrolment import Enrolment
from spkv.system.source import Source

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


def _enrolment(fixed: Sequence[Archive], node: Node) -> Step:
    enrol = Enrolment.from_record(fixed[0], node.options)

    def step(side: Source) -> Source:
        sessions = [np.arange(len(side.items))]
        return Source("models", side.items.pooled(side.items.ids[:1], sessions), enrol(side, sessions))

    return step


def _svms(fixed: Sequence[Archive], node: Node) -> Step:
    trainer = train_svm.SvmTrainer(
        fixed[0], node.given[1].options, fixed[1], train_svm.Options(**node.options)
    )
    return lambda side: Source("models", side.items, trainer(side, np.arange(len(side.items))))


def _ivectors(fixed: Sequence[Archive], node: Node) -> Step:
    extract = IvectorExtractor(fixed[0])
    return lambda side: Source("vectors", side.items, extract(side, np.arange(len(side.items))))


STEPS = {
    "acc-stats": StepKind(1, _statistics),
    "map-adapt": StepKind(1, _enrolment),
    "extract-ivectors": StepKind(1, _ivectors),
    "train-svm": StepKind(1, _svms),
}

# Each gets the backgrounds, the stage's options, and the models' archive, which holds no models.
SCORERS: dict[str, Callable[[Sequence[Archive], Mapping[str, Any], Archive], Scorer]] = {
    "score-llr": lambda fixed, options, _: score_llr.LikelihoodRatioScorer(
        fixed[0], score_llr.Options(**options)
    ),
    "score-ls": lambda fixed, *_: score_ls.LinearScorer(fixed[0]),
    "score-ss": lambda fixed, options, models: score_ss.SymmetricScorer(
        Enrolment.from_record(fixed[0], models.record.options), score_ss.Options(**options)
    ),
    "score-kernel": lambda fixed, options, models: KernelScorer(
        KernelSpace(fixed[0], models.record.options, options)
    ),
    "score-cosine": lambda fixed, *_: CosineScorer(*fixed),
    "score-plda": lambda fixed, *_: PldaScorer(*fixed),
    "score-svm": lambda fixed, _, models: SvmScorer(fixed[0], models),
}
