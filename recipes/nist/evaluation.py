"""Gather imported conditions into one evaluation: only the trials that have an answer, and their audio.

OUTPUT gets `enroll`, `key`, `key_english` and `NAME.key`, and the data directories `train`, `NAME` and `all`.
"""

import argparse
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from spkv.core.arrays import Ints
from spkv.core.trials import Key
from spkv.errors import SpkvError
from spkv.io.datadir.reader import DataDir, data_dir_of, read_data_dir
from spkv.io.datadir.writer import data_dir_lists, write_folder
from spkv.io.lists.by_id import read_enrolment
from spkv.io.lists.trials import read_key

COLUMNS = ("gender", "model_speaker", "test_speaker")
HEADER = " ".join(["model test label condition", *COLUMNS])


def rows_in_cells(key: Key, cells: Sequence[str], path: Path) -> Ints:
    """The trials whose model has one of these genders and handsets, such as f_electret."""
    if not cells:
        return np.arange(len(key.trials))
    if "model_handset" not in key.columns:
        raise SpkvError(f"{path}: the models have no handsets. Give them a column `handset` in a table.")
    gender, handset = (
        key.columns[name].values[key.columns[name].codes] for name in ("gender", "model_handset")
    )
    cell = np.char.add(np.char.add(gender, "_"), handset)
    if empty := sorted(set(cells) - set(cell.tolist())):
        raise SpkvError(f"{path}: no model is {' or '.join(empty)}. Name the others with --cells.")
    return np.flatnonzero(np.isin(cell, cells))


def key_lines(key: Key, rows: Ints, condition: str) -> list[str]:
    return [
        f"{key.trials.name(row)} {'target' if key.is_target[row] else 'nontarget'} {condition} "
        + " ".join(key.columns[name][row] for name in COLUMNS)
        for row in rows.tolist()
    ]


def joined(parts: Iterable[DataDir], wanted: Collection[str]) -> dict[str, list[str]]:
    utterances, labels = {}, dict[str, dict[str, str]]()
    for part in parts:
        utterances |= {each.id: each for each in part.utterances if each.id in wanted}
        for name, values in part.items.labels.items():
            labels.setdefault(name, {}).update(zip(part.items.ids.tolist(), values.tolist(), strict=True))
    return data_dir_lists(data_dir_of(list(utterances.values()), labels, "the evaluation"))


def gather(conditions: dict[str, Path], cells: Sequence[str], output: Path) -> None:
    files: dict[str, list[str]] = {"key": [HEADER]}
    enrolment: dict[str, list[str]] = {}
    tests: dict[str, set[str]] = {}
    for name, folder in conditions.items():
        if not (folder / "key").exists():
            raise SpkvError(
                f"{folder} has no key: the lists give neither answers nor the speakers of both sides."
            )
        key = read_key(folder / "key")
        rows = rows_in_cells(key, cells, folder / "key")
        files[f"{name}.key"] = [HEADER, *key_lines(key, rows, name)]
        files["key"] += files[f"{name}.key"][1:]
        if (folder / "key_english").exists():
            english = read_key(folder / "key_english")
            lines = key_lines(english, np.arange(len(english.trials)), name)
            files.setdefault("key_english", [HEADER]).extend(lines)
        listed = read_enrolment(folder / "enroll")
        enrolment |= {model: listed[model] for model in {key.trials.model[row] for row in rows.tolist()}}
        tests[name] = {key.trials.test[row] for row in rows.tolist()}
    files["enroll"] = [" ".join([model, *enrolment[model]]) for model in sorted(enrolment)]
    train = {name for names in enrolment.values() for name in names}
    parts = [read_data_dir(folder / part) for folder in conditions.values() for part in ("train", "test")]
    for name, wanted in {"train": train, **tests, "all": train.union(*tests.values())}.items():
        files |= {f"{name}/{file}": lines for file, lines in joined(parts, wanted).items()}
    write_folder(output, files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", default="", help="such as 'f_electret m_electret'")
    parser.add_argument("output", type=Path)
    parser.add_argument("conditions", nargs="+", metavar="NAME=FOLDER")
    arguments = parser.parse_args()
    pairs = (each.split("=", 1) for each in arguments.conditions)
    try:
        gather({name: Path(folder) for name, folder in pairs}, arguments.cells.split(), arguments.output)
    except SpkvError as error:
        sys.exit(f"Error: {error}")
