"""Simulated conversations: LibriSpeech readers of one gender take turns, all through one channel."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spkv.core.arrays import Float32
from spkv.core.simulation.channels import CHANNELS, Materials
from spkv.core.simulation.filters import RATE, at_level
from spkv.io.audio.reader import read_utterances
from spkv.io.audio.transcode import transcode
from spkv.io.datadir.reader import read_data_dir

TURN_SECONDS, PAUSE_SECONDS = (1, 8), (0, 0.3)
LINES = ("clean", "telephone", "room")


class Reader(NamedTuple):
    """samples: one chapter, at a level that all readers share."""

    name: str
    gender: str
    samples: Float32


class Conversation(NamedTuple):
    samples: Float32
    turns: list[tuple[float, float, str]]


def readers(data_dir: Path) -> list[Reader]:
    """Each speaker of a LibriSpeech recipe's data directory, in the chapter with the most 30 s segments."""
    data, found = read_data_dir(data_dir), []
    items, is_segment = data.items, np.char.find(data.items.ids, "-s") > 0
    for name in np.unique(items.label("speaker")[is_segment]).tolist():
        own = is_segment & (items.label("speaker") == name)
        chapters, counts = np.unique(items.label("recording")[own], return_counts=True)
        rows = np.flatnonzero(own & (items.label("recording") == chapters[counts.argmax()]))
        samples = np.concatenate(list(read_utterances(data.take(rows).utterances, RATE)))  # type: ignore[arg-type]
        found.append(Reader(name, items.label("gender")[rows[0]], at_level(samples, -26)))
    return found


def conversation(people: Sequence[Reader], seconds: float, line: str, rng: Generator) -> Conversation:
    """Everyone speaks once, and then anyone but the last speaker. A turn may begin and end inside a word."""
    places = [int(rng.integers(len(each.samples))) for each in people]
    pieces, turns, now, who = [], list[tuple[float, float, str]](), 0, -1
    while now < seconds * RATE:
        who = (who + (1 if len(turns) < len(people) else int(rng.integers(1, max(2, len(people)))))) % len(
            people
        )
        length, pause = (int(rng.uniform(*bounds) * RATE) for bounds in (TURN_SECONDS, PAUSE_SECONDS))
        pieces += [people[who].samples.take(places[who] + np.arange(length), mode="wrap"), np.zeros(pause)]
        turns.append((now / RATE, (now + length) / RATE, people[who].name))
        places[who] += length
        now += length + pause
    return Conversation(through(line, np.concatenate(pieces, dtype=np.float32), rng), turns)


def through(line: str, samples: Float32, rng: Generator) -> Float32:
    return samples if line == "clean" else CHANNELS[line].apply(samples, rng, Materials([], [], transcode))


def conversations(
    everyone: Sequence[Reader], count: int, seconds: float, rng: Generator
) -> Iterator[tuple[str, Conversation]]:
    """Two, three and four people, each line and each gender in turn. The name says which."""
    for number in range(count):
        size, line, gender = 2 + number % 3, LINES[number // 3 % 3], "fm"[number % 2]
        pool = [
            each for each in everyone if each.gender == gender and len(each.samples) > seconds * RATE * 0.6
        ]
        people = [pool[row] for row in rng.choice(len(pool), size, replace=False)]
        yield f"{line}-{size}-{number:02}", conversation(people, seconds, line, rng)
