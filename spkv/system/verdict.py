"""What a system says of one trial."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal

from spkv.core.arrays import Float64
from spkv.core.evaluation.calibration import Calibration
from spkv.core.evaluation.costs import PRESETS
from spkv.system.parts import part

SIDE_NAMES = ("enrolment", "test")
STRENGTH = 2.0  # nats for each deviation of the impostors


@dataclass(frozen=True)
class Verdict:
    """Ratios are natural logs. They and the decision are None if `withheld`, or if nothing supports them.

    test: its recordings. scores: each normalised score. labels: those that were used, given or guessed.
    threshold: on the ratio or, for a system that decides without one, on `score`, which fuses the scores.
    unbounded_llr: as `apply-calibration` gives it. llr: the same, limited to what the calibration supports.
    withheld: the trial is too unlike the calibration's, as the notes explain.
    interval: of `llr`, at 95%, for the calibration's choice of speakers.
    enrolment: its recordings. system: its file, if `spkv verify` was given one. fingerprint: of its parts.
    """

    test: str
    scores: dict[str, float]
    enrolment_seconds: float
    test_seconds: float
    labels: dict[str, str]
    notes: list[str]
    threshold: float
    unbounded_llr: float | None = None
    llr: float | None = None
    decision: Literal["accept", "reject"] | None = None
    withheld: bool = False
    score: float = 0.0
    interval: list[float] | None = None
    enrolment: list[str] = field(default_factory=list)
    system: str = field(default="", compare=False)
    fingerprint: str = ""


@part("impostors")
@dataclass(frozen=True, eq=False)
class Impostors:
    """How different people score, as a normal distribution whose upper tail covers theirs.

    With no target trials there is no ratio, and a system decides so as to pass `false_accepts` of them.
    """

    mean: float
    deviation: float
    false_accepts: float
    people: int

    @property
    def threshold(self) -> float:
        return self.mean - self.deviation * NormalDist().inv_cdf(self.false_accepts)

    def tail(self, scores: Float64) -> Float64:
        """The share of impostors who reach each score."""
        from scipy.special import ndtr

        return ndtr((self.mean - scores) / self.deviation)

    def strengths(self, scores: Float64) -> Float64:
        """Scores on the scale of log ratios, roughly, with the threshold at the default one for those."""
        return PRESETS["sre06"][0].threshold + STRENGTH * (scores - self.threshold) / self.deviation

    def __str__(self) -> str:
        return (
            f"This system was adapted to {self.people} unlabelled voices, so it gives no likelihood ratio. "
            f"Its threshold is set to accept {100 * self.false_accepts:g}% of the pairs of different people "
            "like them, or fewer."
        )


def caveats(
    calibration: Calibration, seconds: Float64, frame: float, llr: float, threshold: float
) -> list[str]:
    """What limits a ratio that is given. seconds: of speech on each side. frame: the seconds in one."""
    notes = [
        f"The {side} has {amount:.1f} s of speech, outside the calibrated {low:.1f} to {high:.1f} s."
        for side, amount, (low, high) in zip(
            SIDE_NAMES, seconds, calibration.frame_range * frame, strict=True
        )
        if not low <= amount <= high
    ]
    (low, high), (targets, nontargets) = calibration.bounds, calibration.counts
    if not low <= llr <= high:
        trials = f"{targets} target" if llr < low else f"{nontargets} non-target"
        notes.append(f"The ratio is bounded: {trials} calibration trials support no stronger one.")
    if not low < threshold <= high:
        notes.append(
            f"The threshold lies beyond the ratios that the calibration supports ({math.exp(low):.2g} "
            f"to {math.exp(high):.0f}), so every trial gets this decision."
        )
    return notes
