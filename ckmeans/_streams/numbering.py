"""Gives new clusters the numbers of the old ones that they replace."""

import numpy as np

from ckmeans._core.api import query
lazy from ckmeans._streams.points import Points, Space
lazy from ckmeans._types import Array

# In each round, every free number goes to the nearest of the centers that ask for it. Centers that still have none
# after this many have all moved far, so any numbers will do.
ROUNDS = 4
# A center that has moved this many times as far as the median one has been dragged off, and has not just followed a
# drift.
DRAGGED = 3


def claim_homes(points: Points, count: int, homes: Array, reach: float, space: Space) -> Array:
    """Returns for each of ``count`` clusters the home that has most of its weight within ``reach``, or else -1.

    So a cluster gets its number back, if a new group has dragged its center away or borrowed it for a while.
    """
    nearest, distances = (part[:, 0] for part in query.nearest(points.rows, None, homes, *space.flat, 1))
    pairs, pair_of = np.unique(points.owners * len(homes) + nearest, return_inverse=True)
    clusters, claimed = np.divmod(pairs, len(homes))
    weights = np.bincount(pair_of, points.weights * (distances <= reach))
    claims = np.flatnonzero(2 * weights > np.bincount(points.owners, points.weights)[clusters])
    claims = claims[np.argsort(-weights[claims], kind="stable")]
    heaviest = claims[np.unique(claimed[claims], return_index=True)[1]]
    numbers = np.full(count, -1)
    numbers[clusters[heaviest]] = claimed[heaviest]
    return numbers


def fill_numbers(numbers: Array, new: Array, old: Array, space: Space) -> None:
    """Gives each of the ``new`` centers whose number is -1 that of a near ``old`` one, which no other has."""
    free = ~np.isin(np.arange(len(old)), numbers)
    for _ in range(ROUNDS):
        asking, offered = np.flatnonzero(numbers < 0), np.flatnonzero(free)
        if not len(asking):
            return
        choices, distances = (part[:, 0] for part in query.nearest(new[asking], None, old[offered], *space.flat, 1))
        by_distance = np.argsort(distances, kind="stable")
        chosen, winners = np.unique(choices[by_distance], return_index=True)
        numbers[asking[by_distance[winners]]], free[offered[chosen]] = offered[chosen], False
    numbers[numbers < 0] = np.flatnonzero(free)[: np.count_nonzero(numbers < 0)]


def followed_homes(homes: Array, centers: Array, space: Space) -> Array:
    """Returns the homes after a time without reviews: at the centers, except for those that have been dragged off."""
    moves = query.own_distances(centers, None, homes, *space.flat, np.arange(len(homes), dtype=np.int32))
    return np.where((moves > DRAGGED * np.quantile(moves, 0.5, method="lower"))[:, None], homes, centers)
