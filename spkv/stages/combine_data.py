"""Join data directories. The audio stays where it is.

An utterance may be in several of them if it has the same audio and labels in each. Speakers with the same id
are taken to be one person. Kaldi's other lists, such as feats.scp, are joined if every directory has them.

Example:
  spkv combine-data data/sre04 data/sre05 data/background
"""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spkv.errors import SpkvError, listing
from spkv.io.audio.sources import Utterance
from spkv.io.datadir.carried import Carried, read_carried
from spkv.io.datadir.reader import DataDir, data_dir_of, read_data_dir
from spkv.io.datadir.writer import MAIN_LISTS, data_dir_lists, write_folder
from spkv.io.files.atomic import StrPath, refuse_input_as_output
from spkv.options import BaseOptions, option
from spkv.stages.data.summary import describe

INPUTS = ".spkv-combined"  # the directories that went into this one, by their paths from it
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(BaseOptions):
    force: bool = option(False, "Replace a directory that was not made from these.", affects_result=False)


def run(data_dirs: Sequence[StrPath], output: StrPath, options: Options = Options()) -> None:
    refuse_input_as_output(output, data_dirs)
    parts = {path: read_data_dir(path, needs_audio=False) for path in data_dirs}
    combined = _combined(parts, str(output))
    lists = data_dir_lists(combined, _carried(parts))
    inputs = [os.path.relpath(Path(path).resolve(), Path(output).resolve()) for path in parts]
    if not options.force and not _is_own_output(Path(output), inputs, lists):
        raise SpkvError(
            f"{output} was not combined from any of these directories, and stays. "
            "Name the output last, or use --force."
        )
    write_folder(output, lists | {INPUTS: inputs})
    log.info("wrote %s: %s", output, describe(combined))


def _combined(parts: Mapping[StrPath, DataDir], source: str) -> DataDir:
    for name, has in (
        ("utt2spk", {"speaker" in data.items.labels: path for path, data in parts.items()}),
        ("wav.scp", {data.has_audio: path for path, data in parts.items()}),
    ):
        if len(has) > 1:
            raise SpkvError(f"{has[True]} has {name}, but {has[False]} has none.")
    utterances: dict[str, Utterance] = {}
    origins: dict[str, StrPath] = {}
    labels: dict[str, dict[str, str]] = {}
    clashes = []
    for path, data in parts.items():
        columns = {name: values.tolist() for name, values in data.items.labels.items()}
        for row, utterance in enumerate(data.utterances):
            differences = ["audio"] * (utterances.setdefault(utterance.id, utterance) != utterance)
            for name, values in columns.items():
                if (
                    values[row]
                    and labels.setdefault(name, {}).setdefault(utterance.id, values[row]) != values[row]
                ):
                    differences.append(name)
            first = origins.setdefault(utterance.id, path)
            if differences:
                clashes.append(
                    f"'{utterance.id}' differs in {' and '.join(differences)} between {first} and {path}"
                )
    if clashes:
        raise SpkvError(listing("One id stands for two utterances", clashes))
    wav_ids = {each: name for part in parts.values() for each, name in part.wav_ids.items()}
    combined = data_dir_of(list(utterances.values()), labels, source)
    return replace(combined, wav_ids=wav_ids, has_audio=data.has_audio)


def _carried(parts: Mapping[StrPath, DataDir]) -> Carried:
    """A list that covered only some utterances would mislead whatever reads it."""
    carried = {path: read_carried(Path(path), data) for path, data in parts.items()}
    joined = {}
    for name in sorted({name for lists in carried.values() for name in lists}):
        if lacking := [path for path, lists in carried.items() if name not in lists]:
            log.warning("left out %s, since %s has none", name, lacking[0])
        else:
            joined[name] = {each: lines for lists in carried.values() for each, lines in lists[name].items()}
    return joined


def _is_own_output(output: Path, inputs: Sequence[str], lists: Mapping[str, list[str]]) -> bool:
    """With the output forgotten, the last input would be taken for it."""

    def lines(name: str) -> list[str]:
        return (output / name).read_text("utf-8", "replace").splitlines() if (output / name).is_file() else []

    is_new = not any(map(lines, MAIN_LISTS))
    is_the_same = all(lines(name) == lists.get(name, []) for name in ("wav.scp", "segments", "utt2spk"))
    return is_new or is_the_same or not set(lines(INPUTS)).isdisjoint(inputs)
