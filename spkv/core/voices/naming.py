"""From the ratios of many chances to one answer."""

import math

import numpy as np

from spkv.core.arrays import Float64


def any_of(ratios: Float64) -> Float64:
    """The log ratio that one of these equally likely matches holds, against none: along the last axis."""
    return np.logaddexp.reduce(ratios, axis=-1) - math.log(ratios.shape[-1])


def posteriors(ratios: Float64, known_odds: Float64, highest: float) -> Float64:
    """The probability that each test is each person: (tests, people). The rest is a stranger's.

    ratios: unbounded log ratios. known_odds: the prior odds that each test is anyone's, (tests,).
    highest: no ratio counts for more against a stranger, though the people still share by theirs.
    """
    evidence = any_of(np.minimum(ratios, highest)) + np.log(known_odds)
    is_known = np.exp(-np.logaddexp(0, -evidence))
    return is_known[:, None] * np.exp(ratios - np.logaddexp.reduce(ratios, axis=1, keepdims=True))
