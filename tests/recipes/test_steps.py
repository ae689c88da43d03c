import ast
import re
import subprocess

import pytest

from spkv import scripting
from tests.support.commands import ROOT

SCRIPTS = sorted(path for path in ROOT.glob("recipes/**/*.sh") if path.name != "lib.sh")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_script_explains_itself(script):
    result = run(script, "--help")
    assert result.returncode == 0, result.stderr
    assert "--config" in result.stdout
    assert "shellcheck" not in result.stdout
    assert "SC2154" not in script.read_text()
    if "--stop-stage" not in result.stdout:
        assert f"Usage: {script.name}" in result.stdout
        without_arguments = run(script)
        assert (without_arguments.returncode, "Usage:" in without_arguments.stderr) == (2, True)


def test_options_and_arguments(tmp_path):
    (script := tmp_path / "step.sh").write_text(
        f'some_name="a b" # A name.\nloud=false # A switch.\nsource "{ROOT}/recipes/lib.sh"\n'
        'printf "%s|" "$some_name" "$loud" "$@"\n'
    )
    assert run("bash", script).stdout == "a b|false|"
    assert (
        run("bash", script, "--loud", "--some-name", "$x *", "one two", "--by").stdout
        == "$x *|true|one two|--by|"
    )
    assert run("bash", script, "--loud=false", "--some-name=a=b", "").stdout == "a=b|false||"
    assert "No such option: --stage" in run("bash", script, "--stage", "1").stderr
    assert "takes no value" in run("bash", script, "--loud=maybe").stderr


def test_the_recipes_import_only_documented_names():
    shown = re.findall(r"^from (spkv[\w.]*) import (.*)", (ROOT / "docs/python.md").read_text(), re.MULTILINE)
    documented = {(module, name) for module, names in shown for name in names.split(", ")}
    documented |= {("spkv.errors", "SpkvError"), ("spkv.stages", "analyze_kl")}
    page = (ROOT / "docs/recipes.md").read_text()
    assert all(f"`{name}" in page for name in scripting.__all__)
    documented |= {("spkv.scripting", name) for name in scripting.__all__}
    imported = {
        (node.module, each.name)
        for path in ROOT.glob("recipes/**/*.py")
        if "detector" not in path.parts  # it makes a part of the package, and goes with its version
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("spkv")
        for each in node.names
    }
    assert ("spkv.scripting", "script") in imported
    assert imported - documented == set()
