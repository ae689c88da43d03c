"""Intervals and paired tests for systems that are scored on the same list of trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spkv.core.arrays import Bools, Float64, Ints
from spkv.core.evaluation.bootstrap import FEWEST_SPEAKERS, SpeakerPairs, bootstrap
from spkv.core.evaluation.costs import Costs
from spkv.core.evaluation.intervals import Resampled
from spkv.core.evaluation.metrics import METRICS


@dataclass(frozen=True, eq=False)
class Resampling:
    """The speakers and answers of a list of trials. A system's scores are NaN where it has none."""

    model_speakers: Ints
    test_speakers: Ints
    is_target: Bools
    costs: Costs
    draws: int
    seed: int

    def resample(self, scores: Float64, rows: Bools) -> Resampled | None:
        """Nothing when the speakers are too few to say anything."""
        if self.is_target[rows].all():
            return None
        speakers = SpeakerPairs.of(self.model_speakers[rows], self.test_speakers[rows], self.is_target[rows])
        if speakers.with_targets < FEWEST_SPEAKERS:
            return None
        return bootstrap(scores[rows], speakers, self.costs, self.draws, self.seed)

    def fields(self, systems: Mapping[str, Float64], baseline: str | None) -> dict[str, dict[str, Any]]:
        """Each system's intervals, and its differences from the baseline on the trials that both have."""
        scored = {name: ~np.isnan(scores) for name, scores in systems.items()}
        own = {name: self.resample(scores, scored[name]) for name, scores in systems.items()}

        def on(name: str, rows: Bools) -> Resampled | None:
            return own[name] if np.array_equal(rows, scored[name]) else self.resample(systems[name], rows)

        fields: dict[str, dict[str, Any]] = {}
        for name, resampled in own.items():
            if resampled is None:
                continue
            fields[name] = {"speakers": resampled.speakers, "draws": self.draws}
            fields[name] |= _named("interval", resampled.intervals())
            if baseline is not None and baseline in systems and baseline != name:
                common = scored[name] & scored[baseline]
                if (ours := on(name, common)) and (theirs := on(baseline, common)):
                    differences, intervals, p_values = ours.minus(theirs)
                    fields[name] |= {"baseline": baseline, "common_trials": int(common.sum())}
                    fields[name] |= _named("difference", differences) | _named("p_value", p_values)
                    fields[name] |= _named("difference_interval", intervals)
        return fields


def _named(suffix: str, values: Float64) -> dict[str, Any]:
    return {f"{metric}_{suffix}": value for metric, value in zip(METRICS, values.tolist(), strict=True)}
