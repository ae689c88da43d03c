import re

import numpy as np
import pytest

from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.scores import read_score_set
from spkv.stages import custom_scoring, score_kernel
from tests.support.commands import ROOT, spkv

FILES = ("jfa.h5", "models.h5", "stats.h5", "key")
COHORTS = {"z_cohort": "cohort_stats.h5", "t_cohort": "cohort.h5"}


@pytest.fixture(autouse=True)
def folder_of_the_examples(chain, tmp_path, monkeypatch):
    originals = {"models.h5": "jfa_models.h5", "cohort.h5": "jfa_cohort.h5", "stats.h5": "eval_stats.h5"}
    for name in (*FILES, *COHORTS.values()):
        (tmp_path / name).symlink_to(chain / originals.get(name, name))
    monkeypatch.chdir(tmp_path)


def scores_in(path):
    return read_score_set(Archive(path))


def test_the_examples_in_the_docs(capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    for example in examples:
        exec(example, {})
    assert len(examples[1].splitlines()) <= 20
    eers = dict(line.split() for line in capsys.readouterr().out.splitlines()[:4])
    assert float(eers["mine_zt"]) == pytest.approx(float(eers["ss_zt"]), abs=0.05)
    assert 0.95 < np.corrcoef(scores_in("mine_zt.h5").scores, scores_in("ss_zt.h5").scores)[0, 1] < 1
    assert "squashed" in spkv("info", "mine.h5").stdout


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
