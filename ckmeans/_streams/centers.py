"""Finds a stream's centers from its points: once to seed them, and later to repair them."""

from typing import Any, NamedTuple

import numpy as np

from ckmeans._core.api import query
from ckmeans._core.api.fit import Fit
from ckmeans._core.api.settings import Settings
from ckmeans._core.data.metric import METRICS
from ckmeans._effort import EFFORTS, REPAIR, Effort
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows
from ckmeans._state import fitted_names
from ckmeans._streams.numbering import claim_homes, fill_numbers
from ckmeans._streams.points import Points, Space, lengths_of, mean_costs
from ckmeans._streams.state import gauges_of
lazy from ckmeans._types import Array, Init, Standardize

# Restarts make it unlikely that the seeding misses an obvious cluster. They are used while they cost under a second,
# which is while rows times columns times clusters is below MAX_RESTART_WORK.
SEEDING_RESTARTS, MAX_RESTART_WORK = 5, 1e9
SEEDING_MAX_ITER, REPAIR_MAX_ITER = 30, 1
# With few centers a local optimum can be several percent too high, and no swap may lead out. So a repair also starts
# afresh.
MAX_FRESH_START_CENTERS = 16
# A row is at a home if it is within this many times the usual distance of a row from its center.
HOME_RADII = 2


class Solution(NamedTuple):
    centers: Array
    labels: Array  # of the points
    costs: Array  # as `mean_costs` gives them


def _total(points: Points, costs: Array) -> float:
    return float((points.weights * costs).sum())  # a dot product would round differently on each processor


def _fit(points: Points, space: Space, settings: Settings, *start: Any) -> tuple[Solution, Space]:
    """Clusters the points. ``start`` has the arguments of a ``Fit`` from ``init`` on, in scaled units."""
    weights = points.weights * lengths_of(points.rows) if METRICS[space.metric].spherical else points.weights
    fit = Fit(settings, _scaled(points.rows, space), None, None if (weights == 1).all() else weights, *start)
    fit.execute()
    found = fit.attributes()
    centers, labels = found["cluster_centers_"], found["labels_"]
    if space.scale is None:
        space = space._replace(scale=found["scale_"])
    else:
        centers = centers * space.scale
    return Solution(centers, labels, mean_costs(points, centers, labels, space)), space


def _scaled(rows: Array, space: Space) -> Array:
    return rows if space.scale is None else as_rows(rows / space.scale)[0]


def _settings(k: int, space: Space, standardize: Standardize, effort: Effort, max_iter: int) -> Settings:
    settings = Settings(k, space.metric, True, space.scale is None and standardize, max_iter, space.n_threads)
    settings.effort, settings.auto_tol = effort, True
    return settings


def _store(state: dict[str, Any], points: Points, solution: Solution, space: Space, changed: Array) -> Points:
    """Makes the ``changed`` clusters of a solution the stream's own, and returns the points with their new owners."""
    k = len(solution.centers)
    counts = np.bincount(solution.labels, points.weights, k)
    if METRICS[space.metric].spherical:  # the length of a mean of unit rows is their mean cosine to it
        cosines = np.bincount(solution.labels, points.weights * (1 - solution.costs / 2), k)
        lengths = cosines / np.where(counts, counts, 1)
        state["_lengths"] = np.where(changed, lengths.clip(0, 1), state["_lengths"])
    state["cluster_centers_"] = np.where(changed[:, None], solution.centers, state["cluster_centers_"])
    state["cluster_weights_"] = np.where(changed, counts, state["cluster_weights_"])
    return points._replace(owners=solution.labels.astype(np.intp))


def seed_centers(
    state: dict[str, Any], points: Points, space: Space, init: Init, standardize: Standardize, seed: int
) -> tuple[Points, float]:
    """Replaces the provisional centers by a batch fit, which gives the scale too. Returns the points and inertia."""
    k, (n, columns) = len(state["cluster_centers_"]), points.rows.shape
    restarts = SEEDING_RESTARTS if n * columns * k < MAX_RESTART_WORK else 1
    start = check.resolve_init(init, restarts, _scaled(points.rows, space), fitted_names(state), k, seed)
    settings = _settings(k, space, standardize, EFFORTS["fast"], SEEDING_MAX_ITER)
    found, space = _fit(points, space, settings, *start, seed, None)
    empty = np.bincount(found.labels, minlength=k) == 0
    order = np.argsort(empty, kind="stable")  # empty clusters go last, and wait for new rows
    found.centers[empty] = found.centers[order[0]]
    found = Solution(found.centers[order], order.argsort()[found.labels], found.costs)
    state["scale_"], state["_unfounded"] = space.scale, int(empty.sum())
    return _store(state, points, found, space, np.ones(k, bool)), _total(points, found.costs)


def repair_centers(
    state: dict[str, Any], points: Points, space: Space, min_gain: float, seed: int
) -> tuple[Points, float, bool]:
    """Searches on from the present centers, and adopts the result if it takes more than ``min_gain`` off the inertia.

    Returns the points, their inertia, and whether it was adopted.
    """
    old, k = state["cluster_centers_"], len(state["cluster_centers_"])
    if not len(points.weights):  # the user has set every count to 0
        return points, 0, False
    before = _total(points, mean_costs(points, old, query.predict(points.rows, None, old, *space), space))
    if state["_unfounded"] or len(points.weights) < k or not before > 0:
        return points, before, False
    settings = _settings(k, space, False, REPAIR, REPAIR_MAX_ITER)
    starts = [_scaled(old, space), None] if k <= MAX_FRESH_START_CENTERS else [_scaled(old, space)]
    solutions = (_fit(points, space, settings, "auto", 1, seed, None, known)[0] for known in starts)
    found = min(solutions, key=lambda solution: _total(points, solution.costs))
    after = _total(points, found.costs)
    if not after < (1 - min_gain) * before:
        return points, before, False

    used, labels = np.unique(found.labels, return_inverse=True)
    cost = min(after / points.weights.sum(), gauges_of(state).calm_cost)
    reach = HOME_RADII * (cost if METRICS[space.metric].l1 else np.sqrt(cost))
    numbers = claim_homes(points._replace(owners=labels), len(used), state["_summary"]["homes"], reach, space)
    fill_numbers(numbers, found.centers[used], old, space)
    centers, labels = old.copy(), numbers[labels]
    centers[numbers] = found.centers[used]
    # A cluster that neither gains nor loses a point keeps its running mean, which has no sampling error.
    moved, changed = labels != points.owners, np.zeros(k, bool)
    changed[labels[moved]] = changed[points.owners[moved]] = True
    return _store(state, points, Solution(centers, labels, found.costs), space, changed), after, True
