"""RECORDINGS on a command line: any mix of audio files, folders and data directories."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spkv.errors import SpkvError, listing
from spkv.io.audio.sources import AudioSource, Utterance, parse_recording
from spkv.io.datadir.corpus_folder import reason_to_ignore, walk
from spkv.io.datadir.reader import DataDir, data_dir_of, read_data_dir
from spkv.io.files.atomic import StrPath
from spkv.io.lists.spellings import as_id

log = logging.getLogger(__name__)


class _File(NamedTuple):
    """names: its possible ids, the shortest first."""

    source: AudioSource
    names: list[str]
    speaker: str = ""
    start: float = 0.0
    end: float | None = None


def read_recordings(paths: Sequence[StrPath]) -> DataDir:
    """A file's id is its stem, with as many of its folders as it takes to tell it from the others.

    In a folder, the subfolders name the speakers. A file may end in a time range, and so may its id.
    """
    directories = [read_data_dir(path) for path in paths if os.path.isfile(os.path.join(path, "wav.scp"))]
    others = [path for path in paths if not os.path.isfile(os.path.join(path, "wav.scp"))]
    spans = {(file.source, file.start, file.end): file for path in others for file in _files(os.fspath(path))}
    files = {file.source: file for file in spans.values()}.values()
    utterances = [utterance for data in directories for utterance in data.utterances]
    labels: dict[str, dict[str, str]] = {"recording": {}}
    for data in directories:
        for label, values in data.items.labels.items():
            labels.setdefault(label, {}).update(zip(data.items.ids.tolist(), values.tolist(), strict=True))
    uses = Counter([*(name for file in files for name in set(file.names)), *(each.id for each in utterances)])
    for file in spans.values():
        name = recording = next((name for name in file.names if uses[name] == 1), file.names[0])
        if file.start or file.end:
            name += time_range(file.start, file.end)
        utterances.append(Utterance(name, file.source, file.start, file.end))
        labels["recording"][name] = recording
        if file.speaker:
            labels.setdefault("speaker", {})[name] = file.speaker
    if repeated := [name for name, count in Counter(each.id for each in utterances).items() if count > 1]:
        raise SpkvError(listing("Several of the recordings have one id", repeated))
    lists = [path for data in directories for path in data.lists]
    return data_dir_of(utterances, labels, ", ".join(map(str, paths[:3])), lists)


def time_range(start: float, end: float | None) -> str:
    return f"@{start:.10g}-" + (f"{end:.10g}" if end else "")


def _files(path: str) -> Iterator[_File]:
    if not os.path.isdir(path):
        _, source, start, end = parse_recording(path)
        yield _file(source._replace(path=os.path.abspath(source.path)))._replace(start=start, end=end)
        return
    reasons = {parts: reason_to_ignore(parts) for parts in walk(Path(path))}
    if all(reasons.values()):
        raise SpkvError(f"{path} holds no recordings.")
    if ignored := [os.path.join(*parts) for parts, reason in reasons.items() if reason not in ("", "hidden")]:
        log.info(listing(f"{path}: passed over what is not named as audio", ignored, 3))
    for parts in (parts for parts, reason in reasons.items() if not reason):
        file = _file(AudioSource(os.path.abspath(os.path.join(path, *parts))))
        yield file._replace(speaker=as_id(parts[0])) if len(parts) > 1 else file


def _file(source: AudioSource) -> _File:
    path = Path(source.path)
    folders = path.parts[1:-1]
    names = [path.stem, *("-".join([*folders[-depth:], path.stem]) for depth in range(1, len(folders) + 1))]
    if source.channel:
        names = [names[0], *(f"{name}-{source.channel}" for name in names)]
    return _File(source, [as_id(name) for name in (*names, path.name, names[-1] + path.suffix)])
