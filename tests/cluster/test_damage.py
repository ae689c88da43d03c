import gc
import os
import shutil
import subprocess

import h5py
import numpy as np
import pytest

from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.archive.record import Record
from spkv.io.archive.snapshot import read_snapshot, write_snapshot
from spkv.io.archive.writer import write_archive
from spkv.stages import acc_stats
from tests.support.commands import SPKV, refused, spkv
from tests.support.processes import digest, finish, hidden_files, running

ARRAYS = {
    "ids": np.array(["a", "bé"]),
    "labels/speaker": np.array(["s", "t"]),
    "empty": np.zeros((0, 3), np.float32),
    "scores": np.arange(6.0).reshape(2, 3),
}


def flips(path, rng, step=1):
    """Change one byte of a file after another."""
    with open(path, "rb+", buffering=0) as file:
        for place, byte in list(enumerate(path.read_bytes()))[::step]:
            os.pwrite(file.fileno(), bytes([byte ^ rng.integers(1, 256)]), place)
            yield place
            os.pwrite(file.fileno(), bytes([byte]), place)


def test_no_changed_byte_of_an_archive_changes_what_is_read(out, rng):
    def contents():
        archive = Archive(out / "x.h5")
        present = [name for name in ARRAYS if name in archive]
        labels = archive.names("labels/")
        return archive.record, archive.digest, labels, {name: archive.read(name).tolist() for name in present}

    with write_archive(out / "x.h5", Record("scores", "stage", {"top": 5})) as writer:
        writer.put(ARRAYS)
    expected, refusals = contents(), 0
    for place in flips(out / "x.h5", rng, step=4):
        try:
            assert contents() == expected, place
        except SpkvError as error:
            assert "x.h5" in str(error)  # noqa: PT017
            refusals += 1
    assert refusals > (out / "x.h5").stat().st_size / 4 / 2


def test_zeros_that_were_written_are_not_taken_for_damage(out):
    sparse = np.zeros(100_000)
    sparse[::5000] = 1
    with write_archive(out / "x.h5", Record("scores")) as writer:
        writer.put({"sparse": sparse, "zeros": np.zeros((50_000, 2)), "text": np.array(["", ""])})
        for rows in (np.ones(20_000), np.zeros(50_000), np.ones(3)):
            writer.append("gap", rows)
    archive = Archive(out / "x.h5")
    assert [archive.read(name).sum() for name in ("sparse", "zeros", "gap")] == [20, 0, 20_003]
    assert archive.read("sparse", slice(16_000, 17_000)).tolist() == [0] * 1000
    assert archive.read("text").tolist() == ["", ""]


def test_a_changed_or_shortened_part_is_not_used(out, rng):
    write_snapshot(out / "part", ARRAYS)
    for name, values in read_snapshot(out / "part").items():
        np.testing.assert_array_equal(values, ARRAYS[name], strict=True)
    assert all(read_snapshot(out / "part") is None for _ in flips(out / "part", rng))
    for size in reversed(range((out / "part").stat().st_size)):
        os.truncate(out / "part", size)
        assert read_snapshot(out / "part") is None


@pytest.mark.parametrize("damage", ["cut short", "changed", "wiped", "newer"])
def test_a_bad_input_is_named_and_the_earlier_output_stays(damage, chain, out):
    feats, stats = shutil.copy(chain / "eval.h5", out), shutil.copy(chain / "cohort_stats.h5", out)
    middle = os.path.getsize(feats) // 2
    if damage == "cut short":
        os.truncate(feats, middle)
    elif damage == "changed":
        with open(feats, "rb+") as file:
            os.pwrite(file.fileno(), b"noise", middle)
    elif damage == "wiped":  # checksum and all, which HDF5 itself accepts
        with h5py.File(feats) as file:
            chunk = file["features"].id.get_chunk_info(3)
        with open(feats, "rb+") as file:
            os.pwrite(file.fileno(), bytes(chunk.size), chunk.byte_offset)
    else:
        with h5py.File(feats, "r+") as file:
            file.attrs["format_version"] = 99
    message = refused("acc-stats", chain / "ubm.h5", feats, stats)
    assert feats in message
    assert ("Upgrade spkv" if damage == "newer" else "is damaged") in message
    assert digest(stats) == digest(chain / "cohort_stats.h5")


def test_an_output_never_replaces_an_input_or_a_foreign_file(chain, out):
    feats = shutil.copy(chain / "cohort.h5", out)
    (out / "link.h5").symlink_to(feats)
    (out / "notes.h5").write_text("my notes")
    with h5py.File(out / "other.h5", "w") as file:
        file["x"] = [1]
    before = {path: path.read_bytes() for path in out.iterdir()}
    command = ("acc-stats", "--force", chain / "ubm.h5", feats)
    for output in (feats, out / "link.h5"):
        assert "both an input and the output" in refused(*command, output)
    for output in (out / "notes.h5", out / "other.h5", out):
        assert "will not be overwritten" in refused(*command, output)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.parametrize("share", [0.01, 0.5], ids=["in a part", "in the join"])
def test_a_failed_write_is_one_error_and_the_rerun_succeeds(share, chain, out):
    output = shutil.copy(chain / "cohort.h5", out)
    command = ("extract-feats", chain / "background", output)
    limit = int(share * os.path.getsize(chain / "background.h5"))
    with running("prlimit", f"--fsize={limit}", *SPKV, *command) as process:
        status, errors = finish(process)
    assert (status, errors.count("\n")) == (1, 1), errors
    assert "cannot be written: File too large" in errors
    assert digest(output) == digest(chain / "cohort.h5")
    spkv(*command)
    assert digest(output) == digest(chain / "background.h5")
    assert hidden_files(out) == []


def test_a_full_or_read_only_disk(chain, out):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    script = """
        mount -t tmpfs -o size=1m tmpfs "$DISK" && cd "$DISK" || exit
        "$@" "$CHAIN/ubm.h5" "$CHAIN/eval.h5" stats.h5
        cp stats.h5 copy.h5
        head -c 2000000 /dev/zero >filler 2>/dev/null
        "$@" --beam 5 "$CHAIN/ubm.h5" "$CHAIN/eval.h5" stats.h5; echo "full: $?" >&2
        mount -o remount,ro "$DISK"
        "$@" "$CHAIN/ubm.h5" "$CHAIN/eval.h5" stats.h5
        "$@" "$CHAIN/ubm.h5" "$CHAIN/eval.h5" new.h5
        cmp stats.h5 copy.h5
    """
    environment = os.environ | {"DISK": str(out), "CHAIN": str(chain)}
    with running(
        "unshare", "--mount", "sh", "-c", script, "sh", *SPKV, "acc-stats", env=environment
    ) as shell:
        status, errors = finish(shell)
    assert status == 0, errors
    assert "cannot be written: No space left on device.\nfull: 1" in errors
    assert "stats.h5 is up to date" in errors
    assert "new.h5: cannot be written: Read-only file system" in errors


def test_a_python_session_keeps_no_file_open_and_may_hold_its_own(chain, out):
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    gc.disable()
    try:
        for beam in (5, 6, 7):
            acc_stats.run(chain / "ubm.h5", chain / "eval.h5", out / "stats.h5", acc_stats.Options(beam=beam))
        assert len(os.listdir("/dev/fd")) == before
    finally:
        gc.enable()
    with h5py.File(out / "stats.h5") as held:
        counts = held["counts"][:]
        acc_stats.run(chain / "ubm.h5", chain / "cohort.h5", out / "stats.h5")
        np.testing.assert_array_equal(held["counts"], counts)
    assert digest(out / "stats.h5") == digest(chain / "cohort_stats.h5")
