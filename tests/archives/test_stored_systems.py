"""One system with every scorer and normalisation, in each format version. Neither may be regenerated."""

import json
from pathlib import Path

import pytest

from spkv import Gallery, load
from tests.support.commands import refused, spkv

HERE = Path(__file__).parent
RECORDINGS = HERE / "v1/eval00f-0.flac", HERE / "v1/eval00f-1.flac"
LABELS = {"gender": "f", "handset": "a", "test_handset": "b"}
# What `verify --json` printed when version 1 was written.
VERDICT = json.loads((HERE / "v1/every_scorer.json").read_text())


def assert_same_verdict(path):
    verdict = vars(load(path).verify(*RECORDINGS, labels=LABELS))
    assert verdict["scores"] == pytest.approx(VERDICT["scores"], abs=1e-3)
    assert all(verdict[name] == VERDICT[name] for name in ("enrolment_seconds", "test_seconds", "labels"))
    # It cannot tell whether its calibration holds for these recordings.
    assert (verdict["llr"], verdict["unbounded_llr"], verdict["decision"]) == (None, None, None)
    assert "no record of its calibration's conditions" in verdict["notes"][0]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_it_gives_the_scores_that_it_gave(version):
    assert_same_verdict(HERE / version / "every_scorer.h5")


def test_pack_writes_version_1_anew(tmp_path):
    spkv("pack", HERE / "v1/every_scorer.h5", tmp_path / "new.h5")
    assert json.loads(spkv("info", "--json", tmp_path / "new.h5").stdout)["format_version"] == 2
    assert_same_verdict(tmp_path / "new.h5")
    assert "packed already" in refused("pack", tmp_path / "new.h5", tmp_path / "again.h5")


def test_a_stored_gallery_identifies_and_takes_more_recordings(tmp_path):
    gallery = Gallery.load(HERE / "v2/gallery.h5")
    (found,) = gallery.identify(RECORDINGS[1], labels=LABELS).candidates
    expected = gallery.system.score(
        [gallery.system.enroll(RECORDINGS[0], name="ann", labels=LABELS)], RECORDINGS[1], labels=LABELS
    )
    assert (found.speaker, found.score) == ("ann", pytest.approx(expected[0, 0], abs=1e-3))
    gallery.add("ann", RECORDINGS[1])
    gallery.save(tmp_path / "more.h5")
    assert [len(each.recordings) for each in Gallery.load(tmp_path / "more.h5").people] == [2]


def test_a_system_with_conditions_gives_the_answers_that_it_gave():
    system = load(HERE / "v2/calibrated.h5")
    verdict = system.verify(*RECORDINGS)
    assert [verdict.llr, *verdict.interval] == pytest.approx([0.9226, -1.2319, 3.0771], abs=1e-3)
    assert system.verify(RECORDINGS[0], RECORDINGS[0]).withheld
