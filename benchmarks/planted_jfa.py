"""JFA at the Symmetric Scoring paper's size, on synthetic statistics with a planted V, U and D.

It runs the real commands and reports their time and peak memory, how much of each planted subspace they
recover, and the EER on new speakers with and without eigenvoices. It needs 3 GB of disk.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spkv.core.arrays import Floats
from spkv.core.factors.jfa import Jfa
from spkv.core.gmm.mixture import Gmm
from spkv.core.items import Items
from spkv.io.archive import Archive
from spkv.io.archive.record import Record
from spkv.io.archive.writer import item_arrays, write_archive
from spkv.io.background import jfa_arrays, read_jfa, ubm_arrays
from spkv.io.files.bundled import BUNDLED
from spkv.io.files.text import write_lines

# Of each value of a whitened supervector.
VARIANCES = {"eigenvoices": 0.03, "eigenchannels": 0.03, "residual": 0.005}
FINGERPRINTS = {"front_end": "planted", "ubm": "planted"}
TRAINING_FRAMES = 10_000


class Size(NamedTuple):
    """test_frames: a condition for each, with that much speech on both sides. Longer ones make no errors."""

    components: int = 1024
    values: int = 39
    eigenvoices: int = 300
    eigenchannels: int = 100
    speakers: int = 738
    sessions: int = 9766
    test_speakers: int = 300
    test_frames: tuple[int, ...] = (100, 300)


def plant(size: Size, rng: np.random.Generator) -> Jfa:
    shape = (size.components, size.values)
    ubm = Gmm(rng.dirichlet(np.full(size.components, 5)), np.zeros(shape), np.ones(shape))

    def subspace(name: str) -> Floats:
        """The strongest direction has four times the variance of the weakest."""
        spectrum = np.geomspace(4, 1, getattr(size, name))
        scales = np.sqrt(VARIANCES[name] * spectrum / spectrum.sum()).astype(np.float32)
        return rng.standard_normal((ubm.means.size, len(scales)), np.float32) * scales

    residual = np.full(ubm.means.size, VARIANCES["residual"] ** 0.5, np.float32)
    return Jfa(ubm, subspace("eigenvoices"), subspace("eigenchannels"), residual)


def write_stats(path: Path, model: Jfa, frames: list[list[int]], rng: np.random.Generator) -> None:
    """Session `SPEAKER-NUMBER` has frames[SPEAKER][NUMBER] frames."""

    def normal(*shape: int) -> Floats:
        return rng.standard_normal(shape, np.float32)

    (size, voices), channels = model.eigenvoices.shape, model.eigenchannels.shape[1]
    pairs = [(speaker, number) for speaker, lengths in enumerate(frames) for number in range(len(lengths))]
    ids, speakers = np.array(
        [(f"{speaker}-{number}", f"{path.stem}{speaker}") for speaker, number in pairs]
    ).T
    with write_archive(path, Record("stats", fingerprints=FINGERPRINTS)) as writer:
        writer.put(item_arrays(Items(ids, np.concatenate(frames), {"speaker": speakers})))
        for lengths in frames:
            speaker = model.eigenvoices @ normal(voices) + model.residual * normal(size)
            offsets = speaker + normal(len(lengths), channels) @ model.eigenchannels.T
            counts = rng.multinomial(lengths, model.ubm.weights).astype(np.float32)
            each = np.repeat(counts, model.ubm.shape[1], axis=1)
            writer.append("counts", counts)
            writer.append("first", each * offsets + np.sqrt(each) * normal(*offsets.shape))


def write_experiment(folder: Path, size: Size) -> None:
    rng = np.random.default_rng(0)
    model = plant(size, rng)
    for name, kind, arrays in (("ubm", "ubm", ubm_arrays(model.ubm)), ("planted", "jfa", jfa_arrays(model))):
        with write_archive(folder / f"{name}.h5", Record(kind, fingerprints=FINGERPRINTS)) as writer:
            writer.put(arrays)
    sessions = 5 + rng.multinomial(
        size.sessions - 5 * size.speakers, rng.dirichlet(np.full(size.speakers, 3))
    )
    write_stats(folder / "train.h5", model, [[TRAINING_FRAMES] * count for count in sessions], rng)
    write_stats(
        folder / "eval.h5", model, [np.repeat(size.test_frames, 2).tolist()] * size.test_speakers, rng
    )
    speakers, conditions = range(size.test_speakers), list(enumerate(size.test_frames))
    write_lines(folder / "enroll", (f"{s}-{2 * n} {s}-{2 * n}" for s in speakers for n, _ in conditions))
    trials = (
        f"{model}-{2 * n} {test}-{2 * n + 1} {'target' if model == test else 'nontarget'} {frames}_frames"
        for n, frames in conditions
        for model in speakers
        for test in speakers
    )
    write_lines(folder / "key", ["model test label condition", *trials])


def overlap(found: Floats, planted: Floats) -> float:
    """The mean squared cosine of the principal angles: 1 for the same span, and rank / size by chance."""
    bases = [np.linalg.qr(each)[0] for each in (found, planted)]
    return float(np.square(bases[0].T @ bases[1]).sum() / planted.shape[1])


def experiment(folder: Path, size: Size, spkv: Callable[..., Any]) -> dict[str, Any]:
    """`spkv` runs a command. Its results for the two trainings are returned, with the overlaps and EERs."""
    write_experiment(folder, size)
    ubm, train, tests, key = (folder / name for name in ("ubm.h5", "train.h5", "eval.h5", "key"))
    settings = ("--config", BUNDLED / "conf/symmetric-scoring.toml", "--eigenchannels", size.eigenchannels)
    trainings = {
        name: spkv("train-jfa", *settings, "--eigenvoices", rank, ubm, train, folder / f"{name}.h5")
        for name, rank in (("full", size.eigenvoices), ("without_v", 0))
    }
    scores = []
    for name in ("planted", *trainings):
        jfa, models = folder / f"{name}.h5", folder / f"{name}_models.h5"
        spkv("map-adapt", "--enroll", folder / "enroll", jfa, tests, models)
        for method in ("ls", "ss"):
            scores.append(folder / f"{name}_{method}.h5")
            spkv(f"score-{method}", jfa, models, tests, key, scores[-1])
    found, planted = (read_jfa(Archive(folder / f"{name}.h5")) for name in ("full", "planted"))
    rows = json.loads(spkv("eval-det", "--json", key, *scores).stdout)
    return {
        "trainings": trainings,
        "overlaps": {
            name: overlap(getattr(found, name), getattr(planted, name))
            for name in ("eigenvoices", "eigenchannels")
        },
        "eers": {(row["condition"], row["system"]): row["eer"] for row in rows},
    }


if __name__ == "__main__":
    import measure

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2)
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory() as scratch:
        result = experiment(Path(scratch), Size(), lambda *words: measure.spkv(*words, threads=jobs))
    print(f"Synthetic statistics, {Size()}\n{measure.hardware()}, --jobs {jobs}")
    for name, cost in result["trainings"].items():
        print(f"train-jfa, {name}: {cost.cpu:.0f} CPU seconds, peak memory {cost.memory / 1024:.2f} GiB")
    for name, share in result["overlaps"].items():
        print(f"{name}: mean squared cosine with the planted subspace {share:.3f}")
    for (condition, system), eer in result["eers"].items():
        print(f"{condition}, {system}: EER {100 * eer:.2f}%")
