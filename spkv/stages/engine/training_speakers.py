"""Who a system has learnt from. The lineage keeps their names, so that scores can be checked on their own."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from spkv.io.archive import Archive

TRAINED, CALIBRATED = "trained_speakers", "calibrated_speakers"
# A packed system notes all its calibration's speakers; scores note those of them who are in their trials.
CALIBRATION_SET = "calibration_speakers"
_SPEED_PREFIX = re.compile(r"sp(?:[01]\.\d+|2)-")


def voices(labels: Iterable[str]) -> set[str]:
    """The people behind speaker labels. A model may have several, and a copy at another speed is no other."""
    names = {name for label in set(labels) for name in label.split()}
    return {name[match.end() :] if (match := _SPEED_PREFIX.match(name)) else name for name in names}


def voices_in(archive: Archive, where: Sequence[str] = ()) -> set[str]:
    return voices(archive.items.label_or_blank("speaker")[archive.items.where(where)].tolist())


def with_trained(entry: Mapping[str, Any], speakers: Iterable[str]) -> dict[str, Any]:
    """An entry of a lineage, noting that these of its speakers trained something."""
    names = sorted({*entry.get(TRAINED, ()), *speakers})
    return {**entry, TRAINED: names} if names else dict(entry)


def speakers_behind(scores: Archive, role: str) -> dict[str, str]:
    """Those who TRAINED the backgrounds, cohorts and negatives, or CALIBRATED, each with their file."""
    return {name: entry["file"] for entry in scores.record.lineage for name in entry.get(role, ())}
