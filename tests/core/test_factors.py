import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles

from spkv.core.factors.jfa import Enroller, Jfa, residual_em_step
from spkv.core.factors.subspace import Subspace, maximization, random_matrix
from spkv.core.gmm.statistics import collect_stats
from spkv.core.scoring.supervectors import linear_test_side
from tests.support import naive

COMPONENTS, SIZE = 6, 5
ROWS = COMPONENTS * SIZE


def random_jfa(rng, voices, channels):
    matrices = (rng.normal(0, 0.2, (ROWS, rank)).astype(np.float32) for rank in (voices, channels))
    return Jfa(
        naive.random_gmm(rng, COMPONENTS, SIZE), *matrices, rng.uniform(0.1, 0.4, ROWS).astype(np.float32)
    )


def random_sessions(rng, count):
    return naive.planted_stats(rng, rng.normal(0, 0.5, (count, ROWS)), COMPONENTS, 200)


@pytest.mark.parametrize("rank", [1, 2, 7, 8])
def test_an_em_step_equals_the_naive_one(rng, rank):
    matrix, stats = rng.normal(0, 0.3, (ROWS, rank)), random_sessions(rng, 40)
    precisions = np.array(
        [np.eye(rank) + matrix.T @ (np.repeat(n, SIZE)[:, None] * matrix) for n in stats.counts]
    )
    means = np.linalg.solve(precisions, (stats.first @ matrix)[:, :, None])[:, :, 0]
    seconds = np.linalg.inv(precisions) + means[:, :, None] * means[:, None]
    cross = (stats.first.T @ means).reshape(COMPONENTS, SIZE, rank)
    updated = (cross @ np.linalg.inv(np.einsum("ic,irs->crs", stats.counts, seconds))).reshape(ROWS, rank)

    subspace = pickle.loads(pickle.dumps(Subspace(matrix, COMPONENTS)))
    moments = subspace.expectation(stats[:15])
    moments += subspace.expectation(stats[15:])
    assert_allclose(subspace.factors(stats), means, atol=1e-5)
    assert moments.objective == pytest.approx(
        (np.sum(means * (stats.first @ matrix)) - np.linalg.slogdet(precisions)[1].sum()) / 2, rel=1e-5
    )
    assert_allclose(maximization(moments), updated @ np.linalg.cholesky(seconds.mean(axis=0)), atol=1e-5)


def test_em_climbs_and_recovers_a_planted_subspace(rng):
    planted = rng.normal(0, 0.3, (ROWS, 3))
    stats = naive.planted_stats(rng, rng.standard_normal((1000, 3)) @ planted.T, COMPONENTS, 300)
    matrix, objectives = random_matrix(ROWS, 3, rng), []
    for _ in range(10):
        moments = Subspace(matrix, COMPONENTS).expectation(stats)
        objectives.append(moments.objective)
        matrix = maximization(moments)
    assert np.diff(objectives).min() > -1e-6 * objectives[-1]
    assert np.degrees(subspace_angles(matrix, planted)).max() < 2
    assert_allclose(matrix @ matrix.T, planted @ planted.T, atol=0.08)


def test_an_unvisited_component_gets_zero_rows(rng):
    stats = random_sessions(rng, 20)
    stats.counts[:, 0] = stats.first[:, :SIZE] = 0
    matrix = maximization(Subspace(random_matrix(ROWS, 3, rng), COMPONENTS).expectation(stats))
    assert_array_equal(matrix.any(axis=1), np.arange(ROWS) >= SIZE)


def test_residual_em_climbs_and_recovers_a_planted_d(rng):
    planted = rng.uniform(0.1, 0.5, ROWS)
    stats = naive.planted_stats(rng, planted * rng.standard_normal((1500, ROWS)), COMPONENTS, 600)
    residual, objectives = np.full(ROWS, 0.25, np.float32), []
    for _ in range(10):
        residual, objective = residual_em_step(stats, residual)
        objectives.append(objective)
    assert np.diff(objectives).min() > -1e-6 * objectives[-1]
    assert_allclose(residual, planted, rtol=0.1)


@pytest.mark.parametrize(("voices", "channels"), [(4, 3), (0, 3), (4, 0), (0, 0)])
def test_enrolment_equals_a_dense_solve(rng, voices, channels):
    jfa, sessions = random_jfa(rng, voices, channels), random_sessions(rng, 7)
    speakers = Enroller(jfa).enrol(sessions, np.array([1, 4, 2]))
    for speaker, rows in enumerate([slice(0, 1), slice(1, 5), slice(5, 7)]):
        offset, y, x = naive.enrol(jfa, sessions[rows])
        assert_allclose(speakers.offset[speaker], offset, atol=1e-5)
        assert_allclose(speakers.y[speaker], y, atol=1e-5)
        assert_allclose(speakers.x[rows], x, atol=1e-5)


def test_jfa_without_subspaces_is_relevance_map(rng):
    jfa, sessions = Jfa.relevance_map(naive.random_gmm(rng, COMPONENTS, SIZE), 12), random_sessions(rng, 3)
    expected = sessions.first / np.repeat(sessions.counts + 12, SIZE, axis=1)
    assert_allclose(Enroller(jfa).enrol(sessions).offset, expected, rtol=1e-5)


def test_a_zero_residual_leaves_the_eigenvoices_alone(rng):
    jfa = replace(random_jfa(rng, 4, 2), residual=np.zeros(ROWS, np.float32))
    speakers = Enroller(jfa).enrol(random_sessions(rng, 3))
    assert_allclose(speakers.offset, speakers.y @ jfa.eigenvoices.T)


def test_linear_scoring_is_the_derivative_of_the_llr(rng):
    jfa, offset = random_jfa(rng, 0, 0), rng.normal(0, 0.3, ROWS)
    frames = naive.draw_frames(rng, jfa.ubm.adapted(offset), 500)
    up, down = (naive.llr(jfa.ubm, step * offset, frames, COMPONENTS) for step in (1e-4, -1e-4))
    side = linear_test_side(collect_stats(jfa.ubm, [frames], np.inf), Subspace(jfa.eigenchannels, COMPONENTS))
    assert side[0] @ offset == pytest.approx((up - down) / 2e-4, rel=1e-4)
