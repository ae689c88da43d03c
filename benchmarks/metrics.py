"""The metrics beside llreval and scikit-learn, the bootstrap, and whole commands on ten million trials.

Usage: python benchmarks/metrics.py
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from measure import hardware, spkv
from sklearn.metrics import det_curve
from threadpoolctl import threadpool_limits

from spkv.core.evaluation.bootstrap import SpeakerPairs, bootstrap
from spkv.core.evaluation.costs import PRESETS
from spkv.core.evaluation.metrics import Detection
from spkv.core.items import Items
from spkv.core.scoring.score_set import ScoreSet
from spkv.io.archive.record import Record
from spkv.io.archive.writer import write_archive
from spkv.io.files.text import write_lines
from spkv.io.scores import score_arrays

TRIALS = 10_000_000
COSTS = PRESETS["sre06"]
random = np.random.default_rng(0)


def timed(function: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def compare(target_share: float) -> None:
    is_target = random.random(TRIALS) < target_share
    scores = random.normal(size=TRIALS) * 3 + 9 * (is_target - 0.5)
    ours, result = timed(lambda: Detection.of(scores, is_target).measure(COSTS))
    llreval, expected = timed(scoreslabels_2_eer_cllr_mincllr, scores, is_target.astype(int))
    sklearn, _ = timed(det_curve, is_target, scores)
    np.testing.assert_allclose([result[name] for name in ("eer", "cllr", "min_cllr")], expected, atol=1e-6)
    print(
        f"metrics, {target_share:.0%} targets: spkv {ours:.2f} s, llreval {llreval:.2f} s, "
        f"det_curve {sklearn:.2f} s: {min(llreval, sklearn) / ours:.1f}x the faster"
    )


def resample(speakers: int, target_share: float) -> None:
    model, test = random.integers(speakers, size=(2, 100_000))
    test = np.where(random.random(len(test)) < target_share, model, test)
    scores = random.normal(size=len(test)) + 3 * (model == test)
    seconds, _ = timed(bootstrap, scores, SpeakerPairs.of(model, test, model == test), COSTS, 1000, 0)
    trials = f"100,000 trials of {speakers} speakers, {np.mean(model == test):.0%} targets"
    print(f"1,000 draws on {trials}: {seconds:.1f} s")


def commands(folder: Path) -> None:
    models, tests = (
        Items(np.char.add(side, np.arange(count).astype(str)), random.integers(500, 3000, count))
        for side, count in (("model", 1000), ("test", TRIALS // 1000))
    )
    test_rows, model_rows = np.indices((len(tests), len(models)), np.int32).reshape(2, -1)
    is_target = model_rows % 100 == test_rows % 100
    scores = random.normal(size=TRIALS) + 3 * is_target
    with write_archive(folder / "scores.h5", Record("scores")) as writer:
        writer.put(score_arrays(ScoreSet(models, tests, model_rows, test_rows, scores)))
    lines = (
        f"model{m} test{t} {'target' if m % 100 == t % 100 else 'nontarget'}"
        for m in range(len(models))
        for t in range(len(tests))
    )
    write_lines(folder / "key", lines)
    inputs = (folder / "key", folder / "scores.h5")
    for command in (("eval-det", *inputs), ("train-calibration", "--durations", *inputs, folder / "cal.h5")):
        cost = spkv(*command)
        print(f"spkv {command[0]}, with a text key: {cost.cpu:.1f} s, {cost.memory:.0f} MiB")


if __name__ == "__main__":
    print(f"{hardware()}. CPU time on one thread; {TRIALS:,} trials unless stated.")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        compare(0.01)
        compare(0.5)
        resample(40, 0.0)
        resample(1000, 0.5)
        commands(Path(scratch))
