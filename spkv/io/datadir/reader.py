"""Kaldi data directories: wav.scp, and optionally segments, utt2spk, spk2gender and any utt2LABEL."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spkv.core.arrays import Float64, Ints
from spkv.core.items import Items
from spkv.io.audio.sources import AudioSource, Utterance
from spkv.io.datadir.lists import Problems, read_labels, read_segments, read_wav_scp
from spkv.io.files.atomic import StrPath

# Enough to balance chunks of work without opening any audio.
BYTES_PER_SECOND = {".opus": 2000, ".amr": 1500, ".ogg": 4000, ".mp3": 8000, ".m4a": 8000}
USUAL_BYTES_PER_SECOND = 16000
SECONDS_OF_A_COMMAND = 60.0


@dataclass(frozen=True, eq=False)
class DataDir:
    """Utterances and their labels, in one order in which those of an audio file are adjacent."""

    utterances: list[Utterance]
    items: Items
    lists: Sequence[Path] = field(default_factory=list)

    def take(self, rows: Ints) -> "DataDir":
        return DataDir([self.utterances[row] for row in rows.tolist()], self.items.take(rows), self.lists)

    def files(self) -> list[StrPath]:
        """The lists and the audio."""
        return [*self.lists, *(each.file for each in map(AudioSource, self._stamps) if not each.is_command)]

    def signature(self) -> list[Any]:
        """What is read for each utterance, with the size and modification time of its file."""
        return [(utterance, self._stamps[utterance.source.path]) for utterance in self.utterances]

    def by_file(self, rows: Ints) -> tuple[list[Ints], Float64]:
        """`rows` by audio file, and a rough estimate of the seconds of audio in each group."""
        groups: dict[str, list[int]] = {}
        for row in rows.tolist():
            groups.setdefault(self.utterances[row].source.path, []).append(row)
        seconds = [sum(self._seconds(self.utterances[row]) for row in group) for group in groups.values()]
        return [np.array(group) for group in groups.values()], np.array(seconds, np.float64)

    def _seconds(self, utterance: Utterance) -> float:
        if utterance.end is not None:
            return utterance.end - utterance.start
        if utterance.source.is_command:
            return SECONDS_OF_A_COMMAND
        path = utterance.source.path
        size = sum(size for size, _ in self._stamps[path])
        return size / BYTES_PER_SECOND.get(path[path.rfind(".") :].lower(), USUAL_BYTES_PER_SECOND)

    @cached_property
    def _stamps(self) -> dict[str, list[tuple[int, int]]]:
        paths = dict.fromkeys(utterance.source.path for utterance in self.utterances)
        return {path: _stamps_of(path) for path in paths}


def _stamps_of(path: str) -> list[tuple[int, int]]:
    """The size and time of a file, or of every file that a command names."""
    try:
        if AudioSource(path).is_command:
            files = [word for word in shlex.split(path[:-1]) if os.path.isfile(word)]
            return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, files)]
        status = os.stat(AudioSource(path).file)
    except (OSError, ValueError):  # reported when the audio is read
        return []
    return [(status.st_size, status.st_mtime_ns)]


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


def read_data_dir(path: StrPath, problems: Problems | None = None) -> DataDir:
    """With `problems`, faults are added to it and the rest is read; otherwise they are raised together."""
    folder, found = Path(path), problems or Problems()
    sources = read_wav_scp(folder, found)
    lists = [folder / "wav.scp"]
    if os.path.lexists(folder / "segments"):
        lists.append(folder / "segments")
        utterances, recordings = read_segments(folder / "segments", sources, found)
    else:
        utterances = [Utterance(name, source) for name, source in sources.items()]
        recordings = {name: name for name in sources}
    labels, label_lists = read_labels(folder, recordings, found)
    if problems is None:
        found.raise_or_log(folder)
    labels["recording"] = recordings | labels.get("recording", {})
    return data_dir_of(utterances, labels, str(path), lists + label_lists)
