"""Calibration archives."""

from dataclasses import fields

from spkv.core.evaluation.calibration import Calibration
from spkv.io.archive import Archive


def read_calibration(archive: Archive) -> Calibration:
    return Calibration(*(archive.read(field.name) for field in fields(Calibration)))
