"""One recording under two names would be a target trial that no system can fail."""

import numpy as np
import pytest
import soundfile
import soxr

from spkv.core.copies import LEAST_COHERENCE, coherence, likely_copies, sketch
from spkv.io.audio.reader import read_audio
from spkv.io.lists.by_id import read_mapping
from tests.support.commands import refused, spkv


@pytest.fixture
def originals(chain):
    return [read_audio(path, 8000) for path in sorted(chain.glob("eval/wav/*.wav"))[:6]]


def test_lossy_copies_are_kept_once(originals, tmp_path):
    def save(name, samples, rate=8000, subtype=None):
        (path := tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, soxr.resample(samples, 8000, rate), rate, subtype)

    for number, samples in enumerate(originals):
        save(f"al/{number}.wav", samples)
    save("al/0.ogg", originals[0])
    save("al/0 again.mp3", np.pad(originals[0], (900, 400)) / 2, 22050)
    save("al/1 by phone.wav", originals[1], subtype="GSM610")
    save("bo/not mine.ogg", originals[2], 16000, "OPUS")
    spkv("prepare-data", tmp_path / "corpus", tmp_path / "data")
    kept = read_mapping(tmp_path / "data" / "wav.scp").values()
    assert sorted(path.rpartition("/")[2] for path in kept) == ["0.wav", "1.wav", "3.wav", "4.wav", "5.wav"]

    (tmp_path / "wav.scp").write_text("a corpus/al/0.wav\nb corpus/al/0.ogg\nc corpus/al/1.wav\n")
    assert "a, b: the same audio" in refused("validate-data", tmp_path)
    (tmp_path / "utt2recording").write_text("a a\nb a\n")  # as a simulated copy has
    spkv("validate-data", tmp_path)


def test_the_same_word_said_again_is_no_copy(shared_data):
    files = sorted((shared_data / "commands-ar").glob("*/*.opus"))[:24]
    words = [word for path in files for word in read_audio(path, 8000)[:96000].reshape(-1, 8000)]
    sketches = np.array([sketch(word, 8000) for word in words])
    assert len(likely_copies(sketches)) < len(words) / 20
    distances = np.linalg.norm(sketches[:, None] - sketches, axis=2) + np.tri(len(words)) * 9
    nearest = zip(*np.unravel_index(np.argsort(distances, axis=None)[:200], distances.shape), strict=True)
    assert max(coherence([words[a], words[b]], [8000, 8000]) for a, b in nearest) < LEAST_COHERENCE - 0.05
