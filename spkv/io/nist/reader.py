"""The one reader of every release."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from spkv.errors import SpkvError, listing
from spkv.io.nist.discs import Discs
from spkv.io.nist.facts import Facts
from spkv.io.nist.layouts import FILE_STEM, RELEASES, Layout
from spkv.io.nist.records import Record, layout_records, table_records

log = logging.getLogger(__name__)


def read_release(name: str, discs: Discs, tables: Sequence[Path], conditions: Sequence[str]) -> Facts:
    """conditions: the only indexes to read, if any are given. A table's trials replace their index."""
    release, facts = RELEASES[name], Facts()
    found = [(layout, discs.lists(layout)) for layout in release.layouts]
    missing = [f"a list named {layout.pattern}" for layout, paths in found if layout.required and not paths]
    missing += [f"a --table with {release.needs_table}"] * bool(release.needs_table)
    if missing and not tables:
        title = (
            f"{name} needs more than was found. Add --corpus for its folder, or give the facts as a --table"
        )
        raise SpkvError(listing(title, missing))
    for path in tables:
        _add(facts, path, ((line, {"condition": release.core} | row) for line, row in table_records(path)))
    tabled = set(facts.trials)
    for layout, paths in found:
        for path in paths:
            condition = _condition_of(layout, path)
            if not condition or (condition not in tabled and condition in (conditions or [condition])):
                if layout.revised and layout.required:
                    log.info("reading %s", path)
                _add(facts, path, layout_records(path, layout))
    if absent := [each for each in conditions if each not in facts.trials]:
        raise SpkvError(f"{name}: no index or table has the trials of {', '.join(absent)}.")
    if conditions:
        facts.trials = {each: facts.trials[each] for each in conditions}
    facts.settle()
    return facts


def _condition_of(layout: Layout, path: Path) -> str:
    return layout.fixed.get("condition", "").replace(FILE_STEM, path.name.lower().split(".")[0])


def _add(facts: Facts, path: Path, records: Iterable[tuple[int, Record]]) -> None:
    for line, record in records:
        try:
            facts.add(record)
        except SpkvError as error:
            raise SpkvError(f"{path}, line {line}: {error}") from error
