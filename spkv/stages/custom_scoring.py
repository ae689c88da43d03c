"""Scoring by a researcher's own function. `docs/python.md` has an example."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from spkv.core.arrays import Array, Floats, Ints
from spkv.errors import SpkvError, UsageError
from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.scorer import Scorer
from spkv.system.history.builders import map_adapter
from spkv.system.source import TEST_KINDS, Source
from spkv.system.steps.map_adapter import MapAdapter

# (models, size) and (tests, size) to scores (models, tests)
ScoreFunction = Callable[[Array, Array], Floats]


@dataclass(frozen=True, kw_only=True)
class Options(ScoringOptions):
    array: Literal["offset", "y"] = option(
        "offset", "What a function compares: `offset`, or the speaker factors `y`."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shard:
            raise UsageError(
                "A scorer of your own cannot run in shards: each might have another version of it."
            )


@dataclass(frozen=True, kw_only=True)
class _RecordedOptions(Options):
    scorer: str = option("", "The name of the function or class.")
    run: str = option("", "Differs in each run, since nothing can tell whether a function has changed.")


class _FunctionScorer(Scorer):
    def __init__(self, function: ScoreFunction, adapter: MapAdapter, options: _RecordedOptions) -> None:
        self._function, self._adapter, self._options = function, adapter, options

    def model_side(self, models: Source, rows: Ints) -> Array:
        return self._adapter.of_each(models, rows, self._options.array)

    def test_side(self, tests: Source, rows: Ints) -> Array:
        return self.model_side(tests, rows)

    def compare(self, models: Array, tests: Array) -> Floats:
        scores = np.asarray(self._function(_read_only(models), _read_only(tests)))
        if scores.shape != (len(models), len(tests)):
            raise SpkvError(
                f"{self._options.scorer} returned the shape {scores.shape} for {len(models)} models and "
                f"{len(tests)} tests. It must give a row for each model and a column for each test."
            )
        return scores


def _read_only(array: Array) -> Array:
    """The sides are used again for other trials, so a function must not change them."""
    view = array.view()
    view.flags.writeable = False
    return view


def run(
    scorer: ScoreFunction | Scorer,
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    """Write an ordinary score archive, cohort blocks included. It is never taken to be up to date.

    A function gets blocks of models and of tests, which are enrolled as the models were. A Scorer chooses
    its own sides, such as statistics or frames. Either may be called from several threads at once.
    """
    base, speakers = Archive(background, *BACKGROUNDS), Archive(models, "models")
    recorded = _RecordedOptions(
        **{spec.name: getattr(options, spec.name) for spec in fields(options)},
        scorer=getattr(scorer, "__name__", type(scorer).__name__),
        run=uuid.uuid4().hex,
    )

    if options.array == "y" and "y" not in speakers:
        raise SpkvError(f"{models} has no speaker factors. They need a JFA model with eigenvoices.")
    if not isinstance(scorer, Scorer):
        scorer = _FunctionScorer(scorer, map_adapter(base, speakers.record.options), recorded)
    sides = speakers, Archive(tests, *TEST_KINDS)
    write_scores("custom-scorer", base, *sides, trials, scores, recorded, TEST_KINDS, own_scorer=scorer)
