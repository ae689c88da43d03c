"""Grouping unlabelled recordings by voice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from spkv.core.arrays import Float32, Ints, group_rows
from spkv.core.voices.clustering import clusters, in_order
from spkv.errors import SpkvError
from spkv.system.batch import Side, batches
from spkv.system.conditions import Pairs, Withheld
from spkv.system.explanations import ADAPT, differences
from spkv.system.system import System
from spkv.system.voiceprint import Voiceprint

# The mean log ratio at which two groups are one person. Chosen on held-out speakers of two corpora.
THRESHOLD = 3.0
LINKS = 3  # a recording stays in its group if `verify` would trust one of its best few matches there


@dataclass(frozen=True)
class Membership:
    """speaker: None where the system cannot judge the recording, as the notes say, or after an `error`."""

    recording: str
    speaker: str | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def grouped(
    system: System, sides: Iterable[Side], threshold: float = THRESHOLD, count: int | None = None
) -> list[Membership]:
    """One for each side. count: of the people, if it is known."""
    if not (count or system.calibration or system.impostors):
        raise SpkvError(
            f"This system cannot say how many people there are: {system.no_ratio}. Give --speakers N."
        )
    people, ratios = _compared(system, sides)
    notes, kept = dict[int, str](), np.arange(len(people))
    if people and (conditions := system.conditions):
        profiles = [each.profile for each in people if each.profile]
        is_unlike = conditions.is_unlike(profiles)
        notes = {row: f"It {differences(conditions, profiles[row])}" for row in kept[is_unlike].tolist()}
        kept = kept[~is_unlike]
    if count and 0 < len(kept) < count:
        raise SpkvError(f"--speakers is {count}, but only {len(kept)} of the recordings can be grouped.")
    groups = np.full(len(people), -1)
    if len(kept):
        groups[kept] = clusters(ratios[np.ix_(kept, kept)], threshold, count)
        for row in _doubtful(system, people, ratios, [kept[rows] for rows in group_rows(groups[kept])[1]]):
            groups[row] = -1
            notes[row] = f"It matches other recordings, but a shared noise or line may explain that. {ADAPT}"
        groups[groups >= 0] = in_order(groups[groups >= 0])
    width = len(str(groups.max(initial=0) + 1))
    return [
        Membership(person.recordings[0], None, [notes[row]])
        if group < 0
        else Membership(person.recordings[0], f"speaker{group + 1:0{width}}")
        for row, (person, group) in enumerate(zip(people, groups.tolist(), strict=True))
    ]


def _compared(system: System, sides: Iterable[Side]) -> tuple[list[Voiceprint], Float32]:
    """Each side is tested against those before it, so none is kept. The matrix is then mirrored."""
    people, blocks = list[Voiceprint](), []
    for batch in batches(sides):
        people += system.enroll_batch(batch)
        tests, models = np.indices((len(batch), len(people))).reshape(2, -1)
        values = system.ratios(system.score_trials(people, batch, models, tests))
        values = system.impostors.strengths(values) if system.impostors else values
        blocks.append(values.reshape(len(batch), -1).astype(np.float32))
    ratios = np.zeros((len(people), len(people)), np.float32)
    for block in blocks:
        rows, end = block.shape
        ratios[end - rows : end, :end] = block
    ratios = np.tril(ratios, -1)
    return people, ratios + ratios.T


def _doubtful(system: System, people: Sequence[Voiceprint], ratios: Float32, groups: list[Ints]) -> list[int]:
    """One sitting or one piece of audio would stop `verify`, but here they are no reason to doubt."""
    links = [
        (other, row)
        for rows in groups
        for row in rows.tolist()
        for others in [rows[rows != row]]
        for other in others[np.argsort(-ratios[row, others])[:LINKS]].tolist()
    ]
    if not (links and system.conditions):
        return []
    profiles, (models, tests) = [each.profile for each in people if each.profile], np.array(links).T
    flags = system.conditions.withheld(
        Pairs(profiles, profiles, models, tests, ratios[models, tests].astype(float))
    )
    return np.setdiff1d(tests, tests[flags & Withheld.DOUBTFUL_MATCH.value == 0]).tolist()
