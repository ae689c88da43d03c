"""The conditions of a calibration, from the archives of its trials' recordings."""

from collections.abc import Callable, Iterator

import numpy as np

from spkv.core.arrays import Text
from spkv.core.items import Items
from spkv.io.archive import Archive
from spkv.io.archive.lineage import Node
from spkv.io.calibration import read_sample
from spkv.system.batch import Side, batches
from spkv.system.conditions import Conditions, Pairs
from spkv.system.encoders import Encoder
from spkv.system.history.plan import Plan, encoded_node
from spkv.system.probe import Probe
from spkv.system.profile import Heard, Profile
from spkv.system.source import Source
from spkv.system.system import System

NO_RECORD = (
    "it has no record of its calibration's conditions. Run the recipe that made it again, or its commands "
    "from extract-feats on, and pack it again; or fit it to your own recordings with `spkv adapt`"
)


def conditions_of(system: System, plan: Plan, archive_of: Callable[[Node], Archive]) -> Conditions | None:
    """None if the archives are older than the measures of quality."""
    assert plan.calibration
    if not (sample := read_sample(archive_of(plan.calibration))):
        return None
    probe, profiles, speakers, is_real, shares = Probe.of(system.branches), list[Profile](), [], [], {}
    rows = np.full((2, len(sample.ratios)), -1)
    for branch, planned in zip(system.branches, plan.branches, strict=True):
        for side, group in enumerate(("models/", "tests/") if branch.encoder is probe.encoder else ()):
            items = archive_of(planned.scoring).read_items(group)
            archive = archive_of(encoded_node(planned.sides[side]))
            if items.quality is None:
                return None
            # Of a pooled system, each branch has some of the trials.
            places = items.find(sample.ids[side])
            trials = np.flatnonzero((places >= 0) & (rows[side] < 0))
            used, first, place_of = np.unique(places[trials], return_index=True, return_inverse=True)
            rows[side, trials], items = len(profiles) + place_of, items.take(used)
            profiles += [
                each for batch in batches(_sides(items, archive, probe.encoder)) for each in probe(batch)
            ]
            speakers += sample.speakers[side][trials[first]].tolist()
            is_real += (items.label_or_blank("augmented") != "yes").tolist()
            if "speech_shares" in archive:
                shares[archive.digest] = archive.read("speech_shares")
    if not (is_kept := sample.is_target & (rows >= 0).all(axis=0)).any():
        return None
    return Conditions.of(
        probe,
        Pairs(profiles, profiles, rows[0], rows[1], sample.ratios).take(is_kept),
        np.unique(speakers, return_inverse=True)[1],
        np.array(is_real) | (not any(is_real)),
        np.concatenate([np.empty(0), *shares.values()]),
    )


def _sides(items: Items, archive: Archive, encoder: Encoder) -> Iterator[Side]:
    source, quality = Source.of(archive), archive.items.quality
    assert quality is not None
    sessions: Text = items.ids if items.sessions is None else items.sessions
    groups = [names.split() for names in sessions.tolist()]
    places = iter(source.items.find(np.array([name for names in groups for name in names], str)).tolist())
    for name, names in zip(items.ids.tolist(), groups, strict=True):
        rows = np.array([next(places) for _ in names])
        heard = tuple(Heard(quality[row]) for row in rows)
        yield Side(name, tuple(names), {}, {encoder: encoder.stored(source, rows)}, heard)
