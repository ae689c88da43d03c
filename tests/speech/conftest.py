import numpy as np
import pytest

from spkv.scripting import read_audio


@pytest.fixture(scope="session")
def talk(shared_data):
    """Two evaluation readers, whom the detector never met: twelve seconds of each."""
    readers = sorted((shared_data / "LibriSpeech/test-clean").iterdir())[:2]
    clips = ([read_audio(path, 8000) for path in sorted(each.glob("*/*.opus"))[:4]] for each in readers)
    return [np.concatenate(each)[: 12 * 8000] for each in clips]


@pytest.fixture(scope="session")
def tune(shared_data):
    """Ten seconds of music that it never met."""
    return read_audio(shared_data / "sounds/music/vibe-ace.opus", 8000)[80_000:160_000]
