"""Kaldi data directories: wav.scp, and optionally segments, utt2spk, spk2gender and any utt2LABEL."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spkv.core.arrays import Float64, Ints
from spkv.core.items import Items
from spkv.io.audio.sources import AudioSource, Utterance
from spkv.io.datadir.lists import (
    Problems,
    main_list,
    read_labels,
    read_segments,
    read_wav_scp,
    read_without_audio,
)
from spkv.io.files.atomic import StrPath
from spkv.io.files.stamps import Stamp, stamp_of

# Enough to balance chunks of work without opening any audio.
BYTES_PER_SECOND = {".opus": 2000, ".amr": 1500, ".ogg": 4000, ".mp3": 8000, ".m4a": 8000}
USUAL_BYTES_PER_SECOND = 16000
SECONDS_OF_A_COMMAND = 60.0


@dataclass(frozen=True, eq=False)
class DataDir:
    """Utterances and their labels, in one order in which those of an audio file are adjacent.

    wav_ids: each utterance's id in wav.scp. Without audio, a source is the place of its features.
    """

    utterances: list[Utterance]
    items: Items
    lists: Sequence[Path] = field(default_factory=list)
    wav_ids: Mapping[str, str] = field(default_factory=dict)
    has_audio: bool = True

    def take(self, rows: Ints) -> "DataDir":
        return replace(
            self, utterances=[self.utterances[row] for row in rows.tolist()], items=self.items.take(rows)
        )

    def files(self) -> list[StrPath]:
        """The lists and the audio."""
        return [*self.lists, *(each.file for each in map(AudioSource, self._stamps) if not each.is_command)]

    def signature(self) -> list[Any]:
        """What is read for each utterance, with the stamp of its file."""
        return [(utterance, self._stamps[utterance.source.path]) for utterance in self.utterances]

    def file_size(self, row: int) -> int:
        return sum(stamp.size for stamp in self._stamps[self.utterances[row].source.path])

    def by_file(self, rows: Ints) -> tuple[list[Ints], Float64]:
        """`rows` by audio file, and a rough estimate of the seconds of audio in each group."""
        groups: dict[str, list[int]] = {}
        for row in rows.tolist():
            groups.setdefault(self.utterances[row].source.path, []).append(row)
        seconds = [sum(map(self._seconds, group)) for group in groups.values()]
        return [np.array(group) for group in groups.values()], np.array(seconds, np.float64)

    def _seconds(self, row: int) -> float:
        utterance = self.utterances[row]
        if utterance.end is not None:
            return utterance.end - utterance.start
        if utterance.source.is_command:
            return SECONDS_OF_A_COMMAND
        path = utterance.source.path
        return self.file_size(row) / BYTES_PER_SECOND.get(
            path[path.rfind(".") :].lower(), USUAL_BYTES_PER_SECOND
        )

    @cached_property
    def _stamps(self) -> dict[str, list[Stamp]]:
        paths = dict.fromkeys(utterance.source.path for utterance in self.utterances)
        return {path: _stamps_of(path) for path in paths}


def _stamps_of(path: str) -> list[Stamp]:
    """The stamp of a file, or of every file that a command names."""
    try:
        if AudioSource(path).is_command:
            return [stamp_of(word) for word in shlex.split(path[:-1]) if os.path.isfile(word)]
        return [stamp_of(AudioSource(path).file)]
    except (OSError, ValueError):  # reported when the audio is read
        return []


def data_dir_of(
    utterances: Sequence[Utterance],
    labels: dict[str, dict[str, str]],
    source: str,
    lists: Sequence[Path] = (),
) -> DataDir:
    """Put utterances in the standard order. labels: for each label, its value by utterance id."""
    by_file: dict[str, list[Utterance]] = {}
    for utterance in sorted(utterances, key=lambda utterance: utterance.id):
        by_file.setdefault(utterance.source.path, []).append(utterance)
    ordered = [utterance for group in by_file.values() for utterance in group]
    ids = [utterance.id for utterance in ordered]
    columns = {
        name: np.array([values.get(each, "") for each in ids], str) for name, values in sorted(labels.items())
    }
    return DataDir(ordered, Items(np.array(ids, str), np.zeros(len(ids), np.int64), columns, source), lists)


def read_data_dir(path: StrPath, problems: Problems | None = None, needs_audio: bool = True) -> DataDir:
    """With `problems`, faults are added to it and the rest is read; otherwise they are raised together."""
    folder, found = Path(path), problems or Problems()
    lists = [main_list(folder, needs_audio)]
    if not (has_audio := lists[0].name == "wav.scp"):
        utterances, recordings = read_without_audio(lists[0], found)
    elif os.path.lexists(folder / "segments"):
        lists.append(folder / "segments")
        utterances, recordings = read_segments(folder / "segments", read_wav_scp(folder, found), found)
    else:
        utterances = [Utterance(name, source) for name, source in read_wav_scp(folder, found).items()]
        recordings = {each.id: each.id for each in utterances}
    labels, label_lists = read_labels(folder, recordings, found)
    if problems is None:
        found.raise_or_log(folder)
    labels["recording"] = recordings | labels.get("recording", {})
    data = data_dir_of(utterances, labels, str(path), lists + label_lists)
    return replace(data, wav_ids=recordings, has_audio=has_audio)
