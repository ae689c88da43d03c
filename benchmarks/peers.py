"""Installing the toolkits that spkv is timed against. Each is installed once, under benchmarks/.peers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).parent / ".peers"


def kaldi() -> Path:
    """The folder of Kaldi's programs: that of SPKV_KALDI, or a build from conda-forge."""
    root = Path(os.getenv("SPKV_KALDI") or PEERS / "kaldi")
    if not (root / "bin" / "compute-mfcc-feats").exists():
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if conda is None:
            raise SystemExit("Install micromamba, or set SPKV_KALDI to a folder that has Kaldi's bin.")
        subprocess.run(
            [conda, "create", "-qy", "-p", root, "-c", "conda-forge", "kaldi=5.5.1172=cpu*"], check=True
        )
    return root / "bin"


def sidekit() -> Path:
    """The Python of an environment with SIDEKIT, which needs an older numpy."""
    root = PEERS / "sidekit"
    python = root / "bin" / "python"
    if not (root / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", root], check=True)
        pip = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "numpy<1.24", "scipy<1.12", "h5py", "pandas<2.1", "tqdm"], check=True)
        subprocess.run([*pip, "--no-deps", "SIDEKIT==1.4.3.2"], check=True)
        (root / "installed").touch()
    return python
