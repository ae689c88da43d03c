import shutil

import h5py
import numpy as np
import pytest

from spkv.io.archive import Archive
from spkv.parallel.chunks import MOST_BUNDLES, bundled
from spkv.parallel.runner import CORE_COUNT_VARIABLES, default_jobs
from tests.support.commands import refused, spkv
from tests.support.processes import hidden_files

COHORTS = "--z-cohort cohort.h5 --t-cohort ubm_cohort.h5"
STAGES = [
    "extract-feats background",
    "acc-stats ubm.h5 background.h5",
    "map-adapt jfa.h5 background_stats.h5",
    "cut-feats --frames 100 background.h5",
    "train-svm ubm.h5 ubm_cohort.h5 background_stats.h5",
    "kl-mc --samples 200 ubm.h5 ubm_cohort.h5",
    f"score-llr {COHORTS} ubm.h5 ubm_models.h5 eval.h5 key",
    "score-ss --z-cohort background_stats.h5 --t-cohort jfa_cohort.h5 jfa.h5 jfa_models.h5 eval.h5 key",
]


@pytest.fixture(autouse=True)
def in_chain(chain, monkeypatch):
    monkeypatch.chdir(chain)


def make_shards(command, folder, total, prefix="shard"):
    paths = [folder / f"{prefix}{number}.h5" for number in range(1, total + 1)]
    for number, path in enumerate(paths, 1):
        spkv(*command.split(), "--shard", f"{number}/{total}", path)
    return paths


@pytest.mark.parametrize("total", [1, 2, 7])
@pytest.mark.parametrize("command", STAGES)
def test_merged_shards_are_the_unsharded_archive(command, total, out):
    spkv(*command.split(), "--jobs", 3, out / "whole.h5")
    shards = make_shards(f"{command} --jobs 1", out, total)
    spkv("merge", *reversed(shards), out / "merged.h5")

    whole, merged = Archive(out / "whole.h5"), Archive(out / "merged.h5")
    assert (merged.record, merged.digest, merged.names()) == (whole.record, whole.digest, whole.names())
    for name in whole.names():
        np.testing.assert_array_equal(merged.read(name), whole.read(name), strict=True)
    assert "up to date" in spkv(*command.split(), out / "merged.h5").stderr
    assert "up to date" in spkv("merge", *shards, out / "merged.h5").stderr
    assert "up to date" in spkv(*command.split(), "--shard", f"1/{total}", shards[0]).stderr
    assert hidden_files(out) == []


def test_each_shard_does_only_its_share(out):
    sizes = [Archive(path).shape("ids")[0] for path in make_shards(STAGES[0], out, 2)]
    assert sum(sizes) == 96
    assert min(sizes) >= 32


def test_merge_refuses_what_is_not_one_whole_set(out):
    first, second, third = make_shards(STAGES[1], out, 3)
    other_beam = make_shards(f"{STAGES[1]} --beam 5", out, 3, "beam")[1]
    other_input = make_shards("acc-stats ubm.h5 eval.h5", out, 3, "eval")[1]
    other_total = make_shards(STAGES[1], out, 2, "two")[1]
    other_stage = make_shards(STAGES[2], out, 3, "map")[1]
    copy = shutil.copy(second, out / "copy.h5")
    merged = out / "merged.h5"

    assert "Run acc-stats for these: 1,3" in refused("merge", second, merged)
    assert f"2/3 is given twice: {second} and {copy}" in refused("merge", first, second, copy, third, merged)
    for foreign, cause in [
        (other_beam, "--beam"),
        (other_input, "different inputs"),
        (other_total, "shards of 3 and of 2"),
        (other_stage, "map-adapt"),
        ("ubm.h5", "'ubm' archive"),
    ]:
        message = refused("merge", first, foreign, third, merged)
        assert str(foreign) in message
        assert cause in message
    assert not merged.exists()
    assert "Name the merged archive last" in refused("merge", first, second, third)
    assert "both an input and the output" in refused("merge", first, second, third, third)
    assert Archive(third).kind == "shard"


def test_a_shard_is_never_taken_for_the_whole(out):
    shard = make_shards(STAGES[0], out, 2)[0]
    assert "spkv merge" in refused("train-ubm", shard, out / "ubm.h5")
    assert "shard" in spkv("info", shard).stdout
    assert "wrote" in spkv(*STAGES[0].split(), shard).stderr
    assert "its own name" in refused(*STAGES[0].split(), "--shard", "1/2", shard)


def test_jobs_that_share_one_output_name_are_told_so(out):
    spkv(*STAGES[1].split(), "--shard", "1/2", out / "stats.h5")
    assert "its own name" in refused(*STAGES[1].split(), "--shard", "2/2", out / "stats.h5")


@pytest.mark.parametrize("shard", ["0/4", "5/4", "1/0", "3", "-1/4", "1/2/3", "/4", ""])
def test_a_shard_outside_its_range_is_a_usage_error(shard, out):
    assert "--shard must be" in refused(*STAGES[1].split(), "--shard", shard, out / "x.h5", status=2)


def test_a_shard_with_only_bad_recordings_is_listed_in_the_whole(chain, out):
    data = out / "data"
    data.mkdir()
    good = sorted((chain / "eval/wav").iterdir())[:4]
    lines = [f"a{n} false {n} |" for n in range(4)] + [f"b{n} cat {path} |" for n, path in enumerate(good)]
    (data / "wav.scp").write_text("\n".join(lines))
    command = ("extract-feats", "--allow-pipes", data)
    assert "a0" in refused(*command, "--shard", "1/2", out / "1.h5")
    for number in (1, 2):
        spkv(*command, "--skip-bad", "--shard", f"{number}/2", out / f"{number}.h5")
    spkv("merge", out / "1.h5", out / "2.h5", out / "feats.h5")
    with h5py.File(out / "feats.h5") as file:
        assert (len(file["ids"]), len(file["skipped"])) == (4, 4)


@pytest.mark.parametrize("variable", CORE_COUNT_VARIABLES)
def test_threads_follow_the_cores_of_the_job(variable, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    for name in CORE_COUNT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    assert default_jobs() == 8
    for granted, expected in [("3", 3), ("24", 24), ("128", 64)]:
        monkeypatch.setenv(variable, granted)
        assert default_jobs() == expected


@pytest.mark.parametrize("count", [1, 1000, 1001, 83_001])
def test_bundles_are_few_and_keep_every_chunk_in_order(count):
    bundles = bundled(list(range(count)))
    assert min(count, MOST_BUNDLES // 2) <= len(bundles) <= MOST_BUNDLES
    assert [chunk for bundle in bundles for chunk in bundle] == list(range(count))
