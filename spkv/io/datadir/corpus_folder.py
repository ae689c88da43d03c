"""A folder of recordings, laid out as speaker/[session/]file."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spkv.errors import SpkvError
from spkv.io.audio.sources import RAW_SUFFIXES
from spkv.io.lists.spellings import AUDIO_SUFFIXES, as_id, id_in_folders

Parts = tuple[str, ...]


class Recording(NamedTuple):
    """session is "" for a file that lies directly in its speaker's folder."""

    id: str
    path: str
    speaker: str
    session: str


def walk(folder: Path) -> Iterator[Parts]:
    """Every file below a folder, in sorted order. Links are followed, but never in a circle."""

    def below(parts: Parts, ancestors: frozenset[str]) -> Iterator[Parts]:
        here = folder.joinpath(*parts)
        if (real := os.path.realpath(here)) not in ancestors:
            for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
                if entry.is_dir():
                    yield from below((*parts, entry.name), ancestors | {real})
                else:
                    yield (*parts, entry.name)

    return below((), frozenset())


def find_recordings(folder: Path, speaker_depth: int | None) -> tuple[list[Recording], dict[str, str]]:
    """The recordings, and why each other file is ignored."""
    root = Path(os.path.abspath(folder))
    reasons = {parts: reason_to_ignore(parts) for parts in walk(folder)}
    audio = [parts for parts, reason in reasons.items() if not reason]
    depth = speaker_depth or _speaker_depth(folder, audio)
    recordings: dict[str, Recording] = {}
    folder_of: dict[str, str] = {}
    for parts in audio:
        if len(parts) <= depth:
            reasons[parts] = "in no speaker's folder"
            continue
        *folders, file = parts[depth - 1 :]
        speaker = as_id(folders[0])
        if folder_of.setdefault(speaker, folders[0]) != folders[0]:
            raise SpkvError(
                f"{folder}: '{folder_of[speaker]}' and '{folders[0]}' give one speaker id. Rename one."
            )
        name = wanted = id_in_folders(folders, os.path.splitext(file)[0])
        copy = 1
        while name in recordings:
            name = f"{wanted}-{(copy := copy + 1)}"
        session = f"{speaker}/{as_id(folders[1])}" if len(folders) > 1 else ""
        recordings[name] = Recording(name, str(root.joinpath(*parts)), speaker, session)
    if not recordings:
        raise SpkvError(f"{folder} holds no recordings laid out as speaker/file or speaker/session/file.")
    ignored = {str(root.joinpath(*parts)): reason for parts, reason in reasons.items() if reason}
    return list(recordings.values()), ignored


def reason_to_ignore(parts: Parts) -> str:
    if any(part.startswith(".") or part == "__MACOSX" for part in parts):
        return "hidden"
    if os.path.splitext(parts[-1])[1].lower() not in (*AUDIO_SUFFIXES, *RAW_SUFFIXES):
        return "not named as audio"
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in "".join(parts)):
        return "a control character or bytes that are not UTF-8 in its name"
    return ""


def _speaker_depth(folder: Path, audio: Sequence[Parts]) -> int:
    """Speakers are the first folders, unless the files lie too deep for that and the layout shows better."""
    nested = [parts for parts in audio if len(parts) > 1]
    deepest = max(map(len, nested), default=0)
    wrappers = 0
    while deepest - wrappers > 3 and len({parts[wrappers] for parts in nested}) == 1:
        wrappers += 1
    if deepest - wrappers <= 3:
        return wrappers + 1
    for depth in range(wrappers + 1, deepest):
        if all(
            len(parts) > depth and re.split("[-_ ]", parts[-1])[0] == parts[depth - 1] for parts in nested
        ):
            return depth  # the files are named after their speakers, as in LibriSpeech
    example = os.path.join(*max(nested, key=len))
    raise SpkvError(
        f"{folder}: which folder of '{example}' is the speaker? Give its position as --speaker-depth."
    )
