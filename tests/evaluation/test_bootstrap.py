import numpy as np
import pytest

from benchmarks.interval_coverage import Design, simulate
from spkv.core.evaluation.bootstrap import SpeakerPairs, bootstrap
from spkv.core.evaluation.costs import PRESETS
from spkv.core.evaluation.metrics import Detection

COSTS = PRESETS["sre21"]


def test_a_draw_equals_the_metrics_of_repeated_trials():
    scores, speakers = simulate(Design(8, 2, 5, 0.1, 0.5), np.random.default_rng(0))
    scores = 2 * scores.round(1)
    random = np.random.default_rng(7)
    for draw in bootstrap(scores, speakers, COSTS, 5, seed=7).draws:
        copies = np.bincount(random.integers(8, size=8), minlength=8)
        repeats = copies[speakers.model] * np.where(speakers.is_target, 1, copies[speakers.test])
        repeated = Detection.of(np.repeat(scores, repeats), np.repeat(speakers.is_target, repeats))
        assert draw == pytest.approx(list(repeated.measure(COSTS).values()))


def test_intervals_cover_the_true_eer_and_are_not_needlessly_wide():
    design, random = Design(20, 1, 10, 0.1, 0.5), np.random.default_rng(0)
    runs = [bootstrap(*simulate(design, random), COSTS, 50, seed) for seed in range(200)]
    low, high = np.array([run.intervals()[0] for run in runs]).T
    assert np.mean((low <= design.eer) & (design.eer <= high)) >= 0.92
    assert np.mean(high - low) < 1.5 * np.ptp(np.quantile([run.estimates[0] for run in runs], [0.025, 0.975]))


def test_no_errors_do_not_give_an_interval_of_no_width():
    _, speakers = simulate(Design(10, 1, 10, 0.1, 0.5), np.random.default_rng(0))
    assert bootstrap(speakers.is_target * 1.0, speakers, COSTS, 20, 0).intervals()[0] == pytest.approx(
        [0, 0.03]
    )


def test_pairing_finds_a_difference_that_the_intervals_hide():
    scores, speakers = simulate(Design(30, 2, 8, 0.1, 0.6), np.random.default_rng(0))
    plain, better = (
        bootstrap(scores + gain * speakers.is_target, speakers, COSTS, 100, 0) for gain in (0, 0.2)
    )
    assert better.intervals()[0, 1] > plain.estimates[0]
    differences, intervals, p_values = better.minus(plain)
    assert intervals[0, 0] < differences[0] < intervals[0, 1] < 0
    assert p_values[0] < 0.01
    assert plain.minus(plain)[2] == pytest.approx(1)


def test_speakers_are_renumbered_without_gaps():
    speakers = SpeakerPairs.of(np.array([9, 4]), np.array([9, 7]), np.array([True, False]))
    assert (speakers.model.tolist(), speakers.test.tolist(), speakers.count) == ([2, 0], [2, 1], 3)
