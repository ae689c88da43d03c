"""UBM and JFA archives. A JFA archive embeds its UBM, so either serves as a background."""

from dataclasses import replace

from spkv.core.arrays import Array
from spkv.core.factors.jfa import RELEVANCE, Jfa
from spkv.core.gmm.mixture import Gmm
from spkv.io.archive import Archive

BACKGROUNDS = ("ubm", "jfa")
WITH_UBM = (*BACKGROUNDS, "ivector")
JFA_ARRAYS = ("eigenvoices", "eigenchannels", "residual")


def ubm_arrays(ubm: Gmm) -> dict[str, Array]:
    return {"weights": ubm.weights, "means": ubm.means, "variances": ubm.variances}


def jfa_arrays(jfa: Jfa) -> dict[str, Array]:
    return ubm_arrays(jfa.ubm) | {name: getattr(jfa, name) for name in JFA_ARRAYS}


def read_ubm(archive: Archive) -> Gmm:
    return Gmm(archive.read("weights"), archive.read("means"), archive.read("variances"))


def read_jfa(archive: Archive, relevance: float | None = None) -> Jfa:
    """Any background as a JFA model. A `relevance` factor replaces the archive's own D."""
    plain = Jfa.relevance_map(read_ubm(archive), relevance or RELEVANCE)
    if "residual" not in archive:
        return plain
    jfa = Jfa(plain.ubm, *map(archive.read, JFA_ARRAYS))
    return replace(jfa, residual=plain.residual) if relevance else jfa
