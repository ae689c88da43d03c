"""The migration of systems of format version 1, which held the archives themselves and their lineage."""

from spkv.io.archive import Archive
from spkv.io.archive.embedded import EmbeddedArchive
from spkv.io.archive.lineage import Node, lineage_of
from spkv.system.history.assembly import Assembly, Measured
from spkv.system.history.plan import BranchPlan, Plan
from spkv.system.history.reference import NO_RECORD


def assembly_of(packed: Archive) -> tuple[Assembly, str]:
    """With the reason why it gives no ratio."""

    def archive_of(node: Node) -> Archive:
        return EmbeddedArchive(packed, node.digest)

    def measured(branch: BranchPlan) -> Measured:
        summary = archive_of(branch.scoring)
        zt_scores = summary.read("zt_scores") if "zt_scores" in summary else None
        return Measured(summary.read("served"), summary.read("median_frames"), zt_scores)

    plan = Plan.of(lineage_of(packed).given[0])
    return Assembly(plan, archive_of, measured), "".join(packed.read("no_ratio").tolist()) or NO_RECORD
