import hashlib
import json
import runpy
import subprocess
import tarfile
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import soundfile
from scipy.signal import resample_poly

from tests.support.chain import VOICES
from tests.support.commands import ROOT, SPKV, in_subprocess

SUBSETS = {"test-clean": range(8), "dev-clean": range(8, 14), "train-clean-100": range(14, 22)}


def rows(path):
    return [line.split() for line in path.read_text().splitlines()]


def test_the_protocol_has_exactly_its_segments_and_trials(shared_data, tmp_path):
    corpus = tmp_path / "LibriSpeech"
    (corpus / "train-clean-100").mkdir(parents=True)
    for name in ("SPEAKERS.TXT", "test-clean", "train-clean-100/19"):
        (corpus / name).symlink_to(shared_data / "LibriSpeech" / name)
    in_subprocess("recipe", "librispeech", "--corpus", corpus, "--exp", tmp_path / "exp", "--stop-stage", 0)

    spans = {name: (start, end) for name, _, start, end in rows(tmp_path / "exp/data/eval/segments")}
    expected = {
        name: (spans[names[0]][0], spans[names[-1]][1])
        for name, *names in rows(shared_data / "protocol/segment2utt")
    }
    assert {name: span for name, span in spans.items() if "-s" in name} == expected
    assert len(rows(tmp_path / "exp/data/enroll")) == 85
    assert Counter((condition, label) for *_, label, condition in rows(tmp_path / "exp/data/key")[1:]) == {
        ("core", "target"): 580,
        ("core", "nontarget"): 21626 - 580,
        ("short", "target"): 3148,
        ("short", "nontarget"): 109448 - 3148,
    }


@pytest.fixture
def mirror(tmp_path, rng):
    """A loopback server with synthetic voices in the original's layout: 16 kHz FLAC in three archives."""
    corpus, served = tmp_path / "original/LibriSpeech", tmp_path / "served"
    served.mkdir()
    corpus.mkdir(parents=True)
    speakers = "".join(f"{number} | {'FM'[number % 2]} | a-subset | 1.0 | |Name|\n" for number in range(22))
    (corpus / "SPEAKERS.TXT").write_text(f";ID |SEX| SUBSET |MINUTES| NAME\n{speakers}")
    checksums = ""
    for subset, numbers in SUBSETS.items():
        for number in numbers:
            voice = VOICES["draw_voice"]("fm"[number % 2], rng)
            for chapter in (1, 2):
                (folder := corpus / subset / str(number) / str(chapter)).mkdir(parents=True)
                (folder / f"{number}-{chapter}.trans.txt").touch()
                for take in range(2):
                    samples = VOICES["record"](
                        VOICES["speak"](voice, 16 if subset == "test-clean" else 4, rng), rng
                    )
                    soundfile.write(
                        folder / f"{number}-{chapter}-{take:04}.flac", resample_poly(samples, 2, 1), 16000
                    )
        with tarfile.open(packed := served / f"{subset}.tar.gz", "w:gz", compresslevel=1) as archive:
            for name in (subset, "SPEAKERS.TXT"):
                archive.add(corpus / name, f"LibriSpeech/{name}")
        checksums += f"{hashlib.md5(packed.read_bytes()).hexdigest()}  {packed.name}\n"
    (served / "md5sum.txt").write_text(checksums)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", served
        server.shutdown()


def test_a_download_is_checked_resumed_and_run_to_the_end(mirror, tmp_path, monkeypatch):
    (url, served), exp = mirror, tmp_path / "exp"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "small.toml").write_text("[train-ubm]\ncomponents = 16\n[train-jfa]\neigenchannels = 3\n")
    command = ["recipe", "librispeech", "--mirror", url, "--exp", exp, "--config", tmp_path / "small.toml"]

    whole = (served / "dev-clean.tar.gz").read_bytes()
    (served / "dev-clean.tar.gz").write_bytes(whole[:-1])
    failed = subprocess.run([*SPKV, *command], capture_output=True, text=True)
    assert failed.returncode == 1
    assert "dev-clean.tar.gz does not match" in failed.stderr
    assert not (exp / "download/LibriSpeech/dev-clean").exists()

    (served / "dev-clean.tar.gz").write_bytes(whole)
    (served / "test-clean.tar.gz").unlink()  # it has arrived, and is not asked for again
    in_subprocess(*command)
    results = {
        (row["system"], row["condition"]): row for row in json.loads((exp / "results.json").read_text())
    }
    assert (results["llr_zt", "core"]["trials"], results["ss", "short"]["trials"]) == (112, 224)
    assert results["llr", "core"]["eer"] < 0.25


def test_a_download_stays_in_its_folder(tmp_path):
    unpack = runpy.run_path(str(ROOT / "recipes/librispeech/local/download.py"))["unpack"]
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, ".."
    with tarfile.open(packed := tmp_path / "x.tar", "w") as archive:
        for member in link, tarfile.TarInfo("link/inside"), tarfile.TarInfo("../outside"):
            archive.addfile(member)
    with pytest.raises(tarfile.TarError, match="outside its folder"):
        unpack(packed, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "x.tar"]
    assert (tmp_path / "out/link/inside").is_file()
