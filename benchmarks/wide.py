"""Every command on a small and a large input, on one thread, beside its floor. It prints a Markdown table.

Usage: wide.py WORK [COMMAND...]. It needs SPKV_TEST_DATA and 20 GB in WORK. The small input is a hundredth
of the large one. Naming commands times only those; what they need is still made.
"""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import floors
import numpy as np
import soundfile
from corpus import RATE, real_speech, wav_corpus
from measure import Cost, hardware, restart_on_one_thread, spkv

from spkv.cli.stage_command import stage_command
from spkv.core.features.resample import resample
from spkv.io.archive import Archive
from spkv.io.files.text import write_lines

ROW = 2 * 39  # multiply-adds for one frame and one component


class Case(NamedTuple):
    """The floor is the larger of the products, and of decoding `audio` or else copying the files named."""

    input: str
    command: str
    multiply_adds: float = 0
    audio: Path | None = None

    def floor(self) -> floors.Floor:
        name, *words = self.command.split()
        # These read a header, or a hundredth of the tests.
        unread = words[:1] if name in ("info", "pack") else ["stats.h5", "tiny.h5"] * ("dense" in words)
        files = [Path(word) for word in dict.fromkeys(words) if word not in unread and Path(word).is_file()]
        moving = floors.decoder(self.audio) if self.audio else floors.disk(files)
        return max(moving, floors.gemm(self.multiply_adds), key=lambda floor: floor.seconds)

    def clear(self) -> None:
        """Remove the output, so that it is not up to date."""
        name, *_, output = self.command.split()
        if output.endswith(".h5") and name not in ("info", "eval-det", "analyze-kl"):
            Path(output).unlink(missing_ok=True)
        elif name in ("simulate-channel", "prepare-data"):
            shutil.rmtree(output, ignore_errors=True)

    def as_command(self) -> Cost:
        self.clear()
        return spkv(*self.command.split())

    def in_python(self) -> float:
        """The stage's CPU seconds in a process that has run it before."""
        name, *words = self.command.split()
        for _ in range(2):
            self.clear()
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                seconds = floors.cpu_seconds(lambda: stage_command(name).main(words, standalone_mode=False))
        return seconds


def copies(folder: Path, source: Path, count: int) -> Path:
    """A data directory that lists one recording under many names."""
    folder.mkdir(exist_ok=True)
    paths = [folder.absolute() / f"{number}{source.suffix}" for number in range(count)]
    for path in (path for path in paths if not path.exists()):
        os.link(source, path)
    write_lines(folder / "wav.scp", (f"{path.stem} {path}" for path in paths))
    return folder


def frames(archive: str) -> int:
    return int(Archive(archive).items.frames.sum())


def audio_cases(work: Path, scale: float) -> Iterator[Case]:
    tiny, long, usual = (
        wav_corpus(work, hours * scale, seconds)
        for hours, seconds in ((100_000 / 1800, 2), (3, 10800 * scale), (20, 30))
    )
    if not Path("call.sph").exists():
        soundfile.write(
            "wide.flac", resample(np.array(real_speech(work)[: 60 * RATE]), RATE, 16000) / 2, 16000
        )
        shutil.copyfile(Path(os.environ["SPKV_TEST_DATA"]) / "audio-samples/123_1ulaw_shn.sph", "call.sph")
    flac, shorten = (
        copies(Path(name[:-4].strip(".")), Path(name), round(count * scale))
        for name, count in (("wide.flac", 300), ("call.sph", 2000))
    )
    for title, data, output in [
        ("20 h in 30 s files", usual, "feats"),
        ("100,000 two-second files", tiny, "tiny"),
        ("one three-hour file", long, "long"),
        ("5 h of 16 kHz FLAC", flac, "flac"),
        ("2,000 shorten SPHERE files", shorten, "shorten"),
    ]:
        yield Case(title, f"extract-feats --skip-bad {data} {output}.h5", audio=data)
    # The files are cuts of the same speech, and those that nearly coincide would count as copies.
    write_lines("cuts/wav.scp", entries := (usual / "wav.scp").read_text().splitlines())
    write_lines("cuts/utt2recording", (f"{entry.split()[0]} speech" for entry in entries))
    yield Case("20 h", "validate-data cuts", audio=usual)
    yield Case("5 h of FLAC", f"simulate-channel {flac} simulated", audio=flac)
    yield Case("100,000 files", f"subset-data --per-speaker 2 {tiny} subset")
    yield Case("20,000 files, 6 million trials", "make-trials --max-nontargets 300 subset made")
    yield Case("100,000 and 20,000 files", f"combine-data {tiny} subset combined")
    for number, path in enumerate(sorted((usual / "wav").iterdir())):
        if not (link := Path(f"recordings/s{number // 10}/{path.name}")).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            os.link(path, link)
    yield Case("20 h", "prepare-data recordings prepared", audio=usual)
    tests = range(round(1000 * scale))
    trials = (
        f"m{model} t{test} a {'non' * (model != test)}target" for model in range(1000) for test in tests
    )
    write_lines("table", ["model segment channel label", *trials])
    yield Case("a table of a million trials", "import-nist --table table sre10 nist")
    yield Case("20 h", "cut-feats feats.h5 cuts.h5")
    for shard in (1, 2):
        spkv("cut-feats", "--shard", f"{shard}/2", "feats.h5", f"shard{shard}.h5")
    yield Case("20 h of features in two shards", "merge shard1.h5 shard2.h5 merged.h5")


def model_cases(scale: float) -> Iterator[Case]:
    for components in (64, 2048):
        cells, ubm = frames("feats.h5") * ROW * components, f"ubm{components}.h5"
        yield Case(
            f"20 h, {components} components, 2 passes",
            f"train-ubm --components {components} --iterations 2 feats.h5 {ubm}",
            2 * cells,
        )
        yield Case(f"20 h, {components} components", f"acc-stats {ubm} feats.h5 stats{components}.h5", cells)
    yield Case(
        "one three-hour file, 2048 components",
        "acc-stats ubm2048.h5 long.h5 long_stats.h5",
        frames("long.h5") * ROW * 2048,
    )
    yield Case(
        "100,000 files, 64 components", "acc-stats ubm64.h5 tiny.h5 stats.h5", frames("tiny.h5") * ROW * 64
    )
    items, size = len(Archive("stats.h5").items), 64 * 39

    def em(rank: int) -> float:
        return 64 * rank**2 + 2 * size * rank + rank**3 / 2

    yield Case(
        "100,000 sessions, V 50, U 20, 2 passes",
        "train-jfa --eigenvoices 50 --eigenchannels 20 --iterations 2 ubm64.h5 stats.h5 jfa.h5",
        2 * items * (em(50) / 10 + em(20)),
    )
    yield Case("10,000 models of 10 sessions", "map-adapt jfa.h5 stats.h5 models.h5", items * em(70))
    yield Case(
        "100,000 sessions, rank 100, 1 pass",
        "train-ivector --rank 100 --iterations 1 ubm64.h5 stats.h5 extractor.h5",
        items * em(100),
    )
    yield Case("100,000 sessions", "extract-ivectors extractor.h5 stats.h5 vectors.h5", items * em(100) / 2)
    yield Case("100,000 vectors", "train-plda vectors.h5 plda.h5", items * 100**2)
    spkv("map-adapt", "jfa.h5", "stats64.h5", "cohort.h5")
    cohort = len(Archive("cohort.h5").items)
    yield Case("240 models", "kl-mc jfa.h5 cohort.h5 kl.h5", cohort * 40000 * ROW * 64)
    yield Case(
        "10,000 models, 240 impostors",
        "train-svm --folds 0 jfa.h5 models.h5 cohort.h5 svms.h5",
        2 * cohort * items / 10 * size,
    )


def scoring_cases(scale: float) -> Iterator[Case]:
    models, tests = Archive("models.h5").items.ids, Archive("stats.h5").items
    speakers, size = dict(zip(tests.ids.tolist(), tests.labels["speaker"].tolist(), strict=True)), 64 * 39
    some, drawn = (
        tests.ids[:: 100 if scale == 1 else 1].tolist(),
        np.random.default_rng(0).choice(models, len(tests)),
    )
    if not Path("sparse").exists():
        write_lines(
            "dense",
            (
                f"{m} {t} {'target' if speakers[t] == m else 'nontarget'}"
                for m in models.tolist()
                for t in some
            ),
        )
        write_lines(
            "enroll", (f"{speaker} {test}" for speaker, test in dict(map(reversed, speakers.items())).items())
        )
        write_lines("sparse", (f"{model} {test}" for model, test in zip(drawn, tests.ids, strict=True)))
    cells = len(models) * len(some)
    dense, sparse = "10,000 models × 1,000 tests", "100,000 tests, one model each"
    cohorts = "--z-cohort cohort.h5 --t-cohort cohort.h5"
    yield Case(dense, "score-ls jfa.h5 models.h5 stats.h5 dense ls.h5", cells * size)
    yield Case(f"{dense}, cohorts", f"score-ss {cohorts} jfa.h5 models.h5 stats.h5 dense ss.h5", cells * size)
    yield Case(dense, "score-svm jfa.h5 svms.h5 stats.h5 dense svm.h5", cells * size)
    yield Case(dense, "score-kernel jfa.h5 models.h5 stats.h5 dense kernel.h5")
    yield Case(dense, "score-cosine --enroll enroll vectors.h5 vectors.h5 dense cosine.h5")
    yield Case(dense, "score-plda --enroll enroll plda.h5 vectors.h5 vectors.h5 dense plda_scores.h5")
    yield Case(dense, "score-llr jfa.h5 models.h5 tiny.h5 dense llr.h5", cells * tests.frames.mean() * 5 * 39)
    yield Case(sparse, "score-ls jfa.h5 models.h5 stats.h5 sparse sparse_ls.h5")
    yield Case(
        sparse, "score-llr jfa.h5 models.h5 tiny.h5 sparse sparse_llr.h5", frames("tiny.h5") * ROW * 64
    )
    many = "10 million trials"
    yield Case(many, "normalize --method zt ss.h5 ss_zt.h5")
    yield Case(many, "pool-scores ss_zt.h5 pooled.h5")
    yield Case(many, "fuse-scores ls.h5 ss_zt.h5 fused.h5")
    yield Case(many, "eval-det --allow-overlap dense ss_zt.h5")
    yield Case(many, "train-calibration --allow-overlap dense ss_zt.h5 calibration.h5")
    yield Case(many, "apply-calibration calibration.h5 ss_zt.h5 calibrated.h5")
    if not Path("experiment").exists():
        Path("experiment/scores").mkdir(parents=True)
        Path("experiment/key").symlink_to("../dense")
        Path("experiment/scores/ss_zt.h5").symlink_to("../../ss_zt.h5")
    yield Case(many, "report --allow-overlap experiment report.html")
    spkv("kl-mc", "--samples", 500, "jfa.h5", "models.h5", "all_kl.h5")
    yield Case(many, "analyze-kl dense llr.h5 all_kl.h5")
    yield Case("a cohort of 240 models", "pack ss_zt.h5 system.h5")
    yield Case(many, "export ss_zt.h5 ss_zt.txt")
    yield Case("20 h of features", "export feats.h5 feats.ark")
    yield Case("20 h of features", "import --extractor mfcc feats.ark imported.h5")
    yield Case("100,000 files", "info tiny.h5")


def timed_cases(work: Path, scale: float, only: list[str]) -> Iterator[Case]:
    """The cases to time, each once its inputs are made, in their folder."""
    (folder := work / f"wide_{scale:g}").mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        for case in chain(audio_cases(work, scale), model_cases(scale), scoring_cases(scale)):
            words = case.command.split()
            if not only or words[0] in only:
                yield case
            elif not Path(words[-1]).exists() and words[0] != "export":
                spkv(*words)


if __name__ == "__main__":
    restart_on_one_thread()
    work, only = Path(sys.argv[1]).absolute(), sys.argv[2:]
    small = [
        f"{case.as_command().cpu:.1f} | {case.in_python():.2f}" for case in timed_cases(work, 0.01, only)
    ]
    print(f"{hardware()}\n")
    print("| Command | Large input | Small, s | In Python, s | Large, s | Floor, s | Over floor | Peak MiB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for small_cells, case in zip(small, timed_cases(work, 1, only), strict=True):
        cost, (kind, least) = case.as_command(), case.floor()
        versus = f"{least:.2f} {kind} | {cost.cpu / least:.1f}×" if least > 0.02 else "– | –"
        cells = f"{small_cells} | {cost.cpu:.1f} | {versus} | {cost.memory:.0f}"
        print(f"| `{case.command.split()[0]}` | {case.input} | {cells} |", flush=True)
