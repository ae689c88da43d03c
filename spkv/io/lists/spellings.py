"""One recording goes by several ids: VoxCeleb's lists give its path, and NIST's its segment and side."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from spkv.core.arrays import Text
from spkv.core.trials import Column, Trials
from spkv.io.lists.ids import composed

_FORMATS = """3ga 3gp aac aif aifc aiff amr au awb caf flac m4a mka mkv mov mp3 mp4 nist oga ogg opus rf64 sph
w64 wav wave webm wma wv"""
AUDIO_SUFFIXES = frozenset(f".{name}" for name in _FORMATS.split())
_WITH_SIDE = re.compile(r"(?:sre\d\d_)?(.+)[-_:]([abAB])")


def as_id(name: str) -> str:
    """A name without the characters that separate or quote the cells of a list."""
    return re.sub(r'[\s,;"#]', "_", composed(name))


def id_in_folders(folders: Sequence[str], stem: str) -> str:
    """The id of a file that lies in a speaker's folder, and perhaps in a session's."""
    prefix = "".join(f"{as_id(folder)}-" for folder in folders)
    return prefix + as_id(stem).removeprefix(prefix)


def respelled(ids: Text, like: Text) -> Text:
    """The distinct `ids` as `like` spells them, if the two have no id in common as they stand.

    An id that could stand for two of the others stays as it is.
    """
    own, others = ids.tolist(), like.tolist()
    if set(others).isdisjoint(own):
        for own_form, other_form in (
            (_of_path, _of_path),
            (_sided, _sided),
            (_sideless, str),
            (str, _sideless),
        ):
            mine, theirs = _by_form(own, own_form), _by_form(others, other_form)
            if renamed := {mine[form]: theirs[form] for form in mine.keys() & theirs.keys()}:
                return np.array([renamed.get(name, name) for name in own])
    return ids


def respelled_trials(trials: Trials, models: Text, tests: Text) -> Trials:
    sides = []
    for side, like in (trials.model, models), (trials.test, tests):
        ids = respelled(side.values, like)
        sides.append(side if ids is side.values else Column.of(ids).take(side.codes))
    return Trials(*sides)


def _by_form(ids: Sequence[str], form_of: Callable[[str], str]) -> dict[str, str]:
    forms = [form_of(name) for name in ids]
    counts = Counter(forms)
    return {form: name for form, name in zip(forms, ids, strict=True) if counts[form] == 1}


def _of_path(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    *folders, file = (stem if dot + suffix.lower() in AUDIO_SUFFIXES else name).split("/")
    return id_in_folders(folders, file)


def _sided(name: str) -> str:
    return f"{match[1]}_{match[2].lower()}" if (match := _WITH_SIDE.fullmatch(name)) else name


def _sideless(name: str) -> str:
    return match[1] if (match := _WITH_SIDE.fullmatch(name)) else name
