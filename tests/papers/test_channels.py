import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spkv.core.simulation import channels
from spkv.core.simulation.filters import RATE, convolve
from spkv.io.datadir.reader import read_data_dir
from tests.support.commands import refused, spkv

CHANNELS = {name: channel for name, channel in channels.CHANNELS.items() if channel.medium}
HANDSETS = ("--through", "electret", "--through", "carbon")


@given(st.integers(1, 3000), st.integers(1, 70), st.data())
def test_convolution(length, taps, data):
    rng, delay = np.random.default_rng(length), data.draw(st.integers(0, taps - 1))
    samples, response = rng.standard_normal(length, np.float32), rng.standard_normal(taps)
    expected = np.convolve(samples, response)[delay:][:length]
    np.testing.assert_allclose(convolve(samples, response, delay), expected, atol=1e-4)


def band_db(samples, low, high):
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    return 10 * np.log10(power[(low <= hertz) & (hertz <= high)].mean())


@pytest.mark.parametrize("name", ["telephone", "electret", "carbon"])
def test_a_line_passes_only_its_band(name, rng):
    heard = CHANNELS[name].apply(rng.standard_normal(4 * RATE, np.float32), rng, None)
    assert max(band_db(heard, 0, 80), band_db(heard, 3900, 4000)) < band_db(heard, 500, 3000) - 20


@pytest.mark.parametrize("seed", range(4))
def test_only_carbon_distorts(seed):
    tone = np.sin(2 * np.pi * 700 * np.arange(4 * RATE) / RATE).astype(np.float32)
    for name, channel in CHANNELS.items():
        heard = channel.apply(tone, np.random.default_rng(seed), None)
        for harmonic in (1400, 2100):
            above_noise = band_db(heard, harmonic - 1, harmonic + 1) - band_db(
                heard, harmonic + 20, harmonic + 80
            )
            assert (above_noise > 10) == (name == "carbon")


def test_only_the_room_echoes(rng):
    burst = np.zeros(40 * RATE, np.float32)
    burst[:400] = rng.standard_normal(400)
    for name, channel in CHANNELS.items():
        heard = channel.apply(burst, rng, None)
        assert (heard[600:800].std() > 5 * heard[RATE:].std()) == (name == "room")


@pytest.fixture
def data(tmp_path, rng):
    """Ids that would be unsafe as file names, and a file that needs resampling."""
    folder = tmp_path / "clean data"
    folder.mkdir()
    for name, rate in (("a", 8000), ("b", 16000)):
        soundfile.write(folder / f"{name}.wav", 0.1 * rng.standard_normal(rate), rate)
    (folder / "wav.scp").write_text("../x/a a.wav\nb b.wav\n")
    (folder / "utt2spk").write_text("../x/a ann\nb bob\n")
    (folder / "utt2handset").write_text("../x/a cordless\nb cordless\n")
    return folder


def audio_of(folder):
    return {
        each.id: soundfile.read(each.source.path)[0].tolist() for each in read_data_dir(folder).utterances
    }


def test_copies_and_their_labels(data, tmp_path):
    spkv("simulate-channel", *HANDSETS, "--through", "room", "--copies", 3, data, tmp_path / "out")
    result = read_data_dir(tmp_path / "out")
    items = result.items
    assert items.ids.tolist() == [f"{name}-sim{copy}" for name in ("../x/a", "b") for copy in (1, 2, 3)]
    assert items.label("speaker").tolist() == ["ann"] * 3 + ["bob"] * 3
    assert items.label("recording").tolist() == ["../x/a"] * 3 + ["b"] * 3
    infos = [soundfile.info(each.source.path) for each in result.utterances]
    assert {(info.frames, info.samplerate) for info in infos} == {(8000, 8000)}
    labels = [items.labels[name].tolist() for name in ("simulated", "medium", "handset")]
    assert sorted(zip(*labels, [info.subtype for info in infos], strict=True))[::2] == [
        ("carbon", "telephone", "carbon", "ULAW"),
        ("electret", "telephone", "electret", "ULAW"),
        ("room", "microphone", "", "PCM_16"),
    ]
    spkv("validate-data", tmp_path / "out")


def test_a_copy_depends_on_its_id_and_the_seed_alone(data, tmp_path):
    spkv("simulate-channel", *HANDSETS, "--jobs", 2, data, tmp_path / "all")
    spkv("subset-data", "--where", "speaker=bob", data, tmp_path / "bob")
    for seed in (0, 1):
        spkv("simulate-channel", *HANDSETS, "--seed", seed, tmp_path / "bob", tmp_path / "out")
        assert (audio_of(tmp_path / "out")["b-sim"] == audio_of(tmp_path / "all")["b-sim"]) == (seed == 0)
    assert len(list((tmp_path / "out").rglob("*.wav"))) == 1


def test_only_what_changed_is_redone(data, tmp_path):
    output = tmp_path / "out"
    spkv("simulate-channel", data, output)
    before = audio_of(output)
    assert "up to date" in spkv("simulate-channel", data, output).stderr
    (data / "utt2spk").write_text("../x/a amy\nb bob\n")
    spkv("simulate-channel", data, output)
    assert "amy" in (output / "utt2spk").read_text()
    next(output.rglob("*.wav")).unlink()
    spkv("simulate-channel", data, output)
    assert audio_of(output) == before


def test_nothing_is_lost_or_half_written(data, tmp_path):
    output = tmp_path / "out"
    assert "both an input and the output" in refused("simulate-channel", data, data)
    spkv("simulate-channel", data, output)
    before = audio_of(output)
    assert "was not written by spkv" in refused("simulate-channel", output, data)
    spkv("subset-data", output, tmp_path / "same audio")
    assert "holds the input's audio" in refused("simulate-channel", tmp_path / "same audio", output)
    (data / "a.wav").write_bytes(b"")
    (data / "b.wav").unlink()
    assert "2 of the utterances" in refused("simulate-channel", data, output)
    assert audio_of(output) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clean data", "out", "same audio"]
