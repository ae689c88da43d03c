"""Writing data directories, and folders of them, whole or not at all."""

import filecmp
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from spkv.errors import SpkvError
from spkv.io.audio.sources import AudioSource
from spkv.io.datadir.carried import Carried, carried_lists
from spkv.io.datadir.lists import INDEXES, is_data_list
from spkv.io.datadir.reader import DataDir
from spkv.io.files.atomic import StrPath, refuse_input_as_output
from spkv.io.files.stamps import code_digest
from spkv.io.files.text import write_lines

# Names the files that spkv wrote into a folder: the only ones that it will ever replace or remove.
MANIFEST = ".spkv-files"
BUILD_KEY = ".spkv-key"
MAIN_LISTS = {"wav.scp", *INDEXES}


def write_data_dir(
    path: StrPath, data: DataDir, inputs: Iterable[StrPath] = (), carried: Carried | None = None
) -> None:
    """inputs: the folders that the data came from, which `path` must not be."""
    write_folder(path, data_dir_lists(data, carried), inputs)


def data_dir_lists(data: DataDir, carried: Carried | None = None) -> dict[str, list[str]]:
    """The lines of each list, sorted as Kaldi wants them."""
    ids = data.items.ids.tolist()
    labels = {
        name: {each: value for each, value in zip(ids, values.tolist(), strict=True) if value}
        for name, values in data.items.labels.items()
    }
    recordings = labels.pop("recording", {})
    if data.has_audio:
        lists, written_recordings = _audio_lists(data, recordings)
    else:
        lists, written_recordings = {}, {each: data.wav_ids.get(each, each) for each in ids}
    if any(written_recordings[each] != recording for each, recording in recordings.items()):
        labels["recording"] = recordings
    if speakers := labels.pop("speaker", {}):
        speakers = {each: speakers.get(each, each) for each in ids}  # Kaldi's way to say "unknown"
        utterances_of: dict[str, list[str]] = {}
        for each in sorted(ids):
            utterances_of.setdefault(speakers[each], []).append(each)
        lists["utt2spk"] = speakers
        lists["spk2utt"] = {speaker: " ".join(names) for speaker, names in utterances_of.items()}
        genders = labels.get("gender", {})
        of_speaker = {speakers[each]: gender for each, gender in genders.items()}
        if all(genders.get(each) == of_speaker.get(speakers[each]) for each in ids):
            lists["spk2gender"], labels["gender"] = of_speaker, {}
    lists |= {f"utt2{name}": values for name, values in labels.items()}
    lines = {name: [f"{key} {rows[key]}" for key in sorted(rows)] for name, rows in lists.items() if rows}
    return lines | carried_lists(carried or {}, data, written_recordings)


def _audio_lists(
    data: DataDir, recordings: Mapping[str, str]
) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """wav.scp and segments, and the wav.scp id of each utterance."""
    if all(each.start == 0 and each.end is None for each in data.utterances):
        entries = {each.id: each.source.entry() for each in data.utterances}
        return {"wav.scp": entries}, {name: name for name in entries}
    names: dict[AudioSource, str] = {}
    entries, segments = {}, {}
    for each in data.utterances:
        if each.source not in names:
            name = recordings.get(each.id, each.id)
            while name in entries:
                name = each.id if each.id not in entries else name + "_"
            names[each.source], entries[name] = name, each.source.entry()
        segments[each.id] = f"{names[each.source]} {each.start} {-1 if each.end is None else each.end}"
    return {"wav.scp": entries, "segments": segments}, {
        each.id: names[each.source] for each in data.utterances
    }


def is_folder_up_to_date(path: StrPath, key: str) -> bool:
    """Whether this code wrote a folder with this build key, and none of its files has changed since."""
    try:
        return Path(path, BUILD_KEY).read_text("utf-8").strip() == _sealed(Path(path), key)
    except OSError:
        return False


def _sealed(folder: Path, key: str) -> str:
    names = (folder / MANIFEST).read_text("utf-8").splitlines()
    return hashlib.sha256(
        b"\0".join([key.encode(), code_digest().encode(), *((folder / name).read_bytes() for name in names)])
    ).hexdigest()


def write_folder(
    path: StrPath, files: Mapping[str, Iterable[str]], inputs: Iterable[StrPath] = (), key: str | None = None
) -> None:
    """Write text files by their relative paths, in place of those of an earlier run.

    Other files in the folder stay, unless one would be overwritten or be read as part of the new data.
    """
    refuse_input_as_output(path, inputs)
    folder = Path(path).resolve()
    if folder.exists() and not folder.is_dir():
        raise SpkvError(f"{path} is a file. Choose another output folder.")
    manifest = folder / MANIFEST
    earlier = set(manifest.read_text("utf-8").splitlines()) if manifest.exists() else set()
    was_data, is_data = (not MAIN_LISTS.isdisjoint(names) for names in (earlier, files))
    if was_data != is_data and any(os.path.lexists(folder / name) for name in earlier):
        holds = "is a data directory" if was_data else f"holds other lists, such as {min(earlier)}"
        raise SpkvError(f"{path} {holds}. Choose another output folder.")
    lists = [each.name for each in folder.glob("*") if is_data_list(each.name)] if is_data else []
    for name in [*files, *lists]:
        if name not in earlier and os.path.lexists(folder / name):
            raise SpkvError(
                f"{Path(path) / name} was not written by spkv, and stays. Choose another output folder."
            )
    with _staging(folder) as staged:
        for name, lines in files.items():
            write_lines(staged / name, lines)
        write_lines(manifest, sorted(earlier | files.keys()))
        for name in earlier - files.keys():
            if (folder / name).resolve().is_relative_to(folder):
                (folder / name).unlink(missing_ok=True)
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            # An unchanged file keeps its time, so that whatever was made from it stays current.
            if not (folder / name).is_file() or not filecmp.cmp(staged / name, folder / name, shallow=False):
                os.replace(staged / name, folder / name)
        write_lines(manifest, sorted(files))
    if key:
        write_lines(folder / BUILD_KEY, [_sealed(folder, key)])


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    parent = folder if folder.exists() else folder.parent
    parent.mkdir(parents=True, exist_ok=True)
    staged = Path(tempfile.mkdtemp(prefix=".spkv-", dir=parent))
    try:
        yield staged
    finally:
        shutil.rmtree(staged, ignore_errors=True)
