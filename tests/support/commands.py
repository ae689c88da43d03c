"""Running spkv as a user does."""

import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from spkv.cli.main import spkv as command_line

ROOT = Path(__file__).parents[2]
SPKV = [sys.executable, "-m", "spkv"]


def invoke(*arguments):
    """The real command line, in this process to save its start-up time."""
    return CliRunner().invoke(command_line, [str(each) for each in arguments], catch_exceptions=False)


def spkv(*arguments):
    """Run a command that must succeed; the result has `stdout` and `stderr`."""
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result


def refused(*arguments, status=1):
    """Run a command that must fail with one message, and return the message."""
    result = invoke(*arguments)
    assert result.exit_code == status, result.output
    assert result.stderr.count("Error: ") == 1, result.output
    return result.stderr.split("Error: ")[1]


def in_subprocess(*arguments, **options):
    """Run a command, such as a recipe, in a process of its own. It must succeed."""
    result = subprocess.run([*SPKV, *map(str, arguments)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result
