from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from spkv.core.items import Items
from spkv.core.scoring.normalization import d_norm, normalize, z_norm
from spkv.core.scoring.pairs import score_pairs
from spkv.core.scoring.score_set import ScoreSet
from spkv.core.scoring.supervectors import inner_products
from spkv.errors import SpkvError


def items(rng, prefix, count):
    """Few speakers and recordings, so that sides often meet their own."""
    rows = np.arange(count)
    labels = {
        "gender": np.array(["f", "m"])[rows % 2],
        "handset": np.array(["carbon", "electret"])[rows // 2 % 2],
        "speaker": np.array([f"s{n}" for n in rng.integers(25, size=count)]),
        "recording": np.array([f"r{n}" for n in rng.integers(40, size=count)]),
    }
    return Items(np.array([f"{prefix}{row}" for row in rows]), rows + 100, labels, "scores.h5")


@pytest.fixture
def scores(rng):
    models, tests, z, t = (items(rng, *each) for each in [("m", 5), ("t", 7), ("z", 41), ("c", 33)])
    test_rows, model_rows = np.divmod(np.arange(35), 5)
    blocks = (rng.normal(1, 2, shape) for shape in [(41, 5), (7, 33), (41, 33)])
    return ScoreSet(models, tests, model_rows, test_rows, rng.standard_normal(35), z, t, *blocks)


def standardized(value, cohort_scores, top=None):
    kept = np.sort(cohort_scores)[-(top or len(cohort_scores)) :]
    return (value - kept.mean()) / kept.std()


def naive_z(s, value, models, row, column, handset=None, top=None):
    own, cohort = {name: values[row] for name, values in models.labels.items()}, s.z_cohort.labels
    usable = (cohort["gender"] == own["gender"]) & (cohort["speaker"] != own["speaker"])
    usable &= (cohort["recording"] != own["recording"]) & (handset is None or cohort["handset"] == handset)
    return standardized(value, column[usable], top)


def naive_t(s, value, model, test, row, by_handset=False, top=None):
    cohort = s.t_cohort.labels
    usable = (cohort["gender"] == s.models.labels["gender"][model]) & (
        cohort["recording"] != s.tests.labels["recording"][test]
    )
    if by_handset:
        usable &= cohort["handset"] == s.models.labels["handset"][model]
    return standardized(value, row[usable], top)


@pytest.mark.parametrize("method", ["z", "t", "zt", "d", "dt", "hz", "ht", "s", "as"])
def test_each_method_equals_its_definition(rng, scores, method):
    s, kl2, cohort_kl2 = scores, rng.uniform(0.5, 2, 5), rng.uniform(0.5, 2, 33)
    expected = []
    for value, m, t in zip(s.scores, s.model_rows, s.test_rows, strict=True):
        z_side, t_side = (s, value, s.models, m, s.z_scores[:, m]), (s, value, m, t, s.t_scores[t])
        z_row = [naive_z(s, s.t_scores[t, c], s.t_cohort, c, s.zt_scores[:, c]) for c in range(33)]
        definitions = {
            "z": naive_z(*z_side),
            "t": naive_t(*t_side),
            "zt": naive_t(s, naive_z(*z_side), m, t, np.array(z_row)),
            "d": value / kl2[m],
            "dt": naive_t(s, value / kl2[m], m, t, s.t_scores[t] / cohort_kl2),
            "hz": naive_z(*z_side, handset=s.tests.labels["handset"][t]),
            "ht": naive_t(*t_side, by_handset=True),
            "s": (naive_z(*z_side) + naive_t(*t_side)) / 2,
            "as": (naive_z(*z_side, top=18) + naive_t(*t_side, top=18)) / 2,
        }
        expected.append(definitions[method])
    assert_allclose(normalize(s, method, kl2, cohort_kl2, top=18).scores, expected, atol=1e-12)


def test_z_normed_cohort_scores_are_standard_over_each_models_usable_cells(scores):
    normed = z_norm(scores)
    for row in range(len(scores.models)):
        assert naive_z(normed, 0.7, normed.models, row, normed.z_scores[:, row]) == pytest.approx(0.7)


def test_d_norm_then_z_norm_is_z_norm(rng, scores):
    assert_allclose(z_norm(d_norm(scores, rng.uniform(0.5, 2, 5))).scores, z_norm(scores).scores)


@pytest.mark.parametrize("method", ["t", "zt", "s"])
def test_a_tests_speaker_and_gender_are_never_used(scores, method):
    blind = replace(
        scores, tests=replace(scores.tests, labels={"recording": scores.tests.labels["recording"]})
    )
    assert_allclose(normalize(blind, method).scores, normalize(scores, method).scores)


def test_every_recording_of_a_model_is_left_out(scores):
    one = replace(scores.models, labels={"recording": np.array(["a b"] * 5)})
    cohort = replace(scores.z_cohort, labels={"recording": np.array(["a", "b", *["c"] * 39])})
    result = z_norm(replace(scores, models=one, z_cohort=cohort))
    assert result.scores[0] == pytest.approx(standardized(scores.scores[0], scores.z_scores[2:, 0]))


def test_unusable_cohorts_are_errors_that_name_the_id(scores):
    flat = scores.z_scores.copy()
    flat[:, 3] = 0.1
    with pytest.raises(SpkvError, match="no spread for the model 'm3'"):
        normalize(replace(scores, z_scores=flat), "z")
    women = replace(scores.t_cohort, labels={"gender": np.full(33, "f")})
    with pytest.raises(SpkvError, match=r"T cohort with gender=m has 0 usable scores.*test 't0'"):
        normalize(replace(scores, t_cohort=women), "t")
    with pytest.raises(SpkvError, match="'t0' has no label 'handset'"):
        normalize(replace(scores, tests=replace(scores.tests, labels={})), "hz")
    with pytest.raises(SpkvError, match="no T cohort"):
        normalize(replace(scores, t_cohort=None, t_scores=None, zt_scores=None), "zt")


@pytest.mark.parametrize("block_gain", [0, 1e9])
def test_sparse_and_dense_scoring_agree(rng, block_gain):
    models, tests = rng.standard_normal((2500, 4)), rng.standard_normal((9, 4))
    model_rows, test_rows = rng.integers(2500, size=6000), rng.integers(9, size=6000)
    result = score_pairs(inner_products, models, tests, model_rows, test_rows, block_gain)
    assert_allclose(result, np.sum(models[model_rows] * tests[test_rows], axis=1), atol=1e-12)
