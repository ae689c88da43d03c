"""Writing audio."""

import io
from pathlib import Path

import numpy as np
import soundfile

from spkv.core.arrays import Float32
from spkv.io.files.atomic import StrPath, atomic_path


def write_wav(path: StrPath, samples: Float32, rate: int, mu_law: bool, scratch: Path | None = None) -> None:
    """Mono samples on the ±1 scale, clipped to it, as 16-bit PCM or G.711 μ-law."""
    integers = np.rint(np.clip(samples, -1, 1) * 32767).astype(np.int16)
    content = io.BytesIO()  # so that a full disk is an OSError like any other
    soundfile.write(content, integers, rate, "ULAW" if mu_law else "PCM_16", format="WAV")
    with atomic_path(path, scratch) as temporary:
        temporary.write_bytes(content.getbuffer())
