"""Feeds damaged files to the audio decoders or to the readers of lists.

Each must give a sound result, or an SpkvError that names the file, within five seconds and 3 GB. Any other
outcome is a find, and its input is kept. After a crash of the process, the input is FOLDER/input.

Usage: python benchmarks/fuzz.py audio|lists FOLDER [--seconds 600] [--seed 0] [MORE_SAMPLES...]
"""

import argparse
import faulthandler
import gzip
import io
import logging
import random
import resource
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import av
import kaldiio
import numpy as np
import soundfile

from spkv.core.copies import sketch
from spkv.errors import SpkvError
from spkv.io.audio.reader import read_sound
from spkv.io.datadir.carried import read_carried
from spkv.io.datadir.reader import read_data_dir
from spkv.io.datadir.writer import data_dir_lists
from spkv.io.exchange.readers import read_entries
from spkv.io.files.config import read_stage_settings
from spkv.io.lists import by_id, trials

SLOWEST_SECONDS, MOST_BYTES = 5, 3 << 30
SNDFILE = """WAV.PCM_16 WAV.PCM_24 WAV.ULAW WAV.FLOAT WAV.GSM610 WAV.IMA_ADPCM WAVEX.PCM_16 RF64.PCM_16
W64.PCM_16 AIFF.PCM_16 AU.PCM_16 CAF.PCM_16 NIST.PCM_16 NIST.ULAW FLAC.PCM_16 OGG.VORBIS OGG.OPUS
MP3.MPEG_LAYER_III"""
FFMPEG = "ipod.aac.1 ipod.aac.2 adts.aac.1 webm.libopus.1 matroska.flac.2 ogg.libopus.2 wav.libmp3lame.1"
NUMBERS = [bytes(4), b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\1\0\0\0", b"\0\0\0\1"]
AUDIO_WORDS = [*NUMBERS, b"ID3\3\0\0\0\0\0\5", b"TAG", b"APETAGEX", b"OggS\0\2", b"data", b"LIST", b"Xing"]
TEXT = "target nontarget model test label score side a b f 1 0 -1 1e999 nan 0,5 − é :B :ulaw [1:99] sep=;"
LIST_WORDS = [word.encode() for word in [*TEXT.split(), *' \t\n\r,;"#|/[]\0\ufeff\xa0\u2028']] + NUMBERS
LISTS = {
    "trials": [
        "m1 u1 target\nm1 u2 nontarget\nm2 u1 nontarget\n",
        "Our key\nmodel,test,side,label,condition\nm1,s,a,target,x\nm1,s,b,nontarget,\n",
        "1 a/b/1.wav a/c/2.wav\n0 a/b/1.wav d/e/1.wav\n",
        "m1;u1;1;0,5\nm1;u2;0;-1,25\n",
    ],
    "ids": ["u1 al\nu2 bo\n", "speaker\tgender\nAnn Lee\tf\n", "m1 u1 u2\nm2 u3\n", "al,bo,cy\n"],
    "wav.scp": [
        "r1 /a/b c.wav:B\nr2 sph2pipe -f wav -c 1 -t 0:2 '/a.sph' |\n",
        "id,path\nr1,a.raw:ulaw\nr2,~/b\n",
    ],
    "segments": ["u1 r1 0 1.5\nu2 r2 2 -1 0\n", "utterance,recording,start,end\nu1,r1,0,1\nu2,r2,1,2\n"],
    "utt2spk": ["u1 al\nu2 bo\n"],
    "spk2gender": ["al m\nbo Female\n"],
    "rttm": ["SPEAKER r1 1 0 1 x x al\nSPEAKER r2 1 0 1 x x bo\n"],
    "toml": ["[train-ubm]\ncomponents = 8\nwhere = ['gender=f']\n"],
    "ark": ["u1 [ 1 2 3 ]\nu2 [\n1 2\n3 4 ]\n"],
}


def audio_samples() -> list[tuple[str, bytes]]:
    tone = (0.3 * np.sin(np.arange(6000) ** 1.2 / 20)).astype(np.float32)
    samples = [b"#!AMR\n" + (b"\x3c" + bytes(range(31)) + b"\x7c\x44abcde") * 9]
    for container, subtype in (kind.split(".") for kind in SNDFILE.split()):
        soundfile.write(file := io.BytesIO(), tone, 8000, subtype, format=container)
        samples.append(file.getvalue())
    for container, codec, tracks in (kind.split(".") for kind in FFMPEG.split()):
        with av.open(file := io.BytesIO(), "w", container) as output:
            for stream in [output.add_stream(codec, 8000, layout="mono") for _ in range(int(tracks))]:
                frame = av.AudioFrame.from_ndarray(tone[None], "flt", "mono")
                frame.sample_rate, frame.pts = 8000, 0
                output.mux([*stream.encode(frame), *stream.encode(None)])
        samples.append(file.getvalue())
    return [("audio", sample) for sample in samples]


def list_samples(folder: Path) -> list[tuple[str, bytes]]:
    samples = [(kind, text.encode()) for kind, texts in LISTS.items() for text in texts]
    samples += [("trials", LISTS["trials"][1].encode("utf-16")), ("ids", gzip.compress(b"u1 al\n", mtime=0))]
    arrays = {"u1": np.ones((3, 2), "f4"), "u2": np.arange(6.0).reshape(3, 2)}
    for method in 2, None:
        kaldiio.save_ark(str(folder / "a.ark"), arrays, scp=str(folder / "a.scp"), compression_method=method)
        samples.append(("ark", (folder / "a.ark").read_bytes()))
    np.savez(file := io.BytesIO(), **arrays)
    scp = (folder / "a.scp").read_bytes().replace(b"\n", b"[0:2,0:1]\n", 1)
    return [*samples, ("scp", scp), ("npz", file.getvalue())]


def mutated(data: bytes, others: list[bytes], words: list[bytes], rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        at = rng.randint(0, min(len(data), rng.choice([48, 128, 1100, len(data)])))
        other, word, size = rng.choice(others), rng.choice(words), rng.choice([1, 2, 4, 16, 200])
        data = rng.choice(
            [
                data[:at] + rng.randbytes(1) + data[at + 1 :],
                data[:at] + word + data[at + len(word) :],
                data[:at] + word + data[at + len(word) :],
                data[:at] + word * rng.choice([1, 1, 1, 300]) + data[at:],
                data[:at] + data[at + size :],
                data[:at] + data[at : at + size] + data[at:],
                data[:at] + other[rng.randint(0, len(other)) :],
                data[: rng.randint(0, len(data))] + rng.choice([b"", other]),
                data + rng.choice([data, other]),
            ]
        )
    return data


def read_as_audio(path: Path) -> None:
    sound = read_sound(str(path))
    try:
        samples = sound.samples(slice(None), 0)
        assert sound.is_mono in (True, False)
    except SpkvError as error:
        raise SpkvError(f"{path}: {error}") from error
    assert len(samples)
    assert np.isfinite(samples).all()
    assert np.isfinite(sketch(samples, sound.rate)).all()


def read_as_trials(path: Path) -> None:
    """Cutting a block at once must give what reading it line by line gives."""

    def outcomes() -> list[object]:
        found: list[object] = []
        for read in trials.read_trials, trials.read_key, trials.read_text_scores:
            try:
                result = read(path)
                pairs, values = result if isinstance(result, tuple) else (result, None)
                pairs, values = getattr(pairs, "trials", pairs), getattr(pairs, "is_target", values)
                found.append(([*map(pairs.name, range(len(pairs)))], str(values)))
            except SpkvError as error:
                assert str(path) in str(error)  # noqa: PT017
                found.append(None)
        return found

    at_once = outcomes()
    with patch("spkv.io.lists.table.plain_columns", return_value=None):
        assert outcomes() == at_once
    if not any(at_once):
        raise SpkvError(str(path))


def read_as_data_list(name: str, path: Path) -> None:
    (folder := path.with_name("data")).mkdir(exist_ok=True)
    for each in "wav.scp", "segments", "utt2spk", "spk2gender", "rttm":
        (folder / each).write_bytes(path.read_bytes() if each == name else LISTS[each][0].encode())
    data = read_data_dir(folder)
    data.signature()
    data_dir_lists(data, read_carried(folder, data))


def reader_of(kind: str, rng: random.Random) -> Callable[[Path], object]:
    if kind in ("ark", "scp", "npz"):
        return lambda path: list(read_entries(path.with_name(f"link.{kind}")))
    if kind == "ids":
        return rng.choice(
            [by_id.read_mapping, by_id.read_enrolment, lambda path: by_id.read_ids(path, {"al"})]
        )
    if kind == "toml":
        return lambda path: read_stage_settings(path, "train-ubm", ["train-ubm"], ["components", "where"])
    readers = {"audio": read_as_audio, "trials": read_as_trials}
    return readers.get(kind) or (lambda path: read_as_data_list(kind, path))


def outcome(read: Callable[[Path], object], path: Path) -> str:
    start = time.process_time()
    try:
        read(path)
        result = "read"
    except SpkvError as error:
        result = "refused" if str(path.parent) in str(error) else "FIND: a message without the file"
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        result = f"FIND: {type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    return "FIND: slow" if time.process_time() - start > SLOWEST_SECONDS else result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["audio", "lists"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("more", type=Path, nargs="*", help="Further audio files to damage.")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    (folder := arguments.folder.resolve()).mkdir(parents=True)
    for kind in "ark", "scp", "npz":
        (folder / f"link.{kind}").symlink_to("input")
    is_audio, rng, counts = arguments.target == "audio", random.Random(arguments.seed), Counter[str]()
    samples = audio_samples() if is_audio else list_samples(folder)
    samples += [("audio", path.read_bytes()) for path in arguments.more]
    contents = [data for _, data in samples]
    logging.disable()
    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    faulthandler.enable()
    start = time.monotonic()
    while time.monotonic() - start < arguments.seconds:
        kind, data = rng.choice(samples)
        (folder / "input").write_bytes(
            data := mutated(data, contents, AUDIO_WORDS if is_audio else LIST_WORDS, rng)
        )
        counts[result := outcome(reader_of(kind, rng), folder / "input")] += 1
        if result.startswith("FIND") and counts[result] == 1:
            (kept := folder / f"find{counts.total()}.{kind}").write_bytes(data)
            print(f"{result}: {kept}", flush=True)
    print(f"{counts.total()} runs in {time.process_time():.0f} CPU seconds: {dict(counts)}")
    raise SystemExit(any(result.startswith("FIND") for result in counts))


if __name__ == "__main__":
    main()
