import glob
import json
import re
import shlex
import subprocess
import sys

from tests.support.commands import ROOT, spkv


def test_the_commands_of_the_embeddings_tutorial_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/embeddings.md").read_text()
    (script,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    subprocess.run([sys.executable, "-c", script], check=True)
    for line in "".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL)).splitlines():
        words = [each for word in shlex.split(line) for each in sorted(glob.glob(word)) or [word]]
        spkv(*words[1:]) if words[0] == "spkv" else subprocess.run(words, check=True)

    results = {row["system"]: row for row in json.loads((tmp_path / "exp/results.json").read_text())}
    assert max(results[name]["eer"] for name in ("plda", "plda_as")) < results["cosine"]["eer"] / 2
    assert results["calibrated"]["cllr"] < results["calibrated"]["min_cllr"] + 0.05
    assert "plda_as" in (tmp_path / "exp/report.html").read_text()
    assert len((tmp_path / "scores.txt").read_text().splitlines()) == 300 * 299 // 2
