"""Groups rows by their cluster, and samples from those groups."""

import numpy as np

lazy from ckmeans._types import Array

# A sample gets this many rows of even the smallest cluster, so that a clustering which loses it scores worse.
MIN_ROWS_PER_CLUSTER = 8


def rows_by_cluster(labels: Array, k: int = 0) -> list[Array]:
    """Returns the ascending row indices of each cluster. The list has at least ``k`` entries, which may be empty."""
    sizes = np.bincount(labels, minlength=k)
    # The narrowest type is fastest, because NumPy uses a radix sort for integers of up to 16 bits.
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, np.cumsum(sizes)[:-1])


def stratified_sample(labels: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draws about ``count`` rows, from each cluster in proportion to its size.

    Returns their indices and their weights. A weight is the number of rows that the drawn row stands for.
    """
    if len(labels) <= count:
        return np.arange(len(labels)), np.ones(len(labels))
    members = rows_by_cluster(labels)
    sizes = np.array([len(each) for each in members])
    counts = np.minimum(sizes, np.maximum(sizes * count // len(labels), MIN_ROWS_PER_CLUSTER))
    drawn = [rng.choice(each, size, replace=False) for each, size in zip(members, counts, strict=True)]
    return np.concatenate(drawn), np.repeat(sizes / np.maximum(counts, 1), counts)
