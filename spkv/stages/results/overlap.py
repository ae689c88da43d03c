"""Refusing scores that would flatter a system, because it has learnt from the speakers in the trials."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spkv.core.arrays import Text
from spkv.core.trials import Column, Key
from spkv.errors import SpkvError, listing
from spkv.options import option
from spkv.stages.engine.training_speakers import TRAINED, speakers_behind, voices
from spkv.stages.results.score_files import SystemScores
from spkv.stages.results.trial_labels import SIDES, side_speakers

log = logging.getLogger(__name__)


def allow_overlap_option() -> Any:
    text = "Go on even if the trials' speakers trained a background, a cohort or an SVM's negatives."
    return option(False, text, affects_result=False)


def overlaps(
    key: Key, systems: Sequence[SystemScores], utt2spk: Path | None, allowed: bool
) -> dict[str, int]:
    """For each system that has learnt from speakers of the trials, their number."""
    counts = {}
    for system, shared in shared_speakers(key, systems, utt2spk, TRAINED).items():
        fault = (
            f"{system.path}: {len(shared)} of the trials' speakers also trained its background, cohorts "
            "or negatives, which flatters it"
        )
        if not allowed:
            names = listing(fault, [f"{name}, in {file}" for name, file in shared.items()])
            raise SpkvError(
                f"{names}\nKeep them out of the training data. --allow-overlap goes on all the same."
            )
        log.warning("%s", fault)
        counts[system.name] = len(shared)
    return counts


def shared_speakers(
    key: Key, systems: Sequence[SystemScores], utt2spk: Path | None, role: str
) -> dict[SystemScores, dict[str, str]]:
    """For each system that has any: the trials' speakers who had this role in it, each with their file."""
    behind = {system: speakers_behind(system.archive, role) for system in systems if system.archive}
    if not any(behind.values()):
        return {}
    # A key may call the speakers by other names than the archives do, so both count.
    labels = [_in_use(side) for side in side_speakers(key, systems, utt2spk)]
    tried = {side: _in_use(getattr(key.trials, side)) for side in SIDES}
    found = {}
    for system, files in behind.items():
        own = [
            np.append(items.label_or_blank("speaker"), "")[items.find(tried[side])]
            for side, items in system.sides.items()
        ]
        if shared := voices(np.concatenate([*labels, *own]).tolist()) & files.keys():
            found[system] = {name: files[name] for name in sorted(shared)}
    return found


def _in_use(column: Column) -> Text:
    return column.values[np.flatnonzero(np.bincount(column.codes))]
