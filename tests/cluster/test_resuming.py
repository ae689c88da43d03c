import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from spkv.io.archive.draft import DRAFT_ARCHIVE, new_draft
from spkv.io.archive.record import Record
from spkv.io.archive.writer import write_archive
from spkv.io.files.atomic import atomic_path
from spkv.io.files.workspace import workspace
from spkv.stages.engine.build import Build
from spkv.stages.engine.parts import join
from spkv.system.training import checkpoint
from tests.support.commands import SPKV, invoke, refused, spkv
from tests.support.processes import digest, finish, hidden_files, running

TRAINING = {
    "ubm": ("train-ubm --components 8 --iterations 4 background.h5", "ubm after iteration 2"),
    "jfa": (
        "train-jfa --eigenvoices 3 --eigenchannels 2 --iterations 4 ubm.h5 background.h5",
        "eigenvoices after iteration 2",
    ),
}


def flip_middle_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.fixture
def interrupted_training(chain, out, monkeypatch):
    """Runs a command whole into whole.h5, and up to its second checkpoint for model.h5."""
    monkeypatch.chdir(chain)
    write = checkpoint.write_snapshot

    def write_two(path, arrays, durable):
        write(path, arrays, durable)
        if arrays["iteration"] == 2:
            interrupt()

    def run(command):
        spkv(*command.split(), out / "whole.h5")
        with monkeypatch.context() as patch:
            patch.setattr(checkpoint, "write_snapshot", write_two)
            assert invoke(*command.split(), out / "model.h5").exit_code == 130
        assert not (out / "model.h5").exists()
        return (*command.split(), out / "model.h5")

    return run


@pytest.mark.parametrize(("command", "resumed"), TRAINING.values(), ids=TRAINING)
def test_training_resumes_with_the_result_of_an_unbroken_run(command, resumed, interrupted_training, out):
    assert f"resuming {resumed}" in spkv(*interrupted_training(command)).stderr
    assert digest(out / "model.h5") == digest(out / "whole.h5")
    assert hidden_files(out) == []


@pytest.mark.parametrize("command", [command for command, _ in TRAINING.values()], ids=TRAINING)
def test_a_damaged_workspace_is_recomputed(command, interrupted_training, out):
    rerun = interrupted_training(command)
    for path in out.glob(".*.work/*.*"):
        flip_middle_byte(path)
    assert "is damaged" in spkv(*rerun).stderr
    assert digest(out / "model.h5") == digest(out / "whole.h5")


def test_other_options_ignore_a_checkpoint_and_remove_it(interrupted_training, out):
    assert "resuming" not in spkv(*interrupted_training(TRAINING["ubm"][0]), "--seed", 1).stderr
    assert hidden_files(out) == []


@pytest.mark.parametrize("settings", ["scheduler = slurm", 'scheduler = "slrum"'])
def test_a_slip_in_the_cluster_file_keeps_the_checkpoint(settings, interrupted_training, tmp_path):
    rerun = interrupted_training(TRAINING["ubm"][0])
    (tmp_path / "cluster.toml").write_text(settings)
    assert "cluster.toml" in refused(*rerun, "--cluster", tmp_path / "cluster.toml")
    assert "resuming" in spkv(*rerun).stderr


def test_checkpoints_last_until_the_output_is_written(chain, out, monkeypatch):
    command = ("train-ubm", "--components", 8, "--iterations", 2, chain / "cohort.h5", out / "ubm.h5")
    with monkeypatch.context() as patch:
        patch.setattr(Build, "write", interrupt)
        assert invoke(*command).exit_code == 130
    assert "after iteration 2" in spkv(*command).stderr


@pytest.mark.parametrize(("number", "status"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 143)])
def test_extraction_resumes_from_its_last_finished_chunk(number, status, gated, out):
    with running(*SPKV, *gated.command, "--jobs", 1, out / "feats.h5") as process:
        gated.wait_at_gate()
        os.killpg(process.pid, signal.Signals[number])
        assert finish(process)[0] == status
    assert not (out / "feats.h5").exists()
    flip_middle_byte(next(out.glob(".*.work/*.draft/1.part")))
    gated.open()
    gated.forget_reads()

    spkv(*gated.command, out / "feats.h5")
    assert sorted(gated.reads()) == [2, 3, 8, 9, 10, 11]
    assert hidden_files(out) == []
    spkv(*gated.command, out / "whole.h5")
    assert (out / "feats.h5").read_bytes() == (out / "whole.h5").read_bytes()


def test_repeated_kills_keep_two_drafts_and_damage_costs_one_chunk(gated, out):
    for _ in range(3):
        with running(*SPKV, *gated.command, "--jobs", 1, out / "feats.h5"):
            gated.wait_at_gate()
        gated.forget_reads()
    drafts = list(out.glob(".*.work/*.draft/archive"))
    assert len(drafts) == 2
    for path in drafts:
        flip_middle_byte(path)
    gated.open()
    spkv(*gated.command, out / "feats.h5")
    assert len(gated.reads()) == 4 + 2
    spkv(*gated.command, out / "whole.h5")
    assert (out / "feats.h5").read_bytes() == (out / "whole.h5").read_bytes()


def test_a_draft_gives_back_parts_of_any_size(out, rng):
    parts = [
        {
            "rows": rng.random((rows, 39), np.float32),
            "scores": rng.random((2, rows % 7)).T[:, 0],
            "ids": np.array(["a"]),
        }
        for rows in (3, 0, 5000, 1, 840, 20_000)
    ]
    with new_draft(out, out / "x.h5") as (draft, _), pytest.raises(KeyboardInterrupt):  # noqa: PT012, SIM117
        with write_archive(out / "x.h5", Record("x"), draft.folder, DRAFT_ARCHIVE) as writer:
            join(writer, parts, Record("x"), draft)
            interrupt()
    np.testing.assert_equal([draft.read(number) for number in range(7)], [*parts, None])
    assert sum(path.stat().st_size for path in draft.folder.glob("*.part")) < 20_000


def test_ctrl_c_does_not_mark_a_recording_as_bad(gated, out):
    command = (*gated.command, "--skip-bad", "--jobs", 2, out / "feats.h5")
    with running(*SPKV, *command) as process:
        gated.wait_at_gate()
        os.killpg(process.pid, signal.SIGINT)
        assert finish(process)[0] == 130
    gated.open()
    assert "skipped" not in spkv(*command).stderr


def test_writers_of_one_output_leave_each_other_alone(gated, chain, out):
    command = (*SPKV, *gated.command, out / "feats.h5")
    with running(*command) as first, running(*command) as twin:
        gated.wait_at_gate(visitors=2)
        spkv("extract-feats", chain / "cohort", out / "feats.h5")
        assert digest(out / "feats.h5") == digest(chain / "cohort.h5")
        gated.open()
        assert (finish(first)[0], finish(twin)[0]) == (0, 0)
    spkv(*gated.command, out / "whole.h5")
    assert (out / "feats.h5").read_bytes() == (out / "whole.h5").read_bytes()
    assert "up to date" in spkv(*gated.command, out / "feats.h5").stderr
    assert hidden_files(out) == []


def test_many_writers_coming_and_going_never_lose_their_folder(out):
    def write(number):
        with workspace(out / "x", "0" * 16) as folder, atomic_path(out / "x", folder, durable=False) as path:
            path.write_text(str(number) * 1000)
        with atomic_path(out / "y", durable=False) as path:
            path.write_text(str(number) * 1000)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [1, 2, 3, 4] * 200))
    assert len(set((out / "x").read_text())) == len(set((out / "y").read_text())) == 1


def test_a_child_that_inherits_the_lock_does_not_keep_the_folder(out):
    with ExitStack() as children:
        with workspace(out / "x", "0" * 16) as folder:
            locks = [int(fd.name) for fd in Path("/dev/fd").iterdir() if fd.resolve() == folder / "lock"]
            children.enter_context(running("sleep", 60, pass_fds=locks))
        assert (len(locks), os.listdir(out)) == (1, [])


def test_a_killed_writers_temporary_file_goes_with_the_next_write(out):
    script = (
        "import os, sys; from spkv.io.files.atomic import atomic_path\n"
        "with atomic_path(sys.argv[1]) as path: path.write_text('half'); os.kill(os.getpid(), 9)"
    )
    with running(SPKV[0], "-c", script, out / "list") as process:
        assert finish(process)[0] == -9
    assert os.listdir(out) == [".list.tmp"]
    with atomic_path(out / "list") as path:
        path.write_text("whole")
    assert os.listdir(out) == ["list"]


def test_a_filesystem_without_locks_works_and_is_left_clean(chain, out, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", no_locks)
    spkv("acc-stats", chain / "ubm.h5", chain / "eval.h5", out / "stats.h5")
    spkv("export", out / "stats.h5", out / "stats.npz", "--array", "counts")
    assert sorted(os.listdir(out)) == ["stats.h5", "stats.npz"]
