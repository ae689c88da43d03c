"""Print each data directory's recordings and speakers by gender, beside the paper's figures.

Usage: counts.py DATA NAME=FEMALE,MALE...   where FEMALE and MALE are the published figures, as text.
"""

import sys
from pathlib import Path

from spkv.scripting import Table, read_data_dir, script


def rows_of(data: Path, name: str, published: str) -> list[list[str]]:
    items = read_data_dir(data / name).items
    rows = []
    for gender, figure in zip("fm", published.split(","), strict=True):
        speakers = items.label("speaker")[items.label_or_blank("gender") == gender].tolist()
        rows.append([name, gender, figure or "not given", str(len(speakers)), str(len(set(speakers)))])
    return rows


if __name__ == "__main__":
    data, *sets = sys.argv[1:]
    with script():
        rows = [row for each in sets for row in rows_of(Path(data), *each.split("="))]
    print(Table(["data", "gender", "in the paper", "recordings here", "speakers here"], rows, 3).text())
