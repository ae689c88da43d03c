import os
import subprocess
import sys
import zipfile

from tests.support.commands import ROOT, in_subprocess


def test_a_wheel_carries_its_recipes_and_presets(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "__pycache__" in name]
        wheel.extractall(tmp_path / "site")
    (tmp_path / "site/spkv/bundled/conf/demo.toml").write_text("[extract-feats]\nfrom-the-wheel = 1\n")
    installed = {"env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}, "cwd": tmp_path}
    in_subprocess("recipe", "demo", "--stop-stage", 0, **installed)
    result = subprocess.run(
        [sys.executable, "-m", "spkv", "recipe", "demo"], capture_output=True, text=True, **installed
    )
    assert "bundled/conf/demo.toml: [extract-feats] has no option 'from-the-wheel'" in result.stderr
