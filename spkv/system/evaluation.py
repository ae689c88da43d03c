"""Measuring scores that are in memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spkv.core.evaluation.costs import PRESETS, OperatingPoint
from spkv.core.evaluation.metrics import Detection
from spkv.errors import SpkvError
from spkv.system.checks import checked_numbers, checked_point


@dataclass(frozen=True)
class Evaluation:
    """The figures of `eval-det`, as docs/evaluation.md defines them. Rates are fractions."""

    trials: int
    targets: int
    eer: float
    min_dcf: float
    min_dcf_norm: float
    act_dcf: float
    act_dcf_norm: float
    cllr: float
    min_cllr: float


def evaluate(scores: ArrayLike, is_target: ArrayLike, point: OperatingPoint | str = "sre06") -> Evaluation:
    """scores, is_target: of one shape, a list or a matrix. point: the costs, or the name of a preset."""
    if isinstance(point, str) and point.lower() not in PRESETS:
        raise SpkvError(f"The presets are {', '.join(PRESETS)}, but not '{point}'.")
    costs = PRESETS[point.lower()] if isinstance(point, str) else (checked_point(point),)
    values = checked_numbers("scores", scores, largest=1e300)
    answers = checked_numbers("is_target", is_target, booleans=True)
    if answers.shape != values.shape:
        raise SpkvError(f"scores have the shape {values.shape}, but is_target has {answers.shape}.")
    if not np.isin(answers, (0, 1)).all():
        raise SpkvError("is_target must hold only True and False, or 1 and 0. Scores come first.")
    if answers.all() or not answers.any():
        raise SpkvError("Error rates need both target and non-target trials.")
    measured = Detection.of(values.astype(float).ravel(), answers.astype(bool).ravel()).measure(costs)
    return Evaluation(
        values.size, int(answers.sum()), **{name: float(value) for name, value in measured.items()}
    )
