"""Sides of trials on their way through a system's parts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from spkv.core.arrays import Float32, Ints, lengths_of, offsets_of
from spkv.core.items import Items, pooled_quality
from spkv.errors import SpkvError, listing
from spkv.system.audio import Audio
from spkv.system.encoders import Encoder, SharedAudio
from spkv.system.profile import Heard
from spkv.system.source import Enrolled, Source
from spkv.system.steps.step import Step

# Enough for long matrix products, and little enough that memory does not grow with the work.
BATCH_SIDES, BATCH_FRAMES = 256, 100_000
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Side:
    """One person's recordings, as each encoder gives them. It is enrolled or tested, and holds no audio.

    heard: one for each recording. A side without them can be scored, but not judged.
    """

    name: str
    recordings: tuple[str, ...]
    labels: Mapping[str, str]
    encoded: Mapping[Encoder, Sequence[Any]]
    heard: tuple[Heard, ...] = ()

    @classmethod
    def of(
        cls,
        name: str,
        recordings: Iterable[Audio | SpkvError],
        labels: Mapping[str, str],
        encoders: Sequence[Encoder],
    ) -> "Side":
        names, heard, encoded = [], [], {encoder: list[Any]() for encoder in encoders}
        for audio in recordings:
            if isinstance(audio, SpkvError):
                raise audio
            names.append(audio.name)
            shared = SharedAudio(audio, labels.get("content") == "speech")
            for encoder, results in encoded.items():
                results.append(encoder.encode(shared))
            heard.append(encoders[0].heard(shared, encoded[encoders[0]][-1]))
        return cls(name, tuple(names), labels, encoded, tuple(heard))

    def frames(self, encoder: Encoder) -> int:
        return sum(map(encoder.frames, self.encoded[encoder]))

    @property
    def seconds(self) -> float:
        """Of speech, by the system's first encoder."""
        encoder = next(iter(self.encoded))
        return self.frames(encoder) * encoder.frame_seconds

    @property
    def quality(self) -> Float32:
        encoder, encoded = next(iter(self.encoded.items()))
        frames = np.array([encoder.frames(each) for each in encoded])
        return pooled_quality(np.array([each.quality for each in self.heard]), frames)


class Batch:
    """Sides that go through the parts together. Each form is computed once, however many members need it."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self.sides = sides
        self._sizes = lengths_of(side.recordings for side in sides)
        self._forms: dict[tuple[Any, ...], Source] = {}
        self._results: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.sides)

    def once(self, owner: object, compute: Callable[[], Result]) -> Result:
        """What a part makes of the whole batch, which is kept for the next that asks."""
        if owner not in self._results:
            self._results[owner] = compute()
        result: Result = self._results[owner]
        return result

    def items(self, encoder: Encoder) -> Items:
        return items_of(
            [side.name for side in self.sides], self.frames(encoder), [side.labels for side in self.sides]
        )

    def frames(self, encoder: Encoder) -> Ints:
        return np.array([side.frames(encoder) for side in self.sides])

    def as_tests(self, encoder: Encoder, steps: tuple[Step, ...]) -> Source:
        """A row for each side, whose recordings count as one."""
        return self._form(encoder, steps, False)

    def as_models(self, encoder: Encoder, steps: tuple[Step, ...]) -> Source:
        """A row for each side, whose recordings count as sessions."""
        source = self._form(encoder, steps, self._sizes.max() > 1)
        if len(source.items) == len(self):
            return source
        return Enrolled(source, self.items(encoder).ids, self._groups(source))

    def _form(self, encoder: Encoder, steps: tuple[Step, ...], in_sessions: bool) -> Source:
        if (key := (encoder, steps, in_sessions)) not in self._forms:
            if steps:
                earlier = self._form(encoder, steps[:-1], in_sessions)
                self._forms[key] = steps[-1].apply(earlier, self._groups(earlier))
            else:
                self._forms[key] = self._encoded(encoder, in_sessions)
        return self._forms[key]

    def _encoded(self, encoder: Encoder, in_sessions: bool) -> Source:
        items, encoded = self.items(encoder), [list(side.encoded[encoder]) for side in self.sides]
        if in_sessions:
            encoded = [[each] for side in encoded for each in side]
            items = items.take(np.repeat(np.arange(len(self)), self._sizes))
            items = Items(
                items.ids, np.array([encoder.frames(each) for (each,) in encoded]), items.labels, items.source
            )
        return encoder.source(items, encoded)

    def _groups(self, source: Source) -> list[Ints]:
        """Each side's rows: its sessions, until a step has pooled them."""
        rows = np.arange(len(source.items))
        return np.split(rows, rows[1:] if len(rows) == len(self) else offsets_of(self._sizes)[1:-1])


def items_of(names: Sequence[str], frames: Ints, labels: Sequence[Mapping[str, str]]) -> Items:
    known = sorted({name for each in labels for name in each})
    columns = {name: np.array([each.get(name, "") for each in labels]) for name in known}
    return Items(np.array(names, str), frames, columns, "the system")


def batches(sides: Iterable[Side | SpkvError]) -> Iterator[Batch]:
    """The sides in order. If any is an error, the rest are only looked through, and all the errors raised."""
    waiting, frames, errors = list[Side](), 0, list[SpkvError]()
    for side in sides:
        if isinstance(side, SpkvError):
            errors.append(side)
        elif not errors:
            waiting.append(side)
            frames += max(map(side.frames, side.encoded))
            if len(waiting) == BATCH_SIDES or frames >= BATCH_FRAMES:
                yield Batch(waiting)
                waiting, frames = [], 0
    if len(errors) > 1:
        raise SpkvError(listing("These recordings cannot be used", [*map(str, errors)]))
    if errors:
        raise errors[0]
    if waiting:
        yield Batch(waiting)
