import json

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from spkv.core.factors.plda import Scatter, TwoCovariance, em_step, train_two_covariance
from tests.support.commands import refused, spkv
from tests.support.vectors import exported, imported, scores_in, speakers_of

SIZE = 6
MIXING = np.random.default_rng(1).standard_normal((2, SIZE, SIZE))
BETWEEN, WITHIN = MIXING[0] @ MIXING[0].T, MIXING[1] @ MIXING[1].T + 0.2 * np.eye(SIZE)
ENROLMENT = {"one": ["e0-0"], "three": ["e1-0", "e1-1", "e1-2"]}
TESTS = ["e0-3", "e1-3", "e2-0"]


def log_likelihood(sessions, mean, between, within):
    """Of vectors that share a speaker, as one Gaussian."""
    count = len(sessions)
    covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
    return multivariate_normal(np.tile(mean, count), covariance).logpdf(np.ravel(sessions))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.fixture
def vectors(tmp_path, rng):
    imported(tmp_path / "train.h5", speakers_of(rng, [1, 2, 5, 8] * 15, BETWEEN, WITHIN))
    evaluated = speakers_of(rng, [4] * 30, BETWEEN, WITHIN, "e")
    imported(tmp_path / "eval.h5", evaluated)
    (tmp_path / "enroll").write_text("".join(f"{m} {' '.join(u)}\n" for m, u in ENROLMENT.items()))
    (tmp_path / "trials").write_text("".join(f"{m} {t}\n" for m in ENROLMENT for t in TESTS))
    return {name: values.astype(float) for name, values in evaluated.items()}


def score(folder, *command):
    sides = (folder / "eval.h5", folder / "eval.h5", folder / "trials", folder / "scores.h5")
    spkv(*command, "--enroll", folder / "enroll", *sides)
    return scores_in(folder / "scores.h5")


@pytest.mark.parametrize("options", [(), ("--lda", 3), ("--no-length-norm", "--shrinkage", 0)])
def test_scores_equal_the_two_gaussian_likelihoods(tmp_path, vectors, options):
    spkv("train-plda", *options, tmp_path / "train.h5", tmp_path / "plda.h5")
    plda = exported(tmp_path / "plda.h5", tmp_path)
    model = plda["mean"], plda["between"], plda["within"]
    assert plda["projection"].shape == (SIZE, 3 if "--lda" in options else SIZE)

    def likelihood(names):
        projected = (np.array([vectors[name] for name in names]) - plda["centre"]) @ plda["projection"]
        return log_likelihood(projected if "--no-length-norm" in options else unit(projected), *model)

    expected = {
        (name, test): likelihood([*sessions, test]) - likelihood(sessions) - likelihood([test])
        for name, sessions in ENROLMENT.items()
        for test in TESTS
    }
    assert score(tmp_path, "score-plda", tmp_path / "plda.h5") == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("projected", [False, True])
def test_cosine_takes_the_mean_direction_of_a_model(tmp_path, vectors, projected):
    options = ("--plda", tmp_path / "plda.h5") if projected else ()
    if projected:
        spkv("train-plda", "--lda", 4, tmp_path / "train.h5", tmp_path / "plda.h5")
        plda = exported(tmp_path / "plda.h5", tmp_path)
        vectors = {name: (values - plda["centre"]) @ plda["projection"] for name, values in vectors.items()}
    expected = {
        (name, test): unit(sum(unit(vectors[each]) for each in sessions)) @ unit(vectors[test])
        for name, sessions in ENROLMENT.items()
        for test in TESTS
    }
    assert score(tmp_path, "score-cosine", *options) == pytest.approx(expected)


def test_a_changed_enrolment_list_is_scored_again(tmp_path, vectors):
    before = score(tmp_path, "score-cosine")
    (tmp_path / "enroll").write_text("one e0-0\nthree e1-0 e1-1\n")
    after = score(tmp_path, "score-cosine")
    assert after["one", "e0-3"] == pytest.approx(before["one", "e0-3"])
    assert after["three", "e0-3"] != pytest.approx(before["three", "e0-3"])


def test_voxceleb_trials_with_cohorts_and_plda_beats_cosine(tmp_path, vectors):
    pairs = [(a, b) for a in vectors for b in vectors if a < b]
    key, both, cohort = tmp_path / "key", tmp_path / "eval.h5", tmp_path / "train.h5"
    key.write_text("".join(f"{int(a.split('-')[0] == b.split('-')[0])} {a} {b}\n" for a, b in pairs))
    spkv("train-plda", cohort, tmp_path / "model.h5")
    spkv("score-cosine", both, both, key, tmp_path / "cosine.h5")
    cohorts = ("--z-cohort", cohort, "--t-cohort", cohort)
    spkv("score-plda", *cohorts, tmp_path / "model.h5", both, both, key, tmp_path / "plda.h5")
    spkv("normalize", "--method", "s", tmp_path / "plda.h5", tmp_path / "plda_s.h5")
    systems = [tmp_path / f"{name}.h5" for name in ("cosine", "plda", "plda_s")]
    cosine, plda, normalized = (
        row["eer"] for row in json.loads(spkv("eval-det", "--json", key, *systems).stdout)
    )
    assert max(plda, normalized) < 0.7 * cosine


def test_em_never_lowers_the_likelihood(rng):
    sizes = np.array([1, 2, 4] * 6)
    vectors = np.array(list(speakers_of(rng, sizes, BETWEEN, WITHIN).values()), float)
    plda, totals = TwoCovariance(np.zeros(SIZE), np.eye(SIZE), np.eye(SIZE)), []
    for _ in range(6):
        groups = np.split(vectors, np.cumsum(sizes)[:-1])
        totals.append(sum(log_likelihood(group, *vars(plda).values()) for group in groups))
        plda = em_step(plda, Scatter.of(vectors, sizes))
    assert (np.diff(totals) > 0).all()


def test_planted_covariances_are_recovered(rng):
    sizes = np.array([1, 2, 3] * 3000)
    vectors = np.array(list(speakers_of(rng, sizes, BETWEEN, WITHIN).values()))
    plda = train_two_covariance(Scatter.of(vectors, sizes), 20, None)
    for found, planted in ((plda.between, BETWEEN), (plda.within, WITHIN)):
        assert np.linalg.norm(found - planted) < 0.06 * np.linalg.norm(planted)


def test_fewer_vectors_than_dimensions_still_train_a_useful_model(tmp_path, rng):
    between, within = np.eye(100), np.eye(100)
    imported(tmp_path / "train.h5", speakers_of(rng, [3] * 12, between, within))
    names = list(evaluated := speakers_of(rng, [2] * 20, between, within, "e"))
    both = imported(tmp_path / "eval.h5", evaluated)
    (tmp_path / "trials").write_text("".join(f"{a} {b}\n" for a in names[::2] for b in names[1::2]))
    spkv("train-plda", tmp_path / "train.h5", tmp_path / "plda.h5")
    spkv("score-plda", tmp_path / "plda.h5", both, both, tmp_path / "trials", tmp_path / "scores.h5")
    scores = scores_in(tmp_path / "scores.h5")
    best_tests = [max(names[1::2], key=lambda test: scores[model, test]) for model in names[::2]]
    assert np.mean(np.equal(best_tests, names[1::2])) >= 0.9
    message = refused("train-plda", "--shrinkage", 0, tmp_path / "train.h5", tmp_path / "other.h5")
    assert "train.h5: the vectors do not vary within speakers in every direction" in message


@pytest.mark.parametrize(
    ("sessions", "options", "cause"),
    [
        ([3] * 4, ("--lda", 4), "4 speakers are too few for --lda 4"),
        ([3] * 20, ("--lda", 7), "more than the vectors' length of 6"),
        ([1] * 20, (), "one vector of each speaker"),
        ([20], (), "has one speaker"),
    ],
)
def test_too_little_data_is_refused(tmp_path, rng, sessions, options, cause):
    train = imported(tmp_path / "train.h5", speakers_of(rng, sessions, BETWEEN, WITHIN))
    assert cause in refused("train-plda", *options, train, tmp_path / "plda.h5")
    assert not (tmp_path / "plda.h5").exists()


@pytest.mark.parametrize(
    ("size", "extractor", "cause"),
    [(SIZE + 1, "synthetic", "different vector length (6 and 7)"), (SIZE, "other", "different extractor")],
)
def test_foreign_vectors_are_refused(tmp_path, vectors, size, extractor, cause):
    spkv("train-plda", tmp_path / "train.h5", tmp_path / "plda.h5")
    other = imported(tmp_path / "other.h5", {name: np.ones(size) for name in TESTS}, extractor)
    rest = (other, tmp_path / "trials", tmp_path / "scores.h5")
    assert cause in refused("score-plda", tmp_path / "plda.h5", other, *rest)
    assert cause in refused("score-cosine", tmp_path / "eval.h5", *rest)
