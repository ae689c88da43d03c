"""Which of a packed system's backgrounds and cohorts serve a trial."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from spkv.core.arrays import Float64
from spkv.errors import SpkvError, did_you_mean
from spkv.io.datadir.lists import GENDERS
from spkv.stages.packed.branch_replay import BranchReplay

# The label by which each normalisation picks its cohort.
HANDSET_LABELS = {"hz": "test_handset", "ht": "handset"}


def checked_labels(labels: Mapping[str, str], branches: Sequence[BranchReplay]) -> dict[str, str]:
    names = sorted({"gender", *HANDSET_LABELS.values(), *(name for each in branches for name in each.served)})
    if name := min(labels.keys() - names, default=""):
        raise SpkvError(f"--label takes {', '.join(names)}, but not '{name}'.{did_you_mean(name, names)}")
    return {
        name: GENDERS.get(value.lower(), value) if name == "gender" else value
        for name, value in labels.items()
    }


def choose_branch(
    system: str,
    branches: Sequence[BranchReplay],
    labels: Mapping[str, str],
    frames_by: Callable[[BranchReplay], Float64],
) -> BranchReplay:
    """The branch that serves these labels; among several, the one whose trials had the nearest durations."""

    def choices(name: str) -> str:
        return " or ".join(
            f"{name}={value}" for value in sorted({v for b in branches for v in b.served.get(name, [])})
        )

    for name, value in labels.items():
        if not (fitting := [each for each in branches if value in each.served.get(name, [value])]):
            raise SpkvError(f"The system {system} was made for {choices(name)}, not for {name}={value}.")
        branches = fitting
    names = {name for each in branches for name in each.served}
    needed = {name for name in names if len({tuple(each.served.get(name, [])) for each in branches}) > 1}
    needed |= {HANDSET_LABELS[m] for each in branches for m in each.branch.methods if m in HANDSET_LABELS}
    if any(each.branch.scoring.stage == "score-svm" for each in branches):
        needed |= names & {"gender"}  # it picks the SVM's impostors
    if name := min(needed - labels.keys(), default=""):
        raise SpkvError(f"The system {system} depends on a label. Give --label {choices(name)}.")
    return min(branches, key=lambda each: np.abs(np.log(frames_by(each) / each.median_frames)).sum())
