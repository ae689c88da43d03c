"""Whether recordings are of enough different people to adapt to.

A shared channel raises every score, so the yardstick is how a recording's own two halves score.
"""

from collections.abc import Sequence

import numpy as np

from spkv.core.arrays import Float64, Ints
from spkv.errors import SpkvError, listing

FEWEST_VOICES, MOST_OF_ONE_VOICE = 10, 0.25
# Shares of the way from strangers' scores to those of own halves.
SURELY_ONE_VOICE, LIKELY_ONE_VOICE = 0.9, 0.6
MOST_OF_A_LIKELY_VOICE = 0.4  # people who say the same words can seem one
# Own halves lie this many deviations above most pairs, unless most pairs are of one voice too.
LEAST_CONTRAST = 1.9
NEEDED = "Adapting takes different people, with at most a quarter of the recordings from each"


def voices_of(halves: Float64, names: Sequence[str]) -> Ints:
    """A number for each recording's voice. halves: the score of each first half against each second half."""
    from scipy.cluster.hierarchy import fcluster, linkage

    pairs, own = np.triu_indices(len(halves), 1), halves.diagonal()
    between = (halves + halves.T)[pairs] / 2
    low, stranger, middle = np.quantile(between, [0.1, 0.3, 0.5])
    if np.median(own) - middle <= LEAST_CONTRAST * (middle - low) / 1.28:
        raise SpkvError(
            "Most of the recordings seem to be of one voice: they match each other almost as well as each "
            f"one's own halves do. {NEEDED}."
        )
    likeness = (between - stranger) / (np.maximum((own[:, None] + own)[pairs] / 2, np.median(own)) - stranger)
    tree = linkage(likeness.max() - likeness, "average")
    likely, sure = (
        fcluster(tree, likeness.max() - cut, "distance") for cut in (LIKELY_ONE_VOICE, SURELY_ONE_VOICE)
    )
    _refuse_one_voice(likely, names, "seem to be", MOST_OF_A_LIKELY_VOICE)
    return sure


def refuse_few_voices(speakers: Ints, names: Sequence[str], are: str) -> None:
    """are: how sure the message is."""
    _refuse_one_voice(speakers, names, are, MOST_OF_ONE_VOICE)
    if (count := len(np.unique(speakers))) < FEWEST_VOICES:
        raise SpkvError(
            f"The recordings {are} of only {count} people. Adapting takes {FEWEST_VOICES}, and about 30 are "
            "better."
        )


def _refuse_one_voice(speakers: Ints, names: Sequence[str], are: str, most: float) -> None:
    rows = np.flatnonzero(speakers == np.bincount(speakers).argmax()).tolist()
    if len(rows) > most * len(names):
        title = f"{NEEDED}, but {len(rows)} of these {len(names)} {are} of one voice"
        raise SpkvError(listing(title, [names[row] for row in rows]))
