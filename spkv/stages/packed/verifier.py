"""A packed system, loaded once to decide many trials."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np

from spkv.core.arrays import Float64
from spkv.core.evaluation.calibration import Calibration
from spkv.core.evaluation.costs import PRESETS, OperatingPoint
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.audio.reader import read_audio
from spkv.io.calibration import read_calibration
from spkv.io.files.atomic import StrPath
from spkv.stages.engine.lineage import lineage_of
from spkv.stages.packed.branch_choice import checked_labels, choose_branch
from spkv.stages.packed.branch_replay import BranchReplay
from spkv.stages.packed.replay import Replay, Side
from spkv.stages.packed.system_plan import Plan

MIN_SPEECH_SECONDS = 1.0
SIDE_NAMES = ("enrolment", "test")


@dataclass(frozen=True)
class Verdict:
    """Ratios and the threshold are natural logs. Without a held-out calibration, the last three are None.

    scores: each system's normalised score. labels: those that were used, given or guessed.
    unbounded_llr: as `apply-calibration` gives it. llr: the same, limited to what the calibration supports.
    """

    scores: dict[str, float]
    enrolment_seconds: float
    test_seconds: float
    labels: dict[str, str]
    notes: list[str]
    threshold: float
    unbounded_llr: float | None = None
    llr: float | None = None
    decision: Literal["accept", "reject"] | None = None


class Verifier:
    def __init__(self, system: StrPath) -> None:
        packed = Archive(system, "system")
        plan, self._replay = Plan.of(lineage_of(packed).given[0]), Replay(packed)
        self._members = [
            (name, weight, [BranchReplay(self._replay, branch) for branch in branches])
            for name, members in plan.systems.items()
            for weight, branches in members
        ]
        self._no_ratio = packed.read("no_ratio").tolist()
        usable = plan.calibration and not self._no_ratio
        self._calibration = (
            read_calibration(self._replay.part(plan.calibration)) if plan.calibration and usable else None
        )

    def verify(
        self,
        enroll: StrPath | Sequence[StrPath],
        test: StrPath,
        *,
        labels: Mapping[str, str] | None = None,
        point: OperatingPoint = PRESETS["sre06"][0],
        channel: str | None = None,
        min_speech: float = MIN_SPEECH_SECONDS,
        model_id: str = "model",
    ) -> Verdict:
        """Is `test` spoken by the speaker of `enroll`? The keywords are the options of `spkv verify`."""
        enroll = [enroll] if isinstance(enroll, str | os.PathLike) else enroll
        if not enroll or len({os.path.realpath(path) for path in enroll}) < len(enroll):
            raise SpkvError("Enrolment needs one or more recordings, each given once.")
        labels = checked_labels(labels or {}, [each for *_, branches in self._members for each in branches])
        sides = [
            Side(name, {os.fspath(path): cache(partial(read_audio, path, channel=channel)) for path in paths})
            for name, paths in ((model_id, enroll), ("test", [test]))
        ]
        sides[0].gender = labels.get("gender", "")
        chosen = [
            choose_branch(name, branches, labels, lambda branch: self._speech(branch, sides)[0])
            for name, _, branches in self._members
        ]
        frames, seconds_per_frame = self._speech(chosen[0], sides)
        seconds = frames * seconds_per_frame
        for side, amount in zip(sides, seconds, strict=True):
            if amount < min_speech:
                raise SpkvError(
                    f"{', '.join(side.recordings)}: {amount:.2f} s of speech is too little. "
                    f"It takes at least {min_speech:g} s (--min-speech)."
                )
        notes = []
        guesses = (branch.guess_gender(sides[0]) for branch in chosen)
        if "gender" not in labels and (gender := next(filter(None, guesses), None)):
            labels["gender"] = gender
            notes.append(
                f"Cohorts are matched to gender={gender}, going by the voice. --label gender=... sets it."
            )
        scores: dict[str, float] = {}
        for (name, weight, _), branch in zip(self._members, chosen, strict=True):
            scores[name] = scores.get(name, 0) + weight * branch.score(sides[0], sides[1], labels)
        if not np.isfinite(list(scores.values())).all():
            raise SpkvError(f"{test}: its score is not finite.")
        known = (scores, float(seconds[0]), float(seconds[1]), labels, notes, point.threshold)
        if self._calibration is None:
            notes.append(f"This system gives no likelihood ratio or decision: {self._no_ratio[0]}.")
            return Verdict(*known)
        unbounded = float(self._calibration(np.array([list(scores.values())]), frames[None].astype(int))[0])
        llr = float(np.clip(unbounded, *self._calibration.bounds))
        notes += _caveats(self._calibration, seconds, seconds_per_frame, unbounded, point.threshold)
        return Verdict(*known, unbounded, llr, "accept" if llr >= point.threshold else "reject")

    def _speech(self, branch: BranchReplay, sides: Sequence[Side]) -> tuple[Float64, float]:
        """The frames of speech on each side by this branch's front end, and the seconds in a frame."""
        frames = []
        for side, node in zip(sides, branch.branch.sides, strict=True):
            features, front_end = self._replay.front_end(node)
            frames.append(self._replay.form(side, features).items.frames.sum())
        return np.array(frames, float), front_end.options.hop_ms / 1000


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
