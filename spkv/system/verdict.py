"""What a system says of one trial."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spkv.core.arrays import Float64
from spkv.core.evaluation.calibration import Calibration

SIDE_NAMES = ("enrolment", "test")


@dataclass(frozen=True)
class Verdict:
    """Ratios and the threshold are natural logs. Without a held-out calibration, the last three are None.

    test: its recordings. scores: each normalised score. labels: those that were used, given or guessed.
    unbounded_llr: as `apply-calibration` gives it. llr: the same, limited to what the calibration supports.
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


def decided(verdict: Verdict, calibration: Calibration, unbounded: float, frame_seconds: float) -> Verdict:
    """The verdict with its ratio, its decision, and notes on what limits them."""
    llr = float(np.clip(unbounded, *calibration.bounds))
    seconds = np.array([verdict.enrolment_seconds, verdict.test_seconds])
    notes = verdict.notes + _caveats(calibration, seconds, frame_seconds, unbounded, verdict.threshold)
    decision: Literal["accept", "reject"] = "accept" if llr >= verdict.threshold else "reject"
    return replace(verdict, notes=notes, unbounded_llr=unbounded, llr=llr, decision=decision)


def _caveats(
    calibration: Calibration, seconds: Float64, frame: float, llr: float, threshold: float
) -> list[str]:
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
