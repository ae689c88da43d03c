"""Running a recipe's script unchanged, with its spkv commands answered by this process.

A recipe on a miniature corpus spends nearly all its time starting Python, up to two hundred times.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from tests.support.commands import ROOT, invoke

# The recipe's "Python": it forwards `-m spkv ...` over a socket, and is the real one for anything else.
STAND_IN = """
import json, os, socket, sys
if sys.argv[1:4] != ["-P", "-m", "spkv"]:
    os.execv(PYTHON, [PYTHON, *sys.argv[1:]])
with socket.socket(socket.AF_UNIX) as line:
    line.connect(ADDRESS)
    settings = {name: value for name, value in os.environ.items() if name.startswith("SPKV_")}
    line.sendall(json.dumps([sys.argv[4:], settings]).encode() + b"\\n")
    status, stdout, stderr = json.load(line.makefile())
sys.stdout.write(stdout), sys.stderr.write(stderr), sys.exit(status)
"""


def run_recipe(script, *options):
    """The finished process of recipes/SCRIPT. Paths among the options must be absolute."""
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX) as server:
        folder = Path(name)
        server.bind(address := str(folder / "socket"))
        server.listen()
        server.settimeout(0.1)
        (folder / "stand_in.py").write_text(f"PYTHON, ADDRESS = {sys.executable!r}, {address!r}{STAND_IN}")
        (folder / "python").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -IS "{folder}/stand_in.py" "$@"\n'
        )
        (folder / "python").chmod(0o755)
        command = ["bash", ROOT / "recipes" / script, *map(str, options)]
        environment = os.environ | {"SPKV_PYTHON": str(folder / "python")}
        with open(folder / "out", "w") as stdout, open(folder / "err", "w") as stderr:
            recipe = subprocess.Popen(command, env=environment, stdout=stdout, stderr=stderr)
        while recipe.poll() is None:
            with suppress(TimeoutError):
                _answer(server.accept()[0])
        outputs = [(folder / each).read_text() for each in ("out", "err")]
    return subprocess.CompletedProcess(command, recipe.returncode, *outputs)


def _answer(line):
    with line, line.makefile() as requests:
        arguments, settings = json.loads(requests.readline())
        with patch.dict(os.environ, settings):
            result = invoke(*arguments)
        line.sendall(json.dumps([result.exit_code, result.stdout, result.stderr]).encode())
