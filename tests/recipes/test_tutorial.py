import re
import shlex
import shutil
import subprocess

from tests.support.chain import VOICES
from tests.support.commands import ROOT, spkv


def test_the_tutorials_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for speaker, names in VOICES["write_set"](tmp_path / "voices", 24, 4, 6).items():
        for session, name in enumerate(names):
            (folder := tmp_path / "recordings" / speaker / str(session)).mkdir(parents=True)
            shutil.copy(tmp_path / f"voices/wav/{name}.wav", folder)
    shutil.copy("voices/wav/voices01m-0.wav", "known.wav")
    shutil.copy("voices/wav/voices01m-1.wav", "questioned.wav")

    outputs = {}
    for block in re.findall(r"```bash\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        for line in block.splitlines():
            if line.startswith("spkv "):
                outputs[line.split()[1]] = spkv(*shlex.split(line)[1:]).stdout
            else:
                subprocess.run(["bash", "-euo", "pipefail", "-c", line], check=True)
    assert all(system in outputs["eval-det"] for system in ("llr_d", "llr_zt", "ss_zt"))
    assert re.search(r"LLR +-?\d.*\ndecision +(accept|reject)", outputs["verify"])
    assert (tmp_path / "det.png").stat().st_size > 10_000
