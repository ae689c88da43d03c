"""PLDA archives."""

from spkv.core.arrays import Array
from spkv.core.factors.plda import Projection, TwoCovariance
from spkv.io.archive import Archive


def plda_arrays(projection: Projection, plda: TwoCovariance) -> dict[str, Array]:
    return {"centre": projection.centre, "projection": projection.matrix, **vars(plda)}


def read_projection(archive: Archive) -> Projection:
    length_norm = archive.record.options["length_norm"]
    return Projection(archive.read("centre"), archive.read("projection"), length_norm)


def read_two_covariance(archive: Archive) -> TwoCovariance:
    return TwoCovariance(*map(archive.read, ("mean", "between", "within")))
