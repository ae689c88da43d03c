"""Which of many people a voice is, if any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from spkv.core.arrays import Bools, Float64, Ints
from spkv.core.voices.naming import posteriors
from spkv.errors import SpkvError
from spkv.system.batch import Batch, batches
from spkv.system.system import System, TrialScores
from spkv.system.voiceprint import Voiceprint
from spkv.system.voices import Voice, described

P_KNOWN, CONFIDENCE, CANDIDATES = 0.5, 0.95, 5


@dataclass(frozen=True)
class Candidate:
    """score: before calibration. llr: as `verify` gives it. probability: that it is they, in this gallery.

    The last two are None where `verify` would give no ratio.
    """

    speaker: str
    score: float
    llr: float | None
    probability: float | None


@dataclass(frozen=True)
class Identification:
    """speaker: None for nobody, and also if `withheld`, or after an `error`. candidates: the best first.

    A recording of several voices has an entry for each in `voices`, with its `turns` in seconds. Its own
    speaker and candidates are those of the voice that matches best.
    """

    recording: str
    speaker: str | None = None
    candidates: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    withheld: bool = False
    turns: list[list[float]] | None = None
    voices: list["Identification"] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Identifier:
    """p_known: the prior chance that a recording holds one of the people. confidence: needed to name one."""

    system: System
    people: Sequence[Voiceprint]
    p_known: float = P_KNOWN
    confidence: float = CONFIDENCE
    candidates: int = CANDIDATES

    def __post_init__(self) -> None:
        if not self.people:
            raise SpkvError("The gallery has nobody in it. `spkv enroll` adds people.")

    def __call__(self, recordings: Sequence[Sequence[Voice]]) -> list[Identification]:
        """One for each recording, from its voices."""
        found = self.of_voices(recordings)
        return [_whole(list(islice(found, len(voices))), voices) for voices in recordings]

    def of_voices(self, recordings: Sequence[Sequence[Voice]]) -> Iterator[Identification]:
        chances = iter([len(voices) for voices in recordings for _ in voices])
        for batch in batches(voice.side for voices in recordings for voice in voices):
            yield from self._identified(batch, np.fromiter(chances, int, len(batch)))

    def namesakes(self, batch: Batch, rows: Ints) -> Iterator[tuple[int, int]]:
        """The batch's sides are these rows of the people. Each, with any other whom it would be taken for."""
        ratios = self.system.ratios(self._scored(batch)).reshape(len(batch), -1)
        ratios[np.arange(len(batch)), rows] = -np.finfo(np.float32).max
        # Each is judged alone, so that a voice under three names is not shared out among them.
        alone = np.full(ratios.size, len(self.people))
        is_named = self._decided(ratios.reshape(-1, 1), alone, bounded=False)[1].reshape(ratios.shape)
        return ((int(rows[test]), int(other)) for test, other in np.argwhere(is_named))

    def _scored(self, batch: Batch) -> TrialScores:
        tests, models = np.indices((len(batch), len(self.people))).reshape(2, -1)
        return self.system.score_trials(self.people, batch, models, tests)

    def _decided(self, ratios: Float64, chances: Ints, bounded: bool = True) -> tuple[Float64 | None, Bools]:
        """The probabilities (tests, people), if there are any, and whether each test's best is named."""
        if calibration := self.system.calibration:
            odds = self.p_known / (1 - self.p_known) / chances
            shares = posteriors(ratios, odds, calibration.bounds[1] if bounded else np.inf)
            return shares, shares.max(axis=1) >= self.confidence
        if impostors := self.system.impostors:
            # Every comparison takes its share of the false accepts, and one person alone may pass.
            allowed = impostors.false_accepts / (chances * ratios.shape[1])
            return None, (impostors.tail(ratios) <= allowed[:, None]).sum(axis=1) == 1
        return None, np.zeros(len(ratios), bool)

    def _identified(self, batch: Batch, chances: Ints) -> Iterator[Identification]:
        system, people, scored = self.system, self.people, self._scored(batch)
        ratios = system.ratios(scored).reshape(len(batch), -1)
        scores = (scored.scores @ system.fusion).reshape(ratios.shape)
        shares, is_named = self._decided(ratios, chances)
        ranked = np.argsort(-ratios, axis=1, kind="stable")[:, : self.candidates]
        tests = np.repeat(np.arange(len(batch)), ranked.shape[1])
        trials = tests * len(people) + ranked.ravel()
        listed = TrialScores(*(None if each is None else each[trials] for each in scored))  # type: ignore[arg-type]
        withheld = system.withheld(people, batch, ranked.ravel(), tests, listed).reshape(ranked.shape)
        for test, (side, rows, flags) in enumerate(zip(batch.sides, ranked, withheld, strict=True)):
            candidates = []
            for row, flag in zip(rows.tolist(), flags, strict=True):
                llr = probability = None
                if system.calibration and shares is not None and not flag:
                    llr = float(np.clip(ratios[test, row], *system.calibration.bounds))
                    probability = None if flags[0] else float(shares[test, row])
                candidates.append(Candidate(people[row].name, float(scores[test, row]), llr, probability))
            best, speaker = people[rows[0]], None
            if flags[0]:
                trial = listed.take(test * len(rows))
                reasons = system.why_withheld(best, batch, test, trial, int(flags[0]))
                notes = [f"Withheld for the nearest, {best.name}. {each}" for each in reasons]
            elif is_named[test]:
                speaker, notes = best.name, []
            else:
                notes = self._why_nobody(candidates, int(chances[test]))
            yield Identification(", ".join(side.recordings), speaker, candidates, notes, bool(flags[0]))

    def _why_nobody(self, candidates: Sequence[Candidate], chances: int) -> list[str]:
        if not (calibration := self.system.calibration):
            if self.system.impostors:
                return []
            return [f"This system ranks the people, and names nobody: {self.system.no_ratio}."]
        best, *others = candidates
        if best.llr == calibration.bounds[1] and not (others and (others[0].probability or 0) > 0.01):
            return [
                f"{best.speaker} has the strongest ratio that the calibration's {calibration.counts[1]} "
                f"non-target trials support, which is too little among {len(self.people) * chances} chances. "
                "Calibrate on more speakers, or use a smaller gallery."
            ]
        if others and (best.probability or 0) + (others[0].probability or 0) >= self.confidence:
            return [f"It may be {best.speaker} or {others[0].speaker}."]
        return []


def _whole(found: list[Identification], voices: Sequence[Voice]) -> Identification:
    if len(found) == 1:
        return found[0]
    found = [
        replace(each, turns=None if voice.turns is None else voice.turns.tolist())
        for each, voice in zip(found, voices, strict=True)
    ]
    best = max(found, key=lambda each: (each.speaker is not None, each.withheld, each.candidates[0].score))
    note = f"It holds {described(each.turns for each in voices)}, and each was identified on its own."
    return replace(best, turns=None, voices=found, notes=[note, *best.notes])
