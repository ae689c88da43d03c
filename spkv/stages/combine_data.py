"""Join data directories. The audio stays where it is.

An utterance may be in several of them if it has the same audio and labels in each. Speakers with the same id
are taken to be one person.

Example:
  spkv combine-data data/sre04 data/sre05 data/background
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from spkv.errors import SpkvError, listing
from spkv.io.audio.sources import Utterance
from spkv.io.datadir.reader import data_dir_of, read_data_dir
from spkv.io.datadir.writer import write_data_dir
from spkv.io.files.atomic import StrPath
from spkv.options import BaseOptions
from spkv.stages.data.summary import describe

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(BaseOptions):
    pass


def run(data_dirs: Sequence[StrPath], output: StrPath, options: Options = Options()) -> None:
    utterances: dict[str, Utterance] = {}
    origins: dict[str, StrPath] = {}
    labels: dict[str, dict[str, str]] = {}
    clashes, has_speakers = [], {}
    for path in data_dirs:
        data = read_data_dir(path)
        has_speakers["speaker" in data.items.labels] = path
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
    if len(has_speakers) > 1:
        raise SpkvError(f"{has_speakers[True]} has an utt2spk but {has_speakers[False]} has none.")
    if clashes:
        raise SpkvError(listing("One id stands for two utterances", clashes))
    combined = data_dir_of(list(utterances.values()), labels, str(output))
    write_data_dir(output, combined, data_dirs)
    log.info("wrote %s: %s", output, describe(combined))
