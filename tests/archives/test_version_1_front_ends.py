"""A stored UBM takes only features with its own fingerprint, so neither may ever move."""

from pathlib import Path

import pytest

from spkv.io.archive import Archive
from tests.support.commands import ROOT, refused, spkv

V1 = Path(__file__).parent / "v1"
STORED = ["--hop-ms", "30", "--cepstra", "3", "--no-energy", "--deltas", "0"]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "wav.scp").write_text(f"voice {V1 / 'eval00f-0.flac'}\n")
    return tmp_path


@pytest.mark.parametrize(
    ("options", "fingerprint", "shape", "values"),
    [
        (
            ["--config", ROOT / "conf/symmetric-scoring.toml"],
            "2f6f5840a1f41d258c2054b00217bd53",
            (458, 39),
            [-1.2374, 0.8741, -1.1853],
        ),
        (
            ["--config", ROOT / "conf/d-norm.toml"],
            "5d7608605a91b361474d1e52fa8795b7",
            (458, 32),
            [5.0418, -3.3795, -19.5864],
        ),
        (["--no-vad"], "6151d7c5c29483fc03bf5d68ca6f71f8", (492, 39), [-1.2374, 0.8741, -1.1853]),
    ],
)
def test_front_ends_keep_their_fingerprints_and_features(data, options, fingerprint, shape, values):
    spkv("extract-feats", *options, data, data / "feats.h5")
    archive = Archive(data / "feats.h5")
    assert archive.record.fingerprints == {"front_end": fingerprint}
    assert archive.shape("features") == shape
    assert archive.read("features")[100, :3] == pytest.approx(values, abs=1e-3)


def test_the_stored_ubm_takes_new_features(data):
    spkv("extract-feats", *STORED, "--detector", "energy", data, data / "feats.h5")
    spkv("acc-stats", V1 / "ubm.h5", data / "feats.h5", data / "stats.h5")
    assert Archive(data / "stats.h5").record.fingerprints["front_end"] == "2ff437fcda725bbe96ed62a285085aaf"


def test_its_refusal_of_the_learned_detector_names_the_option(data):
    spkv("extract-feats", *STORED, data, data / "feats.h5")
    assert "--detector energy" in refused("acc-stats", V1 / "ubm.h5", data / "feats.h5", data / "stats.h5")


def test_the_default_front_end_keeps_its_fingerprint(data):
    """New weights for the detector would make every UBM that was trained with it refuse new features."""
    spkv("extract-feats", data, data / "feats.h5")
    assert Archive(data / "feats.h5").record.fingerprints == {"front_end": "93d012e148d8138c4cfcf53baa8d7a74"}
