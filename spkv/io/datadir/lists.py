"""The lists of a data directory, each checked against the others."""

import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from spkv.errors import SpkvError, listing
from spkv.io.audio.sources import AudioSource, Utterance, parse_source
from spkv.io.lists.by_id import keyed_rows, mapping_rows, read_enrolment
from spkv.io.lists.headers import ITEM
from spkv.io.lists.ids import excerpt
from spkv.io.lists.numbers import parse_number
from spkv.io.lists.table import TableReader

log = logging.getLogger(__name__)

GENDERS = {"m": "m", "male": "m", "man": "m", "f": "f", "female": "f", "woman": "f"}
LONGEST_SECONDS = 1e7
INDEXES = ("feats.scp", "xvector.scp", "ivector.scp")
_LABEL_LIST = re.compile(r"(utt|spk)2(\w+)")
# Kaldi's own bookkeeping, which is no label.
_NOT_LABELS = {"spk2utt", "utt2dur", "utt2num_frames", "utt2num_samples"}
_WAV_SCP = {
    "id": ("(utt|utterance|rec|reco|recording)(_?id)?|key", ITEM),
    "path": ("(wav|audio|file)?_?path", ITEM),
}
_SEGMENTS = {
    "id": ("(utt|utterance|seg|segment)(_?id)?",),
    "recording": ("(rec|reco|recording)(_?id)?", ITEM),
    "start": ("(start|begin|from)(_?time)?",),
    "end": ("(end|stop|to)(_?time)?",),
}


@dataclass
class Problems:
    """Faults, gathered so that a user can mend them all at once, and lines that were of no use."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def gathered(self) -> Iterator[None]:
        try:
            yield
        except SpkvError as error:
            self.errors.append(str(error))

    def raise_or_log(self, folder: Path) -> None:
        if len(self.errors) == 1:
            raise SpkvError(self.errors[0])
        if self.errors:
            raise SpkvError(listing(f"{folder} has {len(self.errors)} problems", self.errors))
        for warning in self.warnings:
            log.warning("%s", warning)


def is_data_list(name: str) -> bool:
    """Whether a file of this name would be read as part of a data directory."""
    return name in ("wav.scp", "segments") or _LABEL_LIST.fullmatch(name) is not None


def main_list(folder: Path, needs_audio: bool) -> Path:
    """wav.scp or, in a directory that Kaldi has left without audio, the index of its features or vectors."""
    if not folder.exists():
        raise SpkvError(f"{folder}: No such directory.")
    name = next((name for name in ("wav.scp", *INDEXES) if os.path.lexists(folder / name)), None)
    if name is None:
        hint = "`spkv prepare-data` makes one from a folder of recordings."
        raise SpkvError(f"{folder} is not a data directory: it has no wav.scp. {hint}")
    if needs_audio and name != "wav.scp":
        hint = f"`spkv import --extractor NAME {folder} OUTPUT` reads its {name}."
        raise SpkvError(f"{folder} has no wav.scp, and so no audio. {hint}")
    return folder / name


def read_without_audio(index: Path, problems: Problems) -> tuple[list[Utterance], dict[str, str]]:
    """The utterances of feats.scp or its like, and the recording of each."""
    rows = keyed_rows(TableReader(index, _WAV_SCP, rest_of_line=True), list(_WAV_SCP), problems.errors)
    utterances = [Utterance(name, AudioSource(" ".join(cells))) for _, name, cells in rows]
    cuts = {}
    if os.path.lexists(segments := index.with_name("segments")):
        rows = keyed_rows(TableReader(segments, _SEGMENTS), list(_SEGMENTS), problems.errors)
        cuts = {name: cells[0] for _, name, cells in rows if cells}
    return utterances, {each.id: cuts.get(each.id, each.id) for each in utterances}


def read_wav_scp(folder: Path, problems: Problems) -> dict[str, AudioSource]:
    table = TableReader(folder / "wav.scp", _WAV_SCP, rest_of_line=True)
    sources, bases = {}, (os.getcwd(), os.path.abspath(folder))
    for line, name, cells in keyed_rows(table, list(_WAV_SCP), problems.errors):
        if len(cells) != 1 or not cells[0]:
            problems.errors.append(
                str(table.error(line, f"'{excerpt([name, *cells])}' must be an id and one path."))
            )
            continue
        source = parse_source(cells[0])
        if not source.is_command and not source.path.startswith("/"):
            try:
                source = source._replace(path=_locate(source.file, *bases) + source.path[len(source.file) :])
            except SpkvError as error:
                problems.errors.append(str(table.error(line, str(error))))
        sources[name] = source
    return sources


def _locate(path: str, working_folder: str, data_folder: str) -> str:
    """A relative path starts from the working directory, as in Kaldi, or else from the data directory."""
    usual, beside = (os.path.join(base, os.path.expanduser(path)) for base in (working_folder, data_folder))
    if not os.path.exists(beside):
        return usual
    if os.path.exists(usual) and not os.path.samefile(usual, beside):
        raise SpkvError(f"'{path}' could be {usual} or {beside}. Give its full path.")
    return beside


def read_segments(
    path: Path, sources: Mapping[str, AudioSource], problems: Problems
) -> tuple[list[Utterance], dict[str, str]]:
    """The utterances, and the recording of each."""
    table = TableReader(path, _SEGMENTS)
    utterances, recordings = [], {}
    for line, name, cells in keyed_rows(table, list(_SEGMENTS), problems.errors):
        with problems.gathered():
            if len(cells) != 3 and not (len(cells) == 4 and cells[3] in ("0", "1")):
                raise table.error(
                    line, f"'{excerpt([name, *cells])}' must be 'utterance recording start end'."
                )
            recordings[name] = recording = table.checked_id(line, cells[0])
            if recording not in sources:
                raise table.error(line, f"the recording '{recording}' is not in wav.scp.")
            start, end = parse_number(cells[1]), parse_number(cells[2])
            if not (0 <= start < LONGEST_SECONDS and (start < end < LONGEST_SECONDS or end == -1)):
                raise table.error(
                    line, f"'{excerpt(cells[1:3])}' must be a start and a later end, in seconds."
                )
            source = sources[recording]
            if len(cells) == 4:  # Kaldi counts channels from 0
                channel = str(int(cells[3]) + 1)
                if source.channel and channel != "1":
                    raise table.error(line, f"wav.scp has already chosen one channel of '{recording}'.")
                source = source._replace(channel=source.channel or channel)
            utterances.append(Utterance(name, source, start, None if end == -1 else end))
    if unused := sources.keys() - recordings.values():
        problems.warnings.append(f"{path} has no segment of {_some(unused, 'recording')} in wav.scp.")
    return utterances, recordings


def read_labels(
    folder: Path, ids: Collection[str], problems: Problems
) -> tuple[dict[str, dict[str, str]], list[Path]]:
    """Each label's value by utterance id, and the lists that they came from."""
    names = [name for name in os.listdir(folder) if _LABEL_LIST.fullmatch(name) and name not in _NOT_LABELS]
    if "utt2spk" not in names and (folder / "spk2utt").exists():
        names.append("spk2utt")
    # Speakers come first, because the spk2 lists reach the utterances through them.
    names.sort(key=lambda name: (name not in ("utt2spk", "spk2utt"), name))
    labels: dict[str, dict[str, str]] = {}
    for name in names:
        path, (owner, _, label) = folder / name, name.partition("2")
        label = "speaker" if label in ("spk", "utt") else label
        with problems.gathered():
            values = _speakers_of(path) if name == "spk2utt" else read_label_list(path, label, problems)
            if owner == "spk" and label != "speaker":
                if not {"utt2spk", "spk2utt"} & set(names):
                    raise SpkvError(f"{path} needs an utt2spk beside it.")
                if label == "gender" and (lacking := set(labels.get("speaker", {}).values()) - values.keys()):
                    problems.warnings.append(f"{path} has no gender for {_some(lacking, 'speaker')}.")
                values = {
                    each: values[who] for each, who in labels.get("speaker", {}).items() if who in values
                }
            elif unknown := values.keys() - ids:
                problems.warnings.append(f"{path} lists {_some(unknown, 'utterance')} with no audio.")
            known = labels.setdefault(label, {})
            if clashes := [each for each, value in values.items() if known.setdefault(each, value) != value]:
                raise SpkvError(
                    f"{path} gives {_some(clashes, 'utterance')} another {label} than a second list."
                )
            if label == "speaker" and (missing := set(ids) - values.keys()):
                raise SpkvError(f"{path} has no speaker for {_some(missing, 'utterance')}.")
    return labels, [folder / name for name in names]


def read_label_list(path: Path, label: str, problems: Problems) -> dict[str, str]:
    values = {}
    for line, name, value in mapping_rows(path, problems.errors):
        if label == "gender" and value.lower() not in GENDERS:
            problems.errors.append(f"{path}, line {line}: the gender '{value}' is neither m nor f.")
        values[name] = GENDERS.get(value.lower(), "") if label == "gender" else value
    return values


def _speakers_of(spk2utt: Path) -> dict[str, str]:
    speakers: dict[str, str] = {}
    for speaker, utterances in read_enrolment(spk2utt).items():
        for name in utterances:
            if speakers.setdefault(name, speaker) != speaker:
                raise SpkvError(f"{spk2utt}: '{name}' belongs to both '{speakers[name]}' and '{speaker}'.")
    return speakers


def _some(ids: Collection[str], noun: str) -> str:
    if len(ids) == 1:
        return f"the {noun} '{min(ids)}'"
    return f"{len(ids)} {noun}s ({', '.join(sorted(ids)[:5])}{', ...' * (len(ids) > 5)})"
