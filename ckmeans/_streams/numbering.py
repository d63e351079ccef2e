"""Gives new centers the numbers of the old ones that they replace."""

import numpy as np

from ckmeans._core.api import query
lazy from ckmeans._streams.points import Space
lazy from ckmeans._types import Array

# In each round, every free number goes to the nearest of the centers that ask for it. Centers that still have none after
# this many have all moved far, so any numbers will do.
ROUNDS = 4


def inherit_numbers(new: Array, old: Array, homes: Array, reach: float, space: Space) -> Array:
    """Returns a different number for each of the ``new`` centers, which are no more than the ``old`` ones.

    A center within ``reach`` of a home takes that home's number first. So a cluster gets its number back, if a new
    group has dragged its center away or borrowed it for a while.
    """
    numbers, free = np.full(len(new), -1), np.ones(len(old), bool)
    for places, limit in [(homes, reach), *[(old, np.inf)] * ROUNDS]:
        asking, offered = np.flatnonzero(numbers < 0), np.flatnonzero(free)
        if not len(asking):
            break
        choices, distances = (part[:, 0] for part in query.nearest(new[asking], None, places[offered], *space.flat, 1))
        by_distance = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= limit)]
        chosen, winners = np.unique(choices[by_distance], return_index=True)
        numbers[asking[by_distance[winners]]], free[offered[chosen]] = offered[chosen], False
    numbers[numbers < 0] = np.flatnonzero(free)[: np.count_nonzero(numbers < 0)]
    return numbers
