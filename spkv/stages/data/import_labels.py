"""The lists that label imported utterances. They may name more utterances than are imported."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Text
from spkv.core.items import Items, join_items
from spkv.errors import SpkvError, UsageError, listing
from spkv.io.datadir.lists import Problems, read_label_list
from spkv.io.datadir.reader import read_data_dir
from spkv.io.lists.by_id import read_mapping
from spkv.options import option
from spkv.stages.engine.options import BuildOptions


@dataclass(frozen=True, kw_only=True)
class LabelOptions(BuildOptions):
    utt2spk: Path | None = option(None, "Each utterance's speaker, which `train-plda` needs.")
    spk2gender: Path | None = option(None, "Each speaker's gender, to which cohorts are then matched.")
    utt2num_frames: Path | None = option(None, "The 10 ms frames behind each vector, for calibration.")
    label: tuple[str, ...] = option(
        (),
        "Any other label of the utterances. May be repeated.",
        pattern=r"\w+=.+",
        metavar="NAME=FILE",
        affects_result=False,  # the list's contents count, not its path
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.spk2gender and not self.utt2spk:
            raise UsageError("--spk2gender needs --utt2spk.")


class LabelList(NamedTuple):
    path: Path
    values: dict[str, str]
    lacking: str = "has no line for"

    def of(self, ids: Text) -> Text:
        if missing := sorted(set(ids.tolist()) - self.values.keys()):
            raise SpkvError(listing(f"{self.path} {self.lacking}", missing, 10))
        return np.array([self.values[name] for name in ids.tolist()])


def read_lists(options: LabelOptions, indexes: Mapping[Path, Path]) -> dict[str, LabelList]:
    """indexes: the data directories among the inputs, with the list that is imported from each."""
    given = [("speaker", options.utt2spk), ("gender", options.spk2gender), ("frames", options.utt2num_frames)]
    given += [(name, Path(path)) for name, _, path in (each.partition("=") for each in options.label)]
    lists: dict[str, LabelList] = {}
    for name, path in given:
        if path and name in lists:
            raise UsageError(f"--label {name} is given by two lists.")
        if path:
            problems = Problems()
            lists[name] = LabelList(path, read_label_list(path, name, problems))
            problems.raise_or_log(path)
    if options.spk2gender:
        genders = lists["gender"].values
        known = {each: genders[who] for each, who in lists["speaker"].values.items() if who in genders}
        lists["gender"] = LabelList(options.spk2gender, known, "has no line for the speaker of")
    return _lists_of_folders(indexes) | lists


def _lists_of_folders(indexes: Mapping[Path, Path]) -> dict[str, LabelList]:
    labels: dict[str, dict[str, str]] = {}
    parts = [read_data_dir(folder, needs_audio=False).items for folder in indexes]
    if parts:
        items = join_items(parts)
        labels = {
            name: dict(zip(items.ids.tolist(), values.tolist(), strict=True))
            for name, values in items.labels.items()
        }
    counts = [folder / "utt2num_frames" for folder, index in indexes.items() if index.name != "feats.scp"]
    if counts and all(path.exists() for path in counts):
        labels["frames"] = {name: count for path in counts for name, count in read_mapping(path).items()}
    return {name: LabelList(next(iter(indexes)), values) for name, values in labels.items()}


def labelled(items: Items, lists: dict[str, LabelList]) -> Items:
    """An utterance is its own recording unless a list says otherwise, so it is left out of its cohorts."""
    labels = {"recording": items.ids} | {name: each.of(items.ids) for name, each in lists.items()}
    if (counts := labels.pop("frames", None)) is not None:
        if items.frames.any():
            raise UsageError("--utt2num-frames is for vectors: features have their own frames.")
        if not (whole := np.strings.isdecimal(counts) & (np.strings.str_len(counts) < 12)).all():
            raise SpkvError(f"{lists['frames'].path}: '{counts[~whole][0]}' is not a number of frames.")
        items = replace(items, frames=counts.astype(int))
    return replace(items, labels=labels)
