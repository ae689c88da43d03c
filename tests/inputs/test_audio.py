import re
import struct
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spkv.core.features.resample import resample
from spkv.errors import ResourceError, SpkvError
from spkv.io.audio import reader as audio
from spkv.io.audio.reader import read_audio, read_utterances
from spkv.io.audio.sources import AudioSource, Utterance, parse_source
from tests.support.sphere import sphere_bytes


def tone(rate, seconds=2, hertz=440):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(rate * seconds) / rate)


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 8000 / len(samples)


@pytest.fixture
def call(tmp_path):
    soundfile.write(tmp_path / "a call.wav", np.stack([tone(8000), tone(8000, hertz=900)], 1), 8000)
    return str(tmp_path / "a call.wav")


def test_every_sphere_coding_matches_its_reference_and_is_refused_when_cut(shared_data, tmp_path):
    paths = sorted((shared_data / "audio-samples").glob("*.*[hv]"))
    assert len(paths) == 21
    for path in paths:
        name = re.sub("pc[lb]e", "pcm", "_".join(path.stem.split("_")[:2]))
        reference, rate = soundfile.read(path.with_name(f"{name}.wav"), dtype="int16", always_2d=True)
        for side, expected in zip("AB", reference.T, strict=False):
            np.testing.assert_array_equal(read_audio(f"{path}:{side}", rate) * 32768, expected)
        for length in 500, path.stat().st_size // 2, path.stat().st_size - 10:
            (tmp_path / "cut").write_bytes(path.read_bytes()[:length])
            with pytest.raises(SpkvError, match="truncated"):
                read_audio(tmp_path / "cut", rate, "A")


FORMATS = (
    "WAV.PCM_16 WAV.PCM_24 WAV.PCM_U8 WAV.FLOAT WAV.ULAW WAV.GSM610 WAVEX.PCM_16 RF64.PCM_16 W64.PCM_16 \
AIFF.PCM_16 AU.PCM_16 CAF.PCM_16 NIST.PCM_16 NIST.PCM_24 FLAC.PCM_16 OGG.VORBIS OGG.OPUS MP3.MPEG_LAYER_III"
)


@pytest.mark.parametrize("kind", FORMATS.split())
def test_formats_are_read_by_content_and_refused_when_cut(tmp_path, kind):
    container, subtype = kind.split(".")
    soundfile.write(path := tmp_path / "sound.dat", tone(16000), 16000, subtype, format=container)
    samples = read_audio(path, 8000)
    assert samples.dtype == np.float32
    assert (len(samples), pitch(samples), samples.std()) == pytest.approx((16000, 440, 0.354), rel=0.05)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(SpkvError, match="truncated"):
        read_audio(path, 8000)


def phone_recording(path, codec, rate, **options):
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, rate, layout="mono", bit_rate=64000)
        frame = av.AudioFrame.from_ndarray(tone(rate, 4)[None].astype("f4"), "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        ("memo.m4a", "aac", 44100, {}),
        ("memo.m4a", "aac", 44100, {"movflags": "faststart"}),
        ("memo.webm", "libopus", 48000, {}),
    ],
)
def test_phone_recordings(tmp_path, name, codec, rate, options):
    phone_recording(path := tmp_path / name, codec, rate, **options)
    samples = read_audio(path, 8000)
    assert (len(samples), pitch(samples)) == pytest.approx((32000, 440), rel=0.02)
    (cut := tmp_path / "cut").write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(SpkvError, match="truncated"):
        read_audio(cut, 8000)


def test_an_mp3_of_variable_rate_with_no_length_tag_is_read_in_full(tmp_path):
    samples = np.concatenate([np.random.default_rng(0).normal(0, 0.2, 16000), tone(16000, 9) / 50])
    soundfile.write(
        path := tmp_path / "a.mp3", samples, 16000, bitrate_mode="VARIABLE", compression_level=0.2
    )
    path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4), 1))
    assert len(read_audio(path, 8000)) == pytest.approx(80000, rel=0.02)


def test_amr(tmp_path):
    frames = [b"\x3c" + np.random.default_rng(seed).bytes(31) for seed in range(50)]  # 20 ms at 12.2 kbit/s
    (tmp_path / "memo.amr").write_bytes(b"#!AMR\n" + b"".join(frames))
    samples = read_audio(tmp_path / "memo.amr", 8000)
    assert (len(samples), samples.any()) == (8000, True)


def test_a_playlist_does_not_open_other_files(tmp_path, call):
    (tmp_path / "b.wav").symlink_to(call)
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile b.wav\n")
    with pytest.raises(SpkvError, match="cannot be read as audio"):
        read_audio(tmp_path / "list.m4a", 8000, "A")


def test_sides_and_segments_share_one_decoding(call, monkeypatch):
    decode, calls = audio.decode, []
    monkeypatch.setattr(audio, "decode", lambda data: calls.append(1) or decode(data))
    entries = [f"{call}:a", f"sph2pipe -p -c 2 -t 0.5:1.5 -f wav '{call}' |", call, call, call]
    spans = [(0, None), (0.25, None), (1, 2.3), (1, 2.6), (2, None)]
    utterances = [
        Utterance("u", parse_source(entry), *span) for entry, span in zip(entries, spans, strict=True)
    ]
    left, cropped, clipped, overshot, outside = read_utterances(utterances, 8000, "B")
    both = soundfile.read(call, dtype="float32")[0]
    np.testing.assert_array_equal(left, both[:, 0])
    np.testing.assert_array_equal(cropped, both[6000:12000, 1])
    np.testing.assert_array_equal(clipped, both[8000:, 1])
    assert "outside its 2 s" in str(overshot)
    assert "outside" in str(outside)
    assert len(calls) == 1
    np.testing.assert_allclose(read_audio(f"{call}:mix", 8000), both.mean(axis=1))


@pytest.mark.parametrize(
    "entry", ["sph2pipe -c 1 a.sph | sox - -t wav - |", "sph2pipe -u a.sph |", "sph2pipe $x |"]
)
def test_only_plain_sph2pipe_calls_are_read_natively(entry):
    assert parse_source(entry).is_command


@pytest.mark.parametrize("crop", [None, ("-t", 0.0, 10.5), ("-s", 8000.0, None)])
def test_a_source_survives_being_written(crop):
    source = AudioSource("/a b/it's $5.sph", "2", crop)
    assert parse_source(source.entry()) == source


def test_commands_run_only_when_allowed(call, tmp_path):
    utterances = [Utterance("u", parse_source(f"touch '{tmp_path}/ran'; cat '{call}' |"))]
    assert "--allow-pipes" in str(next(read_utterances(utterances, 8000, "A")))
    assert not (tmp_path / "ran").exists()
    assert pitch(next(read_utterances(utterances, 8000, "B", allow_pipes=True))) == 900
    failing = [Utterance("u", parse_source("cat /no/such.wav | cat |"))]
    assert "status 1" in str(next(read_utterances(failing, 8000, allow_pipes=True)))
    with pytest.raises(ResourceError):  # a killed command says nothing about its recording
        next(read_utterances([Utterance("u", parse_source("kill $$ |"))], 8000, allow_pipes=True))


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_streamed_wav_is_read_in_full(call, size):
    with open(call, "r+b") as file:
        for at in 4, 40:
            file.seek(at)
            file.write(struct.pack("<I", size))
    assert len(read_audio(call, 8000, "A")) == 16000


def test_each_fault_is_named(tmp_path, call):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("not audio " * 50)
    (tmp_path / "huge").write_bytes(sphere_bytes(tone(8000), sample_count=10**12))
    (tmp_path / "padded").write_bytes(sphere_bytes(tone(8000)) + bytes(100))
    soundfile.write(tmp_path / "none.wav", np.zeros(0), 8000)
    soundfile.write(tmp_path / "nan.wav", np.array([0, np.nan]), 8000, "FLOAT")
    soundfile.write(tmp_path / "slow.wav", tone(4000), 4000)
    faults = {
        "absent": "No such file",
        "empty": "is empty",
        "text": "cannot be read as audio",
        "huge": "the limit is",
        "none.wav": "no samples",
        "nan.wav": "not finite",
        "slow.wav": "4000 Hz is below",
        "a call.wav": "2 channels and none is chosen",
        "padded:B": "no channel 2",
    }
    for name, message in faults.items():
        with pytest.raises(SpkvError, match=f"^{tmp_path / name.split(':')[0]}: .*{message}"):
            read_audio(tmp_path / name, 8000)
    assert len(read_audio(tmp_path / "padded", 8000, "B")) == 16000


def sine(hertz, rate):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate).astype(np.float32)


@pytest.mark.parametrize("old", [16000, 44100, 11025, 8001, 191_999, 7200])
@pytest.mark.parametrize("new", [8000, 16000])
def test_resampling_keeps_the_band_and_its_timing(old, new):
    np.testing.assert_allclose(
        resample(sine(3000, old), old, new)[500:-500], sine(3000, new)[500:-500], atol=1e-3
    )


@pytest.mark.parametrize("rate", [16000, 44100])
def test_resampling_lets_no_alias_through(rate):
    assert np.abs(resample(sine(4100, rate), rate, 8000)[500:-500]).max() < 1e-4


def test_an_odd_rate_costs_no_memory():
    tracemalloc.start()
    resample(sine(1000, 191_999), 191_999, 8000)
    assert tracemalloc.get_traced_memory()[1] < 1e7
    tracemalloc.stop()


@given(
    st.sampled_from(["WAV", "NIST", "FLAC", "AIFF"]),
    st.dictionaries(st.integers(0, 200), st.integers(0, 255)),
)
def test_a_damaged_header_is_read_or_refused(tmp_path_factory, container, changes):
    soundfile.write(path := tmp_path_factory.getbasetemp() / "damaged", tone(8000, 1), 8000, format=container)
    data = np.fromfile(path, np.uint8)
    data[list(changes)] = list(changes.values())
    data.tofile(path)
    (result,) = read_utterances([Utterance("u", AudioSource(str(path)))], 8000, "A")
    assert str(result).startswith(str(path)) if isinstance(result, SpkvError) else np.isfinite(result).all()
