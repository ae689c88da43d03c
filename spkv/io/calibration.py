"""Calibration archives."""

from dataclasses import fields
from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Array, Bools, Float64, Text
from spkv.core.evaluation.calibration import Calibration
from spkv.core.evaluation.validation import Validation
from spkv.io.archive import Archive

SIDES = ("model", "test")


class Sample(NamedTuple):
    """Some of a calibration's trials. ids, speakers: of the models and of the tests."""

    ids: list[Text]
    speakers: list[Text]
    is_target: Bools
    ratios: Float64


def calibration_arrays(calibration: Calibration, validation: Validation, sample: Sample) -> dict[str, Array]:
    arrays = {name: values for name, values in vars(calibration).items() if values is not None}
    arrays |= {f"validation/{name}": np.atleast_1d(values) for name, values in vars(validation).items()}
    for side, ids, speakers in zip(SIDES, sample.ids, sample.speakers, strict=True):
        arrays |= {f"sample/{side}": ids, f"sample/{side}_speaker": speakers}
    return arrays | {"sample/is_target": sample.is_target.astype(np.uint8), "sample/ratios": sample.ratios}


def read_calibration(archive: Archive) -> Calibration:
    return Calibration(*(archive.read(field.name) for field in fields(Calibration) if field.name in archive))


def read_validation(archive: Archive) -> Validation:
    figures, errors, covariance, speakers, folds = (
        archive.read(f"validation/{field.name}") for field in fields(Validation)
    )
    return Validation(figures, errors, covariance, int(speakers[0]), int(folds[0]))


def read_sample(archive: Archive) -> Sample | None:
    if "sample" not in archive:
        return None
    ids, speakers = ([archive.read(f"sample/{side}{end}") for side in SIDES] for end in ("", "_speaker"))
    return Sample(ids, speakers, archive.read("sample/is_target") > 0, archive.read("sample/ratios"))
