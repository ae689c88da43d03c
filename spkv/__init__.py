"""Speaker verification in the style of Kaldi recipes. `spkv.stages` and `spkv.core` are the Python API."""

__version__ = "0.1.0"
