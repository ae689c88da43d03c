"""Grouping recordings by their scores against each other."""

import numpy as np

from spkv.core.arrays import Float32, Ints


def clusters(scores: Float32, threshold: float, count: int | None = None) -> Ints:
    """Average linkage, until no two groups' mean score reaches the threshold or, if given, `count` are left.

    scores: (recordings, recordings), of which only those above the diagonal are read.
    """
    from scipy.cluster.hierarchy import cut_tree, fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(scores) < 2:
        return np.zeros(len(scores), int)
    pairs = squareform(scores, checks=False).astype(float)
    top = max(pairs.max(), threshold)
    tree = linkage(top - pairs, "average")
    return in_order(cut_tree(tree, count)[:, 0] if count else fcluster(tree, top - threshold, "distance"))


def in_order(groups: Ints) -> Ints:
    """The same groups, numbered from 0 as they first appear."""
    _, first, places = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[places]
