"""What a system says of one trial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Literal

import numpy as np

from spkv.core.arrays import Float64
from spkv.core.evaluation.calibration import Calibration
from spkv.core.evaluation.costs import PRESETS
from spkv.core.voices.naming import any_of
from spkv.system.audio import spans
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
    voices: for a test of several, a verdict on each, with its `turns` in seconds. The scores are the best's.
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
    turns: list[list[float]] | None = None
    voices: list["Verdict"] = field(default_factory=list)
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


def of_voices(
    verdicts: Sequence[Verdict], turns: Sequence[Float64 | None], impostors: Impostors | None
) -> Verdict:
    """The verdict on a test from those on its voices. Its ratio is the mean of theirs, as any may be the one.

    A voice that is withheld adds nothing to the ratio, and rules out a rejection.
    """
    if len(verdicts) == 1:
        return verdicts[0]
    voices = [
        replace(each, turns=np.asarray(own).tolist()) for each, own in zip(verdicts, turns, strict=True)
    ]
    best = max(voices, key=lambda each: (not each.withheld, each.score))
    value, whole = best.score, replace(best, turns=None, voices=voices)
    if best.llr is not None:
        ratios = [[-np.inf] * 2 if each.withheld else [each.llr, each.unbounded_llr] for each in voices]
        value, unbounded = any_of(np.array(ratios).T).tolist()
        interval = best.interval and [end + value - best.llr for end in best.interval]
        whole = replace(whole, llr=value, unbounded_llr=unbounded, interval=interval)
    elif impostors:
        shared = replace(impostors, false_accepts=impostors.false_accepts / len(voices))
        whole = replace(whole, threshold=shared.threshold)
    if best.decision:
        whole = replace(whole, decision="accept" if value >= whole.threshold else "reject")
    if whole.decision == "reject" and (unjudged := [each for each in voices if each.withheld]):
        whole = replace(unjudged[0], turns=None, voices=voices)
    notes = [f"The test holds {len(voices)} voices. Each is scored alone, and the answer allows for that."]
    for each in voices:
        ratio = ", withheld" if each.withheld else "" if each.llr is None else f", LLR {each.llr:.2f}"
        notes.append(f"The voice at {spans(each.turns or [])}: score {each.score:.2f}{ratio}.")
    return replace(whole, notes=notes + whole.notes)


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
