import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from spkv.core.evaluation.calibration import cross_validate, train_calibration
from spkv.core.evaluation.metrics import Detection
from spkv.io.archive import Archive
from tests.support.commands import refused, spkv
from tests.support.scores import Experiment


def train(scores, is_target, prior=0.5, frames=None):
    known = np.ones((len(is_target), 2), int) if frames is None else frames
    return train_calibration(scores.reshape(len(is_target), -1), known, is_target, prior, frames is not None)


def normal_scores(systems=1, trials=40_000):
    is_target = np.arange(trials) % 10 == 0
    return np.random.default_rng(0).normal(size=(trials, systems)) + 2 * is_target[:, None], is_target


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_agrees_with_scikit_learn(prior):
    scores, is_target = normal_scores(2)
    weights = np.where(is_target, prior / is_target.sum(), (1 - prior) / (~is_target).sum()) * len(scores)
    peer = LogisticRegression(C=1e9, tol=1e-10).fit(scores, is_target, weights)
    expected = [*peer.coef_[0], peer.intercept_[0] - np.log(prior / (1 - prior))]
    assert train(scores, is_target, prior).weights[:, 0] == pytest.approx(expected, rel=0.02)
    assert expected == pytest.approx([2, 2, -4], rel=0.05)  # the true ratio of these two normals


def test_scale_repeats_and_constants_change_nothing():
    scores, is_target = normal_scores(trials=2000)
    frames = np.ones((2000, 2), int)
    awkward = np.column_stack([1e-4 * scores + 1e3, scores, np.full(2000, 0.1)])
    assert train(awkward, is_target)(awkward, frames) == pytest.approx(
        train(scores, is_target)(scores, frames), abs=1e-5
    )


def test_separable_data_give_the_ratios_that_their_counts_support():
    is_target = np.arange(1010) < 10
    trained = train(is_target * 1.0, is_target)
    assert trained(np.array([[0.0], [1.0]]), np.ones((2, 2), int)) == pytest.approx(
        np.log([1001 / 11000, 10010 / 11])
    )
    assert trained.bounds == pytest.approx(np.log([1 / 11, 1001]))


def test_duration_terms_are_learnt_and_not_extrapolated():
    noise, is_target = normal_scores()
    frames = np.column_stack([np.full(len(noise), 2000), np.where(np.arange(len(noise)) % 3, 3000, 300)])
    separation = np.where(frames[:, 1] == 300, 1, 3)
    scores = noise + ((separation - 2) * is_target)[:, None]
    trained = train(scores, is_target, frames=frames)
    assert trained(scores, frames) == pytest.approx(
        separation * scores[:, 0] - separation**2 / 2, rel=0.1, abs=0.3
    )
    extreme = np.where(frames == 300, 1, 10**6)
    assert trained(scores, extreme) == pytest.approx(trained(scores, frames))


def test_cross_validation_sees_neither_speaker():
    scores, is_target = normal_scores(trials=3000)
    folds, frames = np.random.default_rng(1).integers(4, size=(3000, 2)), np.ones((3000, 2), int)
    ratios = cross_validate(scores, frames, is_target, folds, 0.5, train(scores, is_target))
    held_out, others = (folds == [3, 1]).all(axis=1), ~np.isin(folds, [1, 3]).any(axis=1)
    expected = train(scores[others], is_target[others])(scores, frames)
    assert ratios[held_out] == pytest.approx(expected[held_out], abs=1e-6)


def test_fusion_carries_over_to_other_speakers(tmp_path):
    sets = []
    for name in ("dev", "eval"):
        (tmp_path / name).mkdir()
        each = Experiment(tmp_path / name, np.random.default_rng(len(name)), speakers=40, prefix=name)
        sets.append((each, each.archive("a.h5", 9 * each.scores(2) + 5), each.write("b.txt", each.scores(2))))
    (dev, *trained_on), (evaluation, a, b) = sets
    fusion, fused = tmp_path / "fusion.h5", tmp_path / "fused.h5"
    first = spkv("train-calibration", "--durations", dev.key, *trained_on, fusion)
    again = spkv("train-calibration", "--durations", dev.key, *trained_on, fusion)
    assert (again.stdout, "up to date" in again.stderr) == (first.stdout, True)
    assert "optimistic" not in spkv("apply-calibration", fusion, b, a, fused).stderr  # matched by name
    result = Detection.of(Archive(fused).read("scores"), evaluation.is_target)
    assert result.cllr() < result.hull.min_cllr() + 0.05
    assert result.hull.eer() < 0.11  # each alone has 16%
    assert "optimistic" in spkv("apply-calibration", "--bound", fusion, *trained_on, fused).stderr
    assert Archive(fused).read("scores").min() == pytest.approx(-np.log(241))


def test_cross_validated_scores_are_an_ordinary_archive(experiment, tmp_path):
    arguments = ("--cross-validated", tmp_path / "cv.h5", experiment.key)
    arguments += (experiment.archive("a.h5", experiment.scores()), tmp_path / "cal.h5")
    assert "--folds" in refused("train-calibration", *arguments, status=2)
    printed = spkv("train-calibration", "--folds", 4, *arguments).stdout
    cllr = spkv("eval-det", experiment.key, tmp_path / "cv.h5").stdout.splitlines()[1].split()[-2]
    assert f"Cross-validated: Cllr {cllr}" in printed


def test_mistakes_are_refused(experiment, tmp_path):
    a, b = (
        experiment.archive("a.h5", experiment.scores()),
        experiment.archive("b.h5", experiment.scores(), "score-ss"),
    )
    text, trained, output = (
        experiment.write("c.txt", experiment.scores()),
        tmp_path / "cal.h5",
        tmp_path / "out.h5",
    )
    assert "Name the output last" in refused("train-calibration", experiment.key, a, b)
    assert "duration terms need" in refused("train-calibration", "--durations", experiment.key, text, trained)
    assert "--utt2spk" in refused("train-calibration", "--folds", 4, experiment.key, text, trained)
    spkv("train-calibration", experiment.key, a, trained)
    assert "takes 1 systems" in refused("apply-calibration", trained, a, b, output)
    assert "score-ss" in refused("apply-calibration", trained, b, output)
    assert not output.exists()
    spkv("apply-calibration", "--other-system", trained, b, output)
