"""Results in the form that NIST's scoring tools read."""

import re
from collections.abc import Iterator

from spkv.core.arrays import Floats, Text
from spkv.core.trials import Trials
from spkv.errors import SpkvError, UsageError
from spkv.io.files.atomic import StrPath
from spkv.io.files.text import write_lines

_TEST_ID = re.compile(r"(?:sre\d\d_)?(.+?)(?:\.sph)?[_:-]([ab])", re.IGNORECASE)


def write_submission(
    path: StrPath,
    trials: Trials,
    scores: Floats,
    model_genders: Text,
    threshold: float,
    condition: str = "1conv4w-1conv4w",
) -> None:
    """The nine fields of SRE 2006 and 2008. A trial is accepted when its score is at least `threshold`.

    model_genders: m or f for each of `trials.model.values`. condition: TRAIN-TEST, as an index is named.
    """
    if not re.fullmatch(r"\w+-\w+", condition):
        raise UsageError(
            f"The condition must be of the form TRAIN-TEST, such as 1conv4w-1conv4w, not '{condition}'."
        )
    train, test = condition.split("-")
    models = list(zip(trials.model.values.tolist(), model_genders.tolist(), strict=True))
    tests = [_TEST_ID.fullmatch(name) for name in trials.test.values.tolist()]

    def lines() -> Iterator[str]:
        for model_row, test_row, score in zip(trials.model.codes, trials.test.codes, scores, strict=True):
            (model, gender), side = models[model_row], tests[test_row]
            if gender not in ("m", "f"):
                raise SpkvError(
                    f"A submission needs each model's gender, but '{model}' has none. Add spk2gender."
                )
            if side is None:
                name = trials.test.values[test_row]
                raise SpkvError(
                    f"A submission needs each test's channel, but '{name}' does not end in _a or _b."
                )
            decision = "t" if float(score) >= threshold else "f"
            yield f"{train} n {test} {gender} {model} {side[1]} {side[2].lower()} {decision} {float(score)!r}"

    write_lines(path, lines())
