import numpy as np
import pytest

from spkv.io.archive import Archive
from spkv.io.scores import read_score_set
from spkv.stages import score_system
from spkv.system import batch
from tests.support.archives import scores_by_trial
from tests.support.commands import refused
from tests.support.lab import MODEL, TEST, close

COMMAND = "score-system --no-withhold --enroll enroll/ system.h5 eval/ key/"


def test_it_gives_the_ratios_and_the_items_of_the_batch_stages(lab):
    log = lab.run(f"{COMMAND} ratios.h5").stderr
    assert "likelihood ratios" in log
    assert "8 of the speakers also trained the calibration" in log
    assert scores_by_trial(lab.folder / "ratios.h5") == close(scores_by_trial(lab.folder / "fused.h5"))
    ours, theirs = (read_score_set(Archive(lab.folder / name)) for name in ("ratios.h5", "llr.h5"))
    for side in ("models", "tests"):
        assert getattr(ours, side).frames.tolist() == getattr(theirs, side).frames.tolist()
        assert (
            getattr(ours, side).label("speaker").tolist() == getattr(theirs, side).label("speaker").tolist()
        )
    assert "ratios" in lab.run("eval-det --by gender key/ ratios.h5").stdout
    assert "up to date" in lab.run(f"{COMMAND} ratios.h5").stderr
    lab.run(f"{COMMAND} --bound bounded.h5", f"{COMMAND} --only ls one.h5")
    assert Archive(lab.folder / "bounded.h5").read("scores") == close(
        ours.scores.clip(-np.log(17), np.log(113))
    )
    assert scores_by_trial(lab.folder / "one.h5") == close(scores_by_trial(lab.folder / "ls.h5"))


def test_jobs_shards_and_batches_change_nothing(lab, monkeypatch):
    lab.run(f"{COMMAND} --no-calibrate at_once.h5")
    monkeypatch.setattr(score_system, "CHUNK_SECONDS", (10, 15))
    monkeypatch.setattr(batch, "BATCH_SIDES", 3)
    command = f"{COMMAND} --no-calibrate"
    lab.run(f"{command} --jobs 1 jobs1.h5", f"{command} --jobs 3 jobs3.h5")
    lab.run(
        f"{command} --shard 1/2 shard1.h5",
        f"{command} --shard 2/2 shard2.h5",
        "merge shard1.h5 shard2.h5 merged.h5",
    )
    assert len({Archive(lab.folder / f"{name}.h5").digest for name in ("jobs1", "jobs3", "merged")}) == 1
    assert scores_by_trial(lab.folder / "merged.h5") == close(scores_by_trial(lab.folder / "at_once.h5"))


def test_its_scores_of_training_speakers_are_not_evaluated(lab, tmp_path):
    (tmp_path / "key").write_text("world00f-0 world00f-1 target\nworld00f-0 world02f-1 nontarget\n")
    lab.run(f"score-system system.h5 world/ {tmp_path}/key/ flattered.h5")
    assert "also trained" in refused("eval-det", tmp_path / "key", lab.folder / "flattered.h5")


def test_bare_utterances_as_models(lab, tmp_path):
    (tmp_path / "wav.scp").write_text(f"a {lab.wav(f'{MODEL}-0')}\nb {lab.wav(TEST)}\n")
    (tmp_path / "trials").write_text("a b\n")
    log = lab.run(f"score-system --bound system.h5 {tmp_path}/ {tmp_path}/trials/ bare.h5").stderr
    assert "matched by the voice" in log
    verdict = lab.system("fusion").verify(lab.wav(f"{MODEL}-0"), lab.wav(TEST))
    assert Archive(lab.folder / "bare.h5").read("scores")[0] == close(verdict.llr)


@pytest.mark.parametrize(
    ("trial", "options", "status", "cause"),
    [
        ("a c", "", 1, "line 1: 'c' is not in"),
        ("a b", "", 1, "absent.wav"),
        ("a a", "--only lls", 2, "Did you mean 'ls'"),
    ],
)
def test_mistakes(lab, tmp_path, trial, options, status, cause):
    (tmp_path / "wav.scp").write_text(f"a {lab.wav(TEST)}\nb {tmp_path}/absent.wav\n")
    (tmp_path / "trials").write_text(f"{trial}\n")
    command = f"score-system {options} system.h5 {tmp_path}/ {tmp_path}/trials/ {tmp_path}/out.h5"
    assert cause in refused(*lab.words(command), status=status)
    assert not (tmp_path / "out.h5").exists()
