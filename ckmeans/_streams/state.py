"""What a stream carries from one call of ``partial_fit`` to the next, besides its centers and their weights.

``_gauges``
    The ``Gauges``, as a float64 array that the core updates with each row.
``_sample``
    The rows sampled since the last review, as a chain of ``(rows, notes, earlier)``. ``notes`` has four columns: a
    row's weight, its chance, the rows seen up to it, and the center that absorbed it.
``_summary``
    The fields of the ``Points`` from the last review; ``homes``, where the centers were when the stream was last calm;
    and ``searched``, their running weights after the last search. It is missing while the centers are provisional.

None is ever changed in place, so copies of a model can share them. A value of None counts as missing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ckmeans._input.arrays import stack_rows
lazy from ckmeans._types import Array

KEYS = ("_gauges", "_sample", "_summary")
# Centers that are seeded from fewer rows end far from the optimum. A new summary waits as long for its first review.
SEEDING_ROWS_PER_CLUSTER = 20
# A cluster gets about twice this many sampled rows whenever the stream grows by a factor of e. The sampling error then
# adds about 1% to the inertia.
SAMPLING_RATE = 32


class Gauges(NamedTuple):
    """Costs are raw distances times weights. The model format and src/online/watch.pxd have the same order."""

    seen: float  # the rows of positive weight so far
    salt: float  # the seed of the sampling and of the searches
    inertia: float = 0  # that at the last review, plus what the rows have added since
    surplus: float = 0  # how much more the latest rows have added than `level` for each unit of weight
    level: float = 0
    alarm: float = math.inf  # a review is due if the surplus exceeds this,
    budget: float = math.inf  # or once the rows have added this much more inertia
    peak: float = 0  # the most that one sampled row has added since the last search
    rate: float = SAMPLING_RATE  # 0 while the summary rests
    room: float = math.inf  # a review is also due after this many more sampled rows,
    earliest: float = 0  # but never before so many rows have been seen, all of which are sampled,
    latest: float = math.inf  # and in any case once so many have
    # The core does not read the rest.
    reviewed: float = 0  # the rows seen at the last review
    searched_at: float = 0  # and at the last search
    debt: float = 0  # the reviews that have come sooner than their usual spacing allows
    awake_until: float = 0  # the summary does not rest before so many rows have been seen
    calm_cost: float = math.inf  # the mean cost of a row when the homes were set,
    calm_at: float = 0  # and the rows seen by then


def gauges_of(state: dict[str, Any]) -> Gauges:
    return Gauges(*state["_gauges"].tolist())


def set_gauges(state: dict[str, Any], gauges: Gauges) -> None:
    state["_gauges"] = np.array(gauges, np.float64)


def opened(gauges: Gauges, k: int) -> Gauges:
    """Returns the gauges for a summary that starts now, and samples every row up to its first review."""
    seen, first = gauges.seen, gauges.seen + SEEDING_ROWS_PER_CLUSTER * k
    return gauges._replace(rate=SAMPLING_RATE, earliest=first, latest=first, reviewed=seen, surplus=0, alarm=math.inf)


def new_gauges(seed: int, k: int) -> Gauges:
    return opened(Gauges(0, seed % 2**52), k)  # a float64 holds the sum of such a salt and a row's number exactly


def is_provisional(state: dict[str, Any]) -> bool:
    return state.get("_gauges") is not None and state.get("_summary") is None


def joined_sample(state: dict[str, Any]) -> tuple[Array, Array, None] | None:
    """Returns the chain of sampled rows as one link, or None if there are none."""
    links, link = [], state.get("_sample")
    while link is not None:
        links.append(link)
        link = link[2]
    if not links:
        return None
    rows, notes, _ = zip(*reversed(links), strict=True)
    return stack_rows(list(rows)), np.concatenate(notes), None


def renumbered(state: dict[str, Any], origins: Array) -> dict[str, Any]:
    """Returns the entries that change when the new cluster i is the old cluster ``origins[i]``."""
    numbers, changed = origins.argsort(), dict[str, Any]()
    if (sample := joined_sample(state)) is not None:
        rows, notes, _ = sample
        changed["_sample"] = rows, np.column_stack([notes[:, :3], numbers[notes[:, 3].astype(np.intp)]]), None
    if (summary := state.get("_summary")) is not None:
        per_cluster = {name: summary[name][origins] for name in ("homes", "searched")}
        changed["_summary"] = summary | per_cluster | {"owners": numbers[summary["owners"]]}
    return changed


def without_summary(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the entries that make a stream start a new summary from its centers. Rows for seeding are kept."""
    return {} if state.get("_summary") is None else dict.fromkeys(KEYS)


def from_seed_rows(rows: list[Array], weights: Array, seed: int, k: int) -> dict[str, Any]:
    """Returns the entries for a provisional stream of release 0.1.0, which kept only these."""
    count, state = len(weights), dict[str, Any]()
    set_gauges(state, new_gauges(seed, k)._replace(seen=count))
    if count:
        notes = np.column_stack([weights, np.ones(count), np.arange(count) + 1, np.zeros(count)])
        state["_sample"] = stack_rows(rows), notes, None
    return state
