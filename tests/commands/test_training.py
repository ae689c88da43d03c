import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles

from spkv.core.items import Items
from spkv.io.archive import Archive
from spkv.io.archive.record import Record
from spkv.io.archive.writer import item_arrays, write_archive
from spkv.io.background import read_jfa, read_ubm, ubm_arrays
from tests.support import naive
from tests.support.archives import frames_by_id, rows_by_id
from tests.support.commands import refused, spkv


def test_ubm_likelihood_climbs_and_where_selects(chain, tmp_path):
    log = spkv(
        "train-ubm", "--components", 12, "--where", "gender=f", chain / "background.h5", tmp_path / "f.h5"
    ).stderr
    assert "of 48 utterances" in log
    likelihoods = [float(value) for value in re.findall(r"log-likelihood (\S+)", log)]
    assert len(likelihoods) == 10
    assert likelihoods == sorted(likelihoods)
    assert read_ubm(Archive(tmp_path / "f.h5")).shape == (12, 39)


def test_init_goes_on_from_a_ubm(chain, tmp_path):
    spkv(
        "train-ubm", "--init", chain / "ubm.h5", "--iterations", 2, chain / "background.h5", tmp_path / "a.h5"
    )
    spkv("train-ubm", "--components", 16, "--iterations", 5, chain / "background.h5", tmp_path / "b.h5")
    assert_array_equal(Archive(tmp_path / "a.h5").read("means"), Archive(tmp_path / "b.h5").read("means"))


@pytest.mark.parametrize(
    "command",
    [
        "extract-feats background",
        "train-ubm --components 8 --iterations 2 background.h5",
        "acc-stats ubm.h5 background.h5",
        "train-jfa --eigenvoices 3 --eigenchannels 2 --residual trained ubm.h5 background.h5",
        "map-adapt jfa.h5 background.h5",
        "kl-mc --samples 500 ubm.h5 ubm_cohort.h5",
        "score-llr --z-cohort background.h5 ubm.h5 ubm_models.h5 eval.h5 key",
    ],
)
def test_results_do_not_depend_on_the_number_of_jobs(chain, tmp_path, monkeypatch, command):
    monkeypatch.chdir(chain)
    for jobs in (1, 3):
        spkv(*command.split(), "--jobs", jobs, tmp_path / f"{jobs}.h5")
    assert Archive(tmp_path / "1.h5").digest == Archive(tmp_path / "3.h5").digest


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train-ubm --components 2048 cohort.h5", "too few for 2048 components"),
        ("train-ubm --where gender=x cohort.h5", "has the values f, m"),
        ("train-ubm --where gendr=f cohort.h5", "Did you mean 'gender'"),
        ("train-ubm cohort_stats.h5", "'stats' archive, but features is needed"),
        ("train-jfa --eigenvoices 17 ubm.h5 background.h5", "16 speakers are too few for 17 eigenvoices"),
        ("train-jfa --eigenchannels 81 ubm.h5 background.h5", "too few for 81 eigenchannels"),
        ("train-jfa ubm.h5 cohort.h5", "no speaker has enough sessions"),
        ("train-jfa --extend ubm.h5 background.h5", "jfa is needed"),
        ("map-adapt --iterations 2 ubm.h5 eval_stats.h5", "needs frames"),
        ("map-adapt --enroll enroll ubm.h5 cohort.h5", "enroll, line 1: 'eval00f-0' is not in cohort.h5"),
    ],
)
def test_mistakes_leave_no_output(chain, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(chain)
    assert cause in refused(*command.split(), tmp_path / "out.h5")
    assert not list(tmp_path.iterdir())


def test_map_iterations_realign_the_frames(chain, tmp_path):
    spkv(
        "map-adapt",
        "--iterations",
        2,
        "--relevance",
        8,
        chain / "ubm.h5",
        chain / "cohort.h5",
        tmp_path / "m.h5",
    )
    ubm, frames = read_ubm(Archive(chain / "ubm.h5")), frames_by_id(chain / "cohort.h5")["cohort03m-0"]
    offset = np.zeros(ubm.means.size)
    for _ in range(2):
        counts, first = naive.statistics(ubm, frames, ubm.adapted(offset))
        offset = first / np.repeat(counts + 8, 39)
    assert_allclose(rows_by_id(tmp_path / "m.h5", "offset")["cohort03m"], offset, atol=2e-3)


def write_planted(folder, name, rng, ubm, speakers, channels):
    """Statistics of six sessions for each row of `speakers`."""
    offsets = np.repeat(speakers, 6, axis=0)
    offsets += rng.standard_normal((len(offsets), channels.shape[1])) @ channels.T
    rows = np.arange(len(offsets))
    items = Items(rows.astype(str), np.full(len(rows), 3000), {"speaker": (rows // 6).astype(str)})
    stats = vars(naive.planted_stats(rng, offsets, len(ubm.weights), 3000))
    for path, kind, arrays in [("ubm", "ubm", ubm_arrays(ubm)), (name, "stats", item_arrays(items) | stats)]:
        with write_archive(folder / f"{path}.h5", Record(kind, fingerprints={"ubm": "planted"})) as writer:
            writer.put(arrays)


def test_planted_v_u_d_and_stacked_channels_are_recovered(rng, tmp_path):
    ubm = naive.random_gmm(rng, 8, 25)
    voices, channels, microphones = (
        rng.normal(0, scale, (200, rank)) for scale, rank in [(0.3, 4), (0.1, 3), (0.1, 2)]
    )
    residual = rng.uniform(0.05, 0.15, 200)
    speakers = rng.standard_normal((600, 4)) @ voices.T + residual * rng.standard_normal((600, 200))
    write_planted(tmp_path, "phone", rng, ubm, speakers, channels)
    write_planted(tmp_path, "mic", rng, ubm, speakers, np.hstack([channels, microphones]))
    options = ("--eigenvoices", 4, "--eigenchannels", 3, "--residual", "trained", "--d-holdout", 0.5)
    spkv("train-jfa", *options, tmp_path / "ubm.h5", tmp_path / "phone.h5", tmp_path / "jfa.h5")
    spkv(
        "train-jfa",
        "--extend",
        "--eigenchannels",
        2,
        tmp_path / "jfa.h5",
        tmp_path / "mic.h5",
        tmp_path / "more.h5",
    )

    jfa, stacked = (read_jfa(Archive(tmp_path / name)) for name in ("jfa.h5", "more.h5"))
    pairs = [
        (jfa.eigenvoices, voices),
        (jfa.eigenchannels, channels),
        (stacked.eigenchannels, np.hstack([channels, microphones])),
    ]
    assert max(np.degrees(subspace_angles(*pair)).max() for pair in pairs) < 6
    assert np.abs(jfa.residual / residual - 1).mean() < 0.1
    assert_array_equal(stacked.eigenchannels[:, :3], jfa.eigenchannels)
    assert_array_equal(stacked.eigenvoices, jfa.eigenvoices)
