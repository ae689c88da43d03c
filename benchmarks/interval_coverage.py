"""How often the 95% intervals of `eval-det --bootstrap` hold the true EER, in simulations.

Usage: python benchmarks/interval_coverage.py [RUNS]
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from spkv.core.arrays import Float64
from spkv.core.evaluation.bootstrap import SpeakerPairs, bootstrap
from spkv.core.evaluation.costs import PRESETS
from spkv.core.evaluation.metrics import Detection
from spkv.report.tables import Table

DRAWS = 200


class Design(NamedTuple):
    """A population and a list of trials.

    eer: that of ordinary speakers. effect: the share of the variance that speakers cause.
    impostors: the share of the non-target trials that are kept.
    goats: by how many deviations a tenth of the speakers match themselves worse.
    """

    speakers: int
    models: int
    tests: int
    eer: float
    effect: float
    impostors: float = 1.0
    goats: float = 0.0

    @property
    def separation(self) -> float:
        return -2 * ndtri(self.eer)

    @property
    def true_eer(self) -> float:
        def gap(threshold: float) -> float:
            misses = ndtr(threshold - self.separation + np.array([0, self.goats])) @ [0.9, 0.1]
            return misses - ndtr(-threshold)

        return ndtr(-brentq(gap, -9, 9))


DESIGNS = [
    Design(10, 2, 10, 0.10, 0.4),
    Design(20, 2, 7, 0.10, 0.5),
    Design(40, 2, 7, 0.04, 0.5),
    Design(40, 2, 7, 0.015, 0.5),
    Design(40, 2, 7, 0.01, 0.3, goats=2.5),
    Design(40, 1, 4, 0.03, 0.3),
    Design(40, 1, 8, 0.05, 0.0),
    Design(100, 2, 5, 0.05, 0.3, impostors=0.01),
]


def simulate(design: Design, random: np.random.Generator) -> tuple[Float64, SpeakerPairs]:
    means, speakers = _trials(design, random)
    return means + _noise(design, speakers, random), speakers


def _trials(design: Design, random: np.random.Generator) -> tuple[Float64, SpeakerPairs]:
    """Each trial's expected score, and its speakers."""
    owners = (np.repeat(np.arange(design.speakers), each) for each in (design.models, design.tests))
    model, test = (each.ravel() for each in np.meshgrid(*owners))
    kept = (model == test) | (random.random(len(model)) < design.impostors)
    speakers = SpeakerPairs.of(model[kept], test[kept], (model == test)[kept])
    separations = design.separation - design.goats * (random.random(design.speakers) < 0.1)
    return separations[speakers.model] * speakers.is_target, speakers


def _noise(design: Design, speakers: SpeakerPairs, random: np.random.Generator) -> Float64:
    """Unit normal noise. Some speakers match themselves badly or everyone well, and some pairs are alike."""
    model, test = speakers.model, speakers.test
    own, general = random.normal(size=(2, design.speakers))
    alike = random.normal(size=(design.speakers, design.speakers))
    between = (general[model] + general[test] + alike[model, test] + alike[test, model]) / 2
    effects = np.where(speakers.is_target, own[model], between)
    return np.sqrt(design.effect) * effects + np.sqrt(1 - design.effect) * random.normal(size=len(model))


def trial_interval(detection: Detection, random: np.random.Generator) -> Float64:
    """The usual bootstrap, which takes trials to be independent."""

    def drawn(scores: Float64) -> Float64:
        return scores.repeat(
            np.bincount(random.integers(len(scores), size=len(scores)), minlength=len(scores))
        )

    draws = [
        Detection(drawn(detection.targets), drawn(detection.nontargets)).hull.eer() for _ in range(DRAWS)
    ]
    return np.quantile(draws, [0.025, 0.975])


def measure(design: Design, runs: int) -> list[str]:
    random = np.random.default_rng(2024)
    estimates, intervals, p_values = [], [], []
    for run in range(runs):
        means, speakers = _trials(design, random)
        scores = means + _noise(design, speakers, random)
        resampled = bootstrap(scores, speakers, PRESETS["sre06"], DRAWS, run)
        estimates.append(resampled.estimates[0])
        percentiles = np.quantile(resampled.draws[:, 0], [0.025, 0.975])
        by_trial = trial_interval(Detection.of(scores, speakers.is_target), random)
        intervals.append([resampled.intervals()[0], percentiles, by_trial])
        # A second system, exactly as good, whose scores correlate with the first one's by 0.8.
        rival = 0.8 * scores + 0.2 * means + 0.6 * _noise(design, speakers, random)
        p_values.append(bootstrap(rival, speakers, PRESETS["sre06"], DRAWS, run).minus(resampled)[2][0])
    low, high = np.array(intervals).T
    covered = ((low <= design.true_eer) & (design.true_eer <= high)).mean(axis=1)
    width = (high - low)[0].mean() / np.ptp(np.quantile(estimates, [0.025, 0.975]))
    effect = f"{design.effect:.0%}" + ", goats" * bool(design.goats)
    sizes = [str(design.speakers), str(len(scores)), f"{design.true_eer:.1%}", effect]
    shares = [f"{share:.1%}" for share in (*covered, np.mean(np.array(p_values) < 0.05))]
    return [*sizes, shares[0], f"{width:.2f}", *shares[1:]]


if __name__ == "__main__":
    header = ["speakers", "trials", "true EER", "speaker effect", "spkv covers", "width"]
    header += ["percentiles cover", "resampling trials covers", "false p < 0.05"]
    rows = [measure(design, int(sys.argv[1]) if sys.argv[1:] else 500) for design in DESIGNS]
    print(Table(header, rows, 0).markdown())
