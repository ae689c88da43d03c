"""How much an SVM's own negatives bias its Z-norm, and what held-out scores do about it.

Usage: svm_z_norm.py EXP, where EXP is a finished run of recipes/librispeech/papers.sh.
It prints EERs, then the mean and deviation of the non-target trials after Z-norm, which are ideally 0 and 1.
"""

import sys
import tempfile
from pathlib import Path

from spkv.core.evaluation.metrics import Detection
from spkv.io.archive import Archive
from spkv.io.files.text import write_lines
from spkv.io.lists.trials import read_key
from spkv.stages import map_adapt, normalize, pool_scores, score_svm, train_svm
from spkv.stages.results.score_files import read_systems

# Which impostors are the negatives and which the Z cohort, and train-svm's --folds.
SETUPS = {
    "own negatives, as they are": ("all", "all", 0),
    "own negatives, held out": ("all", "all", 5),
    "half as many, as they are": ("even", "even", 0),
    "half as many, held out": ("even", "even", 5),
    "half as many, other half as Z cohort": ("even", "odd", 0),
}


def score_gender(models: Path, trials: Path, folder: Path, negatives: str, z_cohort: str, folds: int) -> None:
    jfa, where = models / "jfa.h5", (f"gender={models.name}",)
    ids = Archive(models / "jfa_impostors.h5").items.ids
    for name, chosen in {"all": ids, "even": ids[::2], "odd": ids[1::2]}.items():
        write_lines(folder / name, (f"{each} {each}" for each in chosen))
        listed = map_adapt.Options(enroll=folder / name)
        map_adapt.run(jfa, models / "stats/cohort_tel.h5", folder / f"{name}.h5", listed)
    for side in ("models", "cohort"):
        sides = (models / f"jfa_{side}.h5", folder / f"{negatives}.h5", folder / f"{side}.h5")
        train_svm.run(jfa, *sides, train_svm.Options(folds=folds))
    cohorts = score_svm.Options(
        z_cohort=folder / f"{z_cohort}.h5", t_cohort=folder / "cohort.h5", where=where
    )
    score_svm.run(jfa, folder / "models.h5", models / "jfa_tests.h5", trials, folder / "raw.h5", cohorts)
    for method in ("z", "zt"):
        normalize.run(folder / "raw.h5", folder / f"{method}.h5", normalize.Options(method=method))


def compare(exp: Path, scratch: Path) -> None:
    key = read_key(trials := exp / "data/key_tel")
    for title, setup in SETUPS.items():
        for gender in "fm":
            score_gender(exp / "models" / gender, trials, scratch / gender, *setup)
        pooled = [scratch / f"{name}.h5" for name in ("raw", "z", "zt")]
        for path in pooled:
            pool_scores.run([scratch / gender / path.name for gender in "fm"], path)
        systems = read_systems(pooled, key.trials, trials, allow_missing=False)
        eers = [
            f"{each.name} {100 * Detection.of(each.scores, key.is_target).hull.eer():.2f}" for each in systems
        ]
        impostors = systems[1].scores[~key.is_target]
        print(f"{title}: EER {', '.join(eers)}; after Z {impostors.mean():.2f} ± {impostors.std():.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        compare(Path(sys.argv[1]), Path(temporary))
