import numpy as np
import pytest

from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.scores import read_score_set
from spkv.stages import custom_normalization, custom_scoring, score_kernel
from tests.support.commands import spkv

FILES = ("jfa.h5", "models.h5", "stats.h5", "key")
COHORTS = {"z_cohort": "cohort_stats.h5", "t_cohort": "cohort.h5"}


@pytest.fixture(autouse=True)
def folder_of_the_chain(chain, tmp_path, monkeypatch):
    originals = {"models.h5": "jfa_models.h5", "cohort.h5": "jfa_cohort.h5", "stats.h5": "eval_stats.h5"}
    for name in (*FILES, *COHORTS.values()):
        (tmp_path / name).symlink_to(chain / originals.get(name, name))
    monkeypatch.chdir(tmp_path)


def scores_in(path):
    return read_score_set(Archive(path))


def test_a_function_gives_what_the_built_in_scorer_gives():
    options = custom_scoring.Options(array="y", **COHORTS)
    custom_scoring.run(lambda models, tests: models @ tests.T, *FILES, "mine.h5", options)
    score_kernel.run(*FILES, "theirs.h5", score_kernel.Options(kernel="linear", **COHORTS))
    for block in ("scores", "z_scores", "t_scores", "zt_scores"):
        np.testing.assert_allclose(
            Archive("mine.h5").read(block), Archive("theirs.h5").read(block), atol=1e-5
        )


def test_a_changed_function_is_never_up_to_date_nor_resumed():
    settings = {"value": 1.0, "fails": False}

    def constant(models, tests):
        if settings["fails"] and len(tests) == 16:  # the Z cohort, which comes after the trials
            raise KeyboardInterrupt
        return np.full((len(models), len(tests)), settings["value"])

    def run():
        custom_scoring.run(constant, *FILES, "mine.h5", custom_scoring.Options(jobs=1, **COHORTS))

    run()
    settings |= {"value": 2.0, "fails": True}
    with pytest.raises(KeyboardInterrupt):
        run()
    settings |= {"value": 3.0, "fails": False}
    run()
    assert set(scores_in("mine.h5").scores) == {3.0}


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda models, tests: tests @ models.T, SpkvError, "a row for each model"),
        (lambda models, tests: np.nan * models @ tests.T, SpkvError, "not finite"),
        (lambda models, tests: np.negative(models, out=models), ValueError, "read-only"),
    ],
)
def test_a_faulty_function_writes_nothing(tmp_path, function, error, message):
    with pytest.raises(error, match=message):
        custom_scoring.run(function, *FILES, "mine.h5")
    assert not (tmp_path / "mine.h5").exists()


def test_an_own_normalisation_gives_what_the_built_in_one_gives(monkeypatch):
    def s_norm(scores, z, t):
        by_model = (scores - np.nanmean(z, axis=1)[:, None]) / np.nanstd(z, axis=1)[:, None]
        return (by_model + (scores - np.nanmean(t, axis=1)) / np.nanstd(t, axis=1)) / 2

    monkeypatch.setattr(custom_normalization, "SIDES_AT_ONCE", 5)
    score_kernel.run(*FILES, "raw.h5", score_kernel.Options(**COHORTS))
    spkv("normalize", "--method", "s", "raw.h5", "theirs.h5")
    custom_normalization.run(s_norm, "raw.h5", "mine.h5")
    np.testing.assert_allclose(scores_in("mine.h5").scores, scores_in("theirs.h5").scores, atol=1e-9)
    with pytest.raises(SpkvError, match="nanmean"):
        custom_normalization.run(lambda scores, z, t: scores - t.mean(axis=1), "raw.h5", "bad.h5")
    with pytest.raises(SpkvError, match="for scores of shape"):
        custom_normalization.run(lambda scores, z, t: z, "raw.h5", "bad.h5")
