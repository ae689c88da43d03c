import subprocess
import sys

from tests.support.commands import ROOT


def test_a_small_fault_campaign_finds_nothing():
    command = [sys.executable, ROOT / "benchmarks/faults.py", "--kills", "3", "--flips", "60", "--seed", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "3 kills: every rerun gave the same 7 archives" in result.stdout
    assert "60 changed bytes" in result.stdout
