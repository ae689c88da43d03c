"""Whether a calibration's speakers are new to the systems that it calibrates."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from spkv.core.arrays import Text
from spkv.io.archive import Archive
from spkv.io.archive.lineage import Node
from spkv.stages.engine.training_speakers import voices

log = logging.getLogger(__name__)


def training_data(node: Node, where: Sequence[str] = ()) -> Iterator[tuple[Node, Sequence[str]]]:
    """The archives of items that a fixed part holds or has learnt from, each with the selection from it."""
    if node.kind in ("features", "stats", "models", "vectors"):
        yield node, where
    else:
        for each in node.given:
            yield from training_data(each, node.options.get("where", ()))


def why_not_held_out(
    speakers: Text, uses: Iterable[tuple[Node, Sequence[str]]], found: Mapping[str, Archive]
) -> str:
    """Why the calibration does not count as held out, or nothing."""
    if not len(speakers):
        return "the calibration's speakers are unknown, so they cannot be shown to be held out"
    for digest, where in dict.fromkeys((node.digest, tuple(where)) for node, where in uses):
        archive = found[digest]
        labels = archive.items.label_or_blank("speaker")[archive.items.where(where)]
        if shared := sorted(voices(labels.tolist()) & voices(speakers.tolist())):
            return (
                f"the calibration is not on held-out speakers: {len(shared)} of them, such as '{shared[0]}', "
                f"are in {archive.path.name}, which is training data or a cohort"
            )
        if "" in labels:
            log.warning(
                "%s lacks speaker labels. Make sure that it has none of the calibration's", archive.path
            )
    return ""
