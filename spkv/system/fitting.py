"""Training on arrays, by the same code as the commands."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from spkv.core.arrays import Float32, Float64, Text, lengths_of
from spkv.core.factors.jfa import Jfa
from spkv.core.factors.plda import Projection, TwoCovariance
from spkv.core.gmm.mixture import Gmm
from spkv.core.items import Items
from spkv.errors import SpkvError, did_you_mean
from spkv.options import BaseOptions
from spkv.parallel.runner import Runner, local_runner
from spkv.system.checks import checked_number, checked_numbers, described
from spkv.system.scorers.vectors import PldaScorer
from spkv.system.source import Source
from spkv.system.training.jfa import JfaOptions, train_jfa
from spkv.system.training.plda import PldaOptions, train_plda
from spkv.system.training.ubm import UbmOptions, train_ubm

Options = TypeVar("Options", bound=BaseOptions)
# One long array of frames is cut into rows of this many, so that workers can share it.
ROW_FRAMES = 10_000


def fit_ubm(frames: ArrayLike | Sequence[ArrayLike], *, jobs: int | None = None, **options: Any) -> Gmm:
    """A UBM on frames (T, F), or on a list of such utterances. The keywords are those of `train-ubm`."""
    if not isinstance(frames, list | tuple):
        whole = checked_numbers("frames", frames, "frames", "values")
        frames = np.split(whole, range(ROW_FRAMES, len(whole), ROW_FRAMES))
    source = _features("frames", frames)
    with _training(UbmOptions, options, jobs) as (settings, runner):
        return train_ubm(source, np.arange(len(source.items)), settings, runner)


def fit_jfa(
    ubm: Gmm | Jfa,
    utterances: Sequence[ArrayLike],
    speakers: ArrayLike,
    *,
    jobs: int | None = None,
    **options: Any,
) -> Jfa:
    """A JFA model on utterances (T, F), each with its speaker. The keywords are those of `train-jfa`."""
    if not isinstance(ubm, Gmm | Jfa):
        raise SpkvError(f"ubm must come from fit_ubm or fit_jfa, not be {described(ubm)}.")
    source = _features("utterances", utterances, () if speakers is None else speakers)
    with _training(JfaOptions, options, jobs) as (settings, runner):
        if settings.extend and isinstance(ubm, Gmm):
            raise SpkvError("extend needs a JFA model in place of the UBM.")
        start = ubm.ubm if isinstance(ubm, Jfa) and not settings.extend else ubm
        return train_jfa(start, source, np.arange(len(source.items)), settings, runner)


class Plda:
    """A trained back end for vectors."""

    def __init__(self, projection: Projection, model: TwoCovariance) -> None:
        self.projection, self.model = projection, model

    def score(self, models: ArrayLike, tests: ArrayLike) -> Float64:
        """Log-likelihood ratios (models, tests) of vectors (models, size) against vectors (tests, size)."""
        scorer, sides = PldaScorer(self.projection, self.model), []
        for name, vectors, prepare in (
            ("models", models, scorer.model_side),
            ("tests", tests, scorer.test_side),
        ):
            source = _vectors(name, vectors)
            rows, expected = np.arange(len(source.items)), len(self.projection.centre)
            if (size := source.array("vector", rows[:1]).shape[1]) != expected:
                raise SpkvError(f"{name} have {size} values each, but the PLDA was trained on {expected}.")
            sides.append(prepare(source, rows))
        return scorer.compare(*sides).astype(float, copy=False)


def fit_plda(vectors: ArrayLike, speakers: ArrayLike, *, jobs: int | None = None, **options: Any) -> Plda:
    """A PLDA on vectors (sessions, size), each with its speaker. The keywords are those of `train-plda`."""
    source = _vectors("vectors", vectors, () if speakers is None else speakers)
    with _training(PldaOptions, options, jobs) as (settings, runner):
        return Plda(*train_plda(source, np.arange(len(source.items)), settings, runner))


@contextmanager
def _training(
    kind: type[Options], given: dict[str, Any], jobs: int | None
) -> Iterator[tuple[Options, Runner]]:
    names = [spec.name for spec in fields(kind)]
    if name := min(given.keys() - names, default=""):
        raise SpkvError(f"The options are {', '.join(names)}, but not '{name}'.{did_you_mean(name, names)}")
    try:
        with local_runner(None if jobs is None else int(checked_number("jobs", jobs, 1, 1024))) as runner:
            yield kind(**given), runner
    except SpkvError as error:  # here, an option is a keyword and not a flag
        message = re.sub(r"--([a-z][a-z-]*)", lambda flag: flag[1].replace("-", "_"), str(error))
        raise type(error)(message) from None


def _features(name: str, utterances: Any, speakers: ArrayLike | None = None) -> Source:
    if (
        not isinstance(utterances, list | tuple | np.ndarray)
        or not np.iterable(utterances)
        or not len(utterances)
    ):
        raise SpkvError(f"{name} must be a list of one or more arrays (frames, values).")
    arrays = [
        checked_numbers(f"{name}[{row}]", each, "frames", "values") for row, each in enumerate(utterances)
    ]
    if odd := [row for row, each in enumerate(arrays) if each.shape[1] != arrays[0].shape[1]]:
        size, other = arrays[0].shape[1], arrays[odd[0]].shape[1]
        raise SpkvError(f"{name}[{odd[0]}] has {other} values in a frame, but {name}[0] has {size}.")
    frames: Float32 = np.concatenate(arrays, dtype=np.float32)
    return Source("features", _items(name, lengths_of(arrays), speakers), {"features": frames})


def _vectors(name: str, vectors: ArrayLike, speakers: ArrayLike | None = None) -> Source:
    array = checked_numbers(name, vectors, "vectors", "values")
    return Source("vectors", _items(name, np.zeros(len(array), int), speakers), {"vector": array})


def _items(name: str, frames: Any, speakers: ArrayLike | None) -> Items:
    labels = {} if speakers is None else {"speaker": _speakers(speakers, len(frames), name)}
    return Items(np.arange(len(frames)).astype(str), frames, labels, f"the {name}")


def _speakers(speakers: ArrayLike, count: int, name: str) -> Text:
    listed = np.asarray(speakers, object)
    if listed.shape != (count,):
        raise SpkvError(
            f"speakers must have one entry for each of the {count} {name}, not the shape {listed.shape}."
        )
    for row, each in enumerate(listed.tolist()):
        if each is None or each == "" or each != each:
            raise SpkvError(f"speakers[{row}] is {each!r}, but each of the {name} needs a speaker.")
    return listed.astype(str)
