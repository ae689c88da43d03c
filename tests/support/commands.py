"""Running spkv as a user does."""

import os
import re
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from spkv.cli.advice import FLAG, flags_of
from spkv.cli.catalogue import SUMMARIES
from spkv.cli.main import spkv as command_line
from spkv.cli.stage_command import stage_command

ROOT = Path(__file__).parents[2]
SPKV = [sys.executable, "-m", "spkv"]


def invoke(*arguments):
    """The real command line, in this process to save its start-up time. Its advice must be possible."""
    words = [str(each) for each in arguments]
    result = CliRunner().invoke(command_line, words, catch_exceptions=False)
    if words and words[0] in SUMMARIES and "--" in result.stderr and "No such option" not in result.stderr:
        assert not foreign_options(result.stderr, words[0]), result.stderr
    return result


def foreign_options(message, command):
    """The options that a message names, and that neither its command has nor one that it names."""
    commands = {command, *SUMMARIES.keys() & re.findall(r"[a-z]+(?:-[a-z]+)*", message)}
    known = {flag for each in commands for flag in flags_of(stage_command(each))}
    return set(FLAG.findall(message)) - known - set(os.getenv("SPKV_RECIPE_OPTIONS", "").split())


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
