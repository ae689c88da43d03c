import json

import numpy as np
import pytest

from spkv.io.archive import Archive
from tests.support.commands import refused, spkv
from tests.support.vectors import exported


@pytest.fixture(scope="module")
def folder(chain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ivectors")
    spkv(
        "train-ivector",
        "--rank",
        12,
        chain / "ubm.h5",
        chain / "background_stats.h5",
        folder / "extractor.h5",
    )
    for name in ("background", "eval"):
        spkv("extract-ivectors", folder / "extractor.h5", chain / f"{name}_stats.h5", folder / f"{name}.h5")
    return folder


def test_an_ivector_is_the_posterior_mean(chain, folder, tmp_path):
    matrix = exported(folder / "extractor.h5", tmp_path)["total_variability"].astype(float)
    stats = Archive(chain / "eval_stats.h5")
    counts = np.repeat(stats.read("counts"), len(matrix) // 16, axis=1)
    expected = [
        np.linalg.solve(np.eye(12) + (matrix.T * count) @ matrix, first @ matrix)
        for count, first in zip(counts, stats.read("first"), strict=True)
    ]
    np.testing.assert_allclose(Archive(folder / "eval.h5").read("vector"), expected, atol=1e-3)


def test_features_and_any_number_of_jobs_give_the_same_ivectors(chain, folder, tmp_path):
    extractor, vectors = tmp_path / "extractor.h5", tmp_path / "eval.h5"
    spkv("train-ivector", "--rank", 12, "--jobs", 3, chain / "ubm.h5", chain / "background.h5", extractor)
    spkv("extract-ivectors", extractor, chain / "eval.h5", vectors)
    np.testing.assert_allclose(
        *(Archive(each).read("vector") for each in (vectors, folder / "eval.h5")), atol=1e-4
    )


def test_the_system_tells_speakers_apart(chain, folder, tmp_path):
    spkv("train-plda", folder / "background.h5", tmp_path / "plda.h5")
    sides = (folder / "eval.h5", folder / "eval.h5", chain / "key", tmp_path / "scores.h5")
    spkv("score-plda", "--enroll", chain / "enroll", tmp_path / "plda.h5", *sides)
    rows = json.loads(spkv("eval-det", "--json", chain / "key", tmp_path / "scores.h5").stdout)
    assert rows[0]["eer"] < 0.25


def test_mistakes_are_refused(chain, folder, tmp_path):
    training = (chain / "ubm.h5", chain / "background_stats.h5", tmp_path / "other.h5")
    assert "too few for i-vectors of length 600" in refused("train-ivector", "--rank", 600, *training)
    spkv("train-ivector", "--rank", 12, "--seed", 1, "--iterations", 1, *training)
    spkv("extract-ivectors", tmp_path / "other.h5", chain / "eval_stats.h5", tmp_path / "eval.h5")
    sides = (folder / "eval.h5", tmp_path / "eval.h5", chain / "key", tmp_path / "scores.h5")
    assert "different extractor" in refused("score-cosine", "--enroll", chain / "enroll", *sides)
