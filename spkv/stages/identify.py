"""Rank a gallery's people for each recording, and name one of them, or nobody.

RECORDINGS is any mix of audio files, folders and data directories. A person is named if their probability
reaches --confidence. It allows for the size of the gallery, and for the chance that the speaker is not in it.
Where `verify` would withhold its answer, so does this. A recording of several voices gets a row for each.
A bad recording gets a row with its error, and the exit status is then 1.

Example:
  spkv identify gallery.h5 calls
  spkv identify --csv gallery.h5 calls > calls.csv
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from spkv.errors import SpkvError, remedy
from spkv.io.datadir.reader import DataDir
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.parallel.runner import local_runner
from spkv.report.tables import Table
from spkv.stages.data.listening import (
    LABEL_REMEDY,
    RowOptions,
    chunks_of,
    failures,
    listeners,
    named_recordings,
)
from spkv.system.audio import spans
from spkv.system.gallery import Gallery
from spkv.system.identification import CANDIDATES, CONFIDENCE, P_KNOWN, Identification, Identifier
from spkv.system.member import LabelError

HEADER = ("recording", "times", "result", "speaker", "nearest", "notes", "score", "LLR", "probability")
NOTES = HEADER.index("notes")


@dataclass(frozen=True, kw_only=True)
class Options(RowOptions):
    p_known: float = option(P_KNOWN, "The prior chance that a recording holds one of them.", above=0, below=1)
    confidence: float = option(CONFIDENCE, "Name a person from this probability on.", low=0.5, below=1)
    candidates: int = option(CANDIDATES, "People to rank for each recording in JSON.", low=1)


def run(
    gallery: StrPath, recordings: Sequence[StrPath], options: Options = Options()
) -> list[Identification]:
    data, known = named_recordings(recordings), Gallery.load(gallery)
    identifier = Identifier(
        known.system, known.people, options.p_known, options.confidence, options.candidates
    )
    with local_runner(options.jobs) as runner, remedy(LabelError, LABEL_REMEDY):
        parts = runner.map(partial(_identified, identifier, options), chunks_of(data), "identifying")
        return [each for part in parts for each in part]


def _identified(identifier: Identifier, options: Options, data: DataDir) -> list[Identification]:
    heard = [
        each.voices([audio]) for each, audio in listeners(identifier.system, data, options, as_tests=True)
    ]
    found = iter(identifier([each for each in heard if not isinstance(each, SpkvError)]))
    return [
        Identification(utterance.id, notes=[str(each)], error=str(each))
        if isinstance(each, SpkvError)
        else next(found)
        for utterance, each in zip(data.utterances, heard, strict=True)
    ]


def render(results: list[Identification], options: Options) -> str:
    if options.json:
        return json.dumps([*map(asdict, results)], indent=2)
    rows = [row for each in results for row in _rows(each)]
    if options.csv:
        return Table(HEADER, rows, NOTES + 1).csv()
    numbers: dict[str, int] = {}
    for row in (row for row in rows if row[NOTES]):
        row[NOTES] = f"[{numbers.setdefault(row[NOTES], len(numbers) + 1)}]"
    shown = [at for at in range(len(HEADER)) if any(row[at] for row in rows)]
    header, *rows = ([row[at] for at in shown] for row in [HEADER, *rows])
    notes = [f"[{number}] {note}" for note, number in numbers.items()]
    return Table(header, rows, sum(at <= NOTES for at in shown), notes).text()


def _rows(result: Identification) -> Iterator[list[str]]:
    for each in result.voices or [result]:
        outcome = (
            "error" if each.error else "withheld" if each.withheld else "named" if each.speaker else "nobody"
        )
        nearest, numbers = "", ["", "", ""]
        if each.candidates:
            best = each.candidates[0]
            values = zip((best.score, best.llr, best.probability), (".2f", ".2f", ".4f"), strict=True)
            nearest, numbers = (
                best.speaker,
                ["" if value is None else f"{value:{form}}" for value, form in values],
            )
        times = spans(each.turns) if each.turns else ""
        yield [each.recording, times, outcome, each.speaker or "", nearest, " ".join(each.notes), *numbers]


def failure(results: list[Identification]) -> str:
    return failures((each.error for each in results), "identified")
