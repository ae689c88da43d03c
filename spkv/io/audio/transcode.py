"""Real low-rate codecs, for simulated channels."""

import io
from typing import Any

import soundfile
from numpy.random import Generator

from spkv.core.arrays import Float32
from spkv.core.simulation.filters import RATE

CODECS: tuple[dict[str, Any], ...] = (
    {"format": "WAV", "subtype": "GSM610"},  # 13 kbit/s
    {"format": "WAV", "subtype": "NMS_ADPCM_16"},  # 16 kbit/s
    {"format": "MP3", "bitrate_mode": "VARIABLE", "compression_level": 0.99},  # about 10 kbit/s
)


def transcode(samples: Float32, rng: Generator) -> Float32:
    """Samples at 8 kHz, encoded and decoded by one of the codecs."""
    coded = io.BytesIO()
    soundfile.write(coded, samples, RATE, **CODECS[rng.integers(len(CODECS))])
    coded.seek(0)
    return soundfile.read(coded, len(samples), dtype="float32", fill_value=0)[0]
