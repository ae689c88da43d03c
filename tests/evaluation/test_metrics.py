import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.pav_rocch import PAV, ROCCH
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from llreval.utils import tarnon_2_scoreslabels

from spkv.core.evaluation.costs import PRESETS, OperatingPoint
from spkv.core.evaluation.hull import Hull
from spkv.core.evaluation.matching import find_trials
from spkv.core.evaluation.metrics import Detection
from spkv.core.trials import Column, Trials

tied_scores = st.lists(st.integers(-6, 6), min_size=1, max_size=40).map(lambda each: np.array(each, float))


def measure(targets, nontargets, costs=PRESETS["sre06"]):
    return Detection.of(*_joined(targets, nontargets)).measure(costs)


def _joined(targets, nontargets):
    return np.concatenate([targets, nontargets]), np.arange(len(targets) + len(nontargets)) < len(targets)


def public_set(folder, name):
    if name == "detware":
        return [np.loadtxt(folder / name / f"{each}_scores.txt") for each in ("true_speaker", "impostor")]
    if name == "evalita2009-ru":
        with gzip.open(folder / name / "scores.gz") as scored, gzip.open(folder / name / "trials.gz") as key:
            scores, labels = np.loadtxt(scored, usecols=2), np.loadtxt(key, str, usecols=2) == "target"
    else:
        labels, scores = np.loadtxt(folder / "bob-measure" / f"{name}.txt").T
    return scores[labels == 1], scores[labels != 1]


@pytest.mark.parametrize(
    ("name", "eer", "cllr", "min_cllr"),
    [
        ("evalita2009-ru", 0.077385, 0.289853, 0.271323),
        ("detware", 0.098257, 0.800561, 0.353567),
        ("nonsep", 0.116364, 3.618335, 0.403062),
        ("linsep", 0, 1.209794, 0),
        ("dev-1", 0.061579, 0.735468, 0.318285),
    ],
)
def test_public_error_rates(shared_data, name, eer, cllr, min_cllr):
    result = measure(*public_set(shared_data / "scores", name))
    assert [result["eer"], result["cllr"], result["min_cllr"]] == pytest.approx(
        [eer, cllr, min_cllr], abs=1e-6
    )


@pytest.mark.parametrize(
    ("name", "point", "least", "normalised", "actual"),
    [
        ("evalita2009-ru", (0.01, 10, 1), 0.034593062385, 0.345931, 0.035877871755),
        ("evalita2009-ru", (0.5, 10, 1), 0.218430246853, 0.436860, 0.230949424666),
        ("evalita2009-ru", (0.001, 1, 1), 0.000906635195, 0.906635, 0.002202372148),
        ("detware", (0.01, 10, 1), 0.038826772989, 0.388268, 0.071484376065),
        ("detware", (0.001, 1, 1), 0.000846452417, 0.846452, 0.000970198988),
        ("nonsep", (0.01, 10, 1), 0.048, 0.48, 0.99),
        ("dev-1", (0.01, 10, 1), 0.064208425721, 0.642084, 0.1),
    ],
)
def test_public_costs(shared_data, name, point, least, normalised, actual):
    result = measure(*public_set(shared_data / "scores", name), (OperatingPoint(*point),))
    assert [result["min_dcf"], result["act_dcf"]] == pytest.approx([least, actual], abs=1e-11)
    assert result["min_dcf_norm"] == pytest.approx(normalised, abs=1e-6)


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_agrees_with_llreval(decimals):
    random = np.random.default_rng(decimals)
    targets, nontargets = (
        random.normal(2, 2, 700).round(decimals),
        random.normal(-2, 1.5, 9000).round(decimals),
    )
    result = measure(targets, nontargets, PRESETS["voxsrc"])
    expected = tarnon_2_eer_cllr_mincllr(targets, nontargets)
    assert [result["eer"], result["cllr"], result["min_cllr"]] == pytest.approx(expected, abs=1e-6)
    hull = ROCCH(PAV(*tarnon_2_scoreslabels(targets, nontargets)))
    assert result["min_dcf"] == pytest.approx(hull.Bayes_error_rate(np.log(0.05 / 0.95)), abs=1e-12)


@given(tied_scores, tied_scores)
def test_agrees_with_the_definitions(targets, nontargets):
    result = measure(targets, nontargets, (OperatingPoint(0.5),))
    rates = np.array([[np.mean(targets < t), np.mean(nontargets >= t)] for t in range(-6, 8)])
    assert result["min_dcf"] == pytest.approx(rates.mean(axis=1).min())
    assert result["act_dcf"] == pytest.approx(rates[6].mean())  # a score on the threshold is accepted
    # On the hull, EER is the highest Bayes error over all priors.
    priors = np.linspace(0, 1, 2001)
    assert result["eer"] == pytest.approx((rates @ [priors, 1 - priors]).min(axis=0).max(), abs=1e-3)
    assert result["min_cllr"] <= min(result["cllr"], 1) + 1e-12


@given(tied_scores, tied_scores)
def test_order_and_increasing_maps_change_nothing(targets, nontargets):
    plain, mapped = measure(targets, nontargets), measure(np.exp(targets[::-1]), np.exp(nontargets[::-1]))
    assert all(plain[name] == mapped[name] for name in ("eer", "min_dcf", "min_cllr"))


def test_two_operating_points_are_averaged():
    scores = np.random.default_rng(0).normal([[5], [0]], 2, (2, 3000))
    each = [measure(*scores, (point,)) for point in PRESETS["sre16"]]
    for name, value in measure(*scores, PRESETS["sre16"]).items():
        assert value == pytest.approx((each[0][name] + each[1][name]) / 2)


def test_huge_scores_do_not_overflow():
    assert measure(np.array([1e5]), np.array([1e5, -1e5]))["cllr"] == pytest.approx(1e5 / np.log(2) / 4)


def test_hull_of_a_convex_chain_that_one_last_bin_undoes():
    hull = Hull.of(np.append(np.arange(1, 500), 0), np.append(np.full(499, 1), 10**9))
    assert hull.p_miss.tolist() == [0, 1]


@pytest.mark.parametrize("ids", [5, 200], ids=["dense", "sparse"])
def test_trials_are_joined_by_id(ids):
    random = np.random.default_rng(0)
    pairs = np.column_stack(np.divmod(random.choice(ids * ids, 24, replace=False), ids)).astype(str)
    wanted = np.vstack([pairs[::-1], [["new", pairs[0, 1]], [pairs[0, 0], "new"]]])
    rows = find_trials(*(Trials(*map(Column.of, each.T)) for each in (wanted, pairs[:20])))
    assert rows.tolist() == [-1] * 4 + list(range(19, -1, -1)) + [-1] * 2
