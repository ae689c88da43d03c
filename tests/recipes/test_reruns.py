"""A recipe gives the results of what it is asked now, or says why not."""

import os
import subprocess
import sys

import pytest

from tests.support.commands import ROOT, spkv
from tests.support.warm_recipes import run_recipe

RECIPE = f"""#!/usr/bin/env bash
# A small experiment.
# shellcheck disable=SC2034
corpus="" # A data directory.
kernel_eigenvoices="" # Rank of V.
wait=false # Wait for a line of input.
exp=exp # The folder.
source "{ROOT}/recipes/lib.sh"
begin small "$exp"
if stage 0 Data; then
  if $wait; then echo waiting && read -r; fi
  echo "$corpus" >"$exp/table"
fi
if stage 1 Table; then cat "$exp/table"; fi
if stage 2 Scores; then spkv normalize --method z scores.h5 "$exp/z.h5"; fi
if stage 3 Features; then spkv extract-feats "$corpus" "$exp/feats.h5"; fi
if stage 4 JFA; then
  spkv train-jfa --eigenvoices "$kernel_eigenvoices" "$corpus"/{{ubm,eval}}.h5 "$exp/jfa.h5"
fi
"""


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPKV_PYTHON", sys.executable)
    (tmp_path / "run.sh").write_text(RECIPE)

    def run(first, last, *options):
        command = ["bash", "run.sh", "--stage", first, "--stop-stage", last, *options]
        return subprocess.run([*map(str, command)], capture_output=True, text=True)

    return run


def test_skipped_stages_must_be_of_the_same_options(recipe, tmp_path):
    os.mkdir("old"), os.mkdir("new")
    assert recipe(0, 1, "--corpus", "old").stdout == "old\n"
    for same in (), ("--corpus", f"{tmp_path}/old/"), ("--kernel-eigenvoices", 3):
        assert recipe(1, 1, *same).stdout == "old\n"
    stale = recipe(1, 1, "--corpus", "new")
    assert (stale.returncode, stale.stdout) == (1, "")
    assert f"Stage 0 of {tmp_path}/exp ran with --corpus '{tmp_path}/old'" in stale.stderr
    recipe(0, 0, "--corpus", "new")
    assert "Stage 1 " in recipe(2, 2, "--corpus", "new").stderr.split("Error")[1]


def test_one_run_at_a_time(recipe):
    command = ["bash", "run.sh", "--wait", "--stop-stage", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout.readline() == "waiting\n"
        assert "Another run is using" in recipe(0, 1).stderr
        first.kill()
    assert recipe(0, 1).returncode == 0


def test_a_setting_that_the_recipe_would_override_is_refused(recipe, tmp_path):
    (tmp_path / "mine.toml").write_text("[normalize]\nmethod = 't'\n")
    assert "[normalize] method cannot be applied" in recipe(2, 2, "--config", "mine.toml").stderr
    (tmp_path / "mine.toml").write_text("[normalize]\nmethod = 'Z'\n")
    assert "scores.h5: no such file" in recipe(2, 2, "--config", "mine.toml").stderr


def test_advice_is_what_a_recipe_can_do(recipe, tmp_path, chain):
    (tmp_path / "wav.scp").write_text("u cat a.wav |\n")
    message = recipe(3, 3, "--corpus", tmp_path).stderr
    assert "--allow-pipes" not in message
    assert "--config takes it as: [extract-feats] allow-pipes" in message
    message = recipe(4, 4, "--corpus", chain, "--kernel-eigenvoices", 500, "--exp", "other").stderr
    assert " --kernel-eigenvoices" in message
    assert " --eigenvoices" not in message
    assert "--jobs N" in recipe(0, 0, "--nj", 4).stderr
    assert "--cluster FILE" in recipe(0, 0, "--cmd", "run.pl").stderr
    assert "shellcheck" not in recipe(0, 0, "--help").stdout


def test_the_table_follows_settings_that_come_and_go(chain, tmp_path):
    def table(*options):
        return run_recipe("steps/evaluate.sh", *options, chain / "key", tmp_path).stdout

    sides = chain / "ubm.h5", chain / "ubm_models.h5", chain / "eval_stats.h5", chain / "key"
    spkv("score-ls", *sides, tmp_path / "scores" / "ls.h5")
    (config := tmp_path / "old.toml").write_text("[eval-det]\npreset = 'voxsrc'\nbootstrap = 50\n")
    os.utime(config, (1, 1))
    usual = table()
    assert "from 1000 draws" in usual
    assert "from 50 draws" in table("--config", config)
    assert table() == usual
