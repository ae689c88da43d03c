"""No number in an input reaches a kernel's unchecked index, or ends as a NaN in an output."""

import shutil

import h5py
import numpy as np
import pytest

from spkv.core.gmm.likelihood_ratio import align_top
from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import collect_stats
from spkv.core.gmm.training import expectation
from spkv.errors import SpkvError
from spkv.io.archive import Archive
from tests.support.commands import refused


def damaged(path, folder, name, row, value):
    with h5py.File(shutil.copy(path, folder), "r+") as file:
        file[name][row, 1] = value
    return folder / path.name


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_an_archive_names_the_item_with_a_bad_value(chain, tmp_path, value):
    source, out = Archive(chain / "eval.h5"), tmp_path / "out.h5"
    feats = damaged(source.path, tmp_path, "features", source.read("offsets")[2], value)
    models = chain / "ubm_models.h5"
    for command in (
        ("train-ubm", "--components", 4, feats),
        ("acc-stats", chain / "ubm.h5", feats),
        ("score-llr", chain / "ubm.h5", models, feats, chain / "key"),
    ):
        assert f"{feats}: 'features' of '{source.items.ids[2]}' holds a value of" in refused(*command, out)
    models = damaged(models, tmp_path, "offset", 0, value)
    assert "'offset' of" in refused("score-llr", chain / "ubm.h5", models, source.path, chain / "key", out)
    ubm = damaged(chain / "ubm.h5", tmp_path, "variances", 0, value)
    assert "variance" in refused("acc-stats", ubm, source.path, out)
    assert not out.exists()


@pytest.mark.parametrize("value", [np.nan, np.inf, 9e15, 1e25])
@pytest.mark.parametrize(
    "work", [lambda gmm, x: collect_stats(gmm, [x]), lambda gmm, x: align_top(gmm, [x], 5), expectation]
)
def test_no_frame_is_dropped_or_left_without_components(rng, value, work):
    gmm = Gmm(np.full(8, 1 / 8), rng.normal(size=(8, 3)), np.ones((8, 3)))
    frames = rng.normal(size=(2000, 3)).astype(np.float32)
    with pytest.raises(SpkvError, match="not finite"):
        work(Gmm(gmm.weights, gmm.means * np.nan, gmm.variances), frames)
    with pytest.raises(SpkvError, match="shape"):
        work(gmm, frames[:, :2])
    frames[1500, 1] = value
    with pytest.raises(SpkvError, match="A frame holds a value of"):
        work(gmm, frames)
