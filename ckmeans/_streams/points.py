"""The weighted points that stand for all rows of a stream: micro-clusters, and the rows sampled since."""

import sys
from typing import Any, NamedTuple

import numpy as np

from ckmeans._core.api import query
from ckmeans._core.api.micro_clusters import micro_clusters
from ckmeans._core.data.metric import METRICS
from ckmeans._input.arrays import as_rows, is_sparse, stack_rows
from ckmeans._streams.state import gauges_of, joined_sample
lazy from ckmeans._types import Array

# The summary has this many micro-clusters for each center, but fewer if they would hold more than SUMMARY_VALUES.
POINTS_PER_CENTER, MIN_POINTS_PER_CENTER, MIN_POINTS, SUMMARY_VALUES = 16, 3, 512, 2**22
# Narrow rows have sharp borders between clusters, and are cheap. They get up to twice as many, within this many values.
NARROW_VALUES = 2**15
# Each condensing blurs it a little. So that waits for this many times as many sampled rows, if they fit in as many
# values.
SAMPLE_FACTOR, MIN_SAMPLE = 3, 2048
# A point that has aged below this share of the heaviest no longer matters, and would only slow the exact sums.
FORGOTTEN = 1e-18


class Space(NamedTuple):
    """How a stream measures. The fields are the last arguments of the core's queries."""

    scale: Array | None
    metric: str
    n_threads: int | None

    @property
    def flat(self) -> Space:
        """The same space for means of rows. Under cosine those lie inside the sphere, and are measured as they are."""
        return self._replace(metric="euclidean") if METRICS[self.metric].spherical else self


class Points(NamedTuple):
    rows: Array  # each point's mean, in the units of X; under cosine, a mean of unit rows. It may be sparse
    weights: Array
    doubts: Array  # the share of a weight that stands for rows which were not sampled, and is only an estimate
    spreads: Array  # the mean raw distance of a point's rows from it
    owners: Array  # the center whose running mean holds those rows

    def only(self, chosen: Array) -> Points:
        if chosen.all():
            return self
        some = Points(*(field[chosen] for field in self))
        return some if chosen.any() else some._replace(rows=np.empty(some.rows.shape))  # an empty set is kept dense


def gather(state: dict[str, Any], space: Space, decay: float) -> tuple[Points, Array]:
    """Returns the summary and the sample together, aged to the present, and which of them are from the sample."""
    gauges, parts, ages = gauges_of(state), [], []
    if (summary := state.get("_summary")) is not None:
        parts.append(Points(*(summary[name] for name in Points._fields)))
        ages.append(np.full(len(summary["weights"]), gauges.seen - gauges.reviewed))
    if (sample := joined_sample(state)) is not None:
        rows, (weights, chances, stamps, owners) = sample[0], sample[1].T
        if METRICS[space.metric].spherical:
            rows = _directions(rows)
        parts.append(Points(rows, weights / chances, 1 - chances, np.zeros(len(weights)), owners.astype(np.intp)))
        ages.append(gauges.seen - stamps)
    blocks, *vectors = zip(*parts, strict=True)
    points = Points(stack_rows(list(blocks)), *map(np.concatenate, vectors))
    sampled = np.arange(len(points.weights)) >= (0 if summary is None else len(summary["weights"]))
    if decay != 1:
        weights = points.weights * powers_of(decay, np.concatenate(ages).astype(np.int64))
        points = points._replace(weights=np.where(weights < FORGOTTEN * weights.max(initial=0), 0, weights))
    if summary is None:  # seeding needs k rows, even if some have aged to nothing
        return points, sampled
    points = _calibrated(points, state["cluster_weights_"])
    kept = points.weights > 0  # this is also false for the NaN of a center whose points are all forgotten
    return points.only(kept), sampled[kept]


def _calibrated(points: Points, counts: Array) -> Points:
    """Makes the weights of each center's points add up to its running weight, which is exact.

    If it can, it changes only the doubtful parts. A far row that was sure to be sampled then keeps its true weight.
    """
    owners, doubtful = points.owners, points.weights * points.doubts
    total, unsure = np.bincount(owners, points.weights, len(counts)), np.bincount(owners, doubtful, len(counts))
    change = (counts - total) / unsure
    change = np.where(np.abs(change) < 1, change, 0)
    weights = points.weights + doubtful * change[owners]
    doubts = (doubtful * (1 + change[owners]) / weights).clip(0, 1)
    return points._replace(weights=weights * (counts / (total + unsure * change))[owners], doubts=doubts)


def powers_of(base: float, exponents: Array) -> Array:
    """Raises by repeated squaring. NumPy's and C's own powers can differ in their last digit between processors."""
    powers = np.ones(len(exponents))
    for bit in range(int(exponents.max(initial=0)).bit_length()):
        powers, base = np.where(exponents >> bit & 1, powers * base, powers), base * base
    return powers


def lengths_of(rows: Array) -> Array:
    origin, labels = np.zeros((1, rows.shape[1])), np.zeros(rows.shape[0], np.int32)
    return query.own_distances(rows, None, origin, None, "euclidean", 1, labels)


def _directions(rows: Any) -> Array:
    """Scales rows to length 1, first by their largest value so that no square overflows. A zero row stays zero."""
    largest = abs(rows).max(axis=1)
    largest = largest.toarray() if is_sparse(largest) else largest
    rows = as_rows(rows / np.where(largest > 0, largest, 1)[:, None])[0]
    return as_rows(rows / lengths_of(rows).clip(1)[:, None])[0]


def mean_costs(points: Points, centers: Array, labels: Array, space: Space) -> Array:
    """Returns the mean raw distance from each point's rows to the center of its label."""
    distances = query.own_distances(points.rows, None, centers, *space.flat, labels.astype(np.int32))
    if not METRICS[space.metric].l1:
        return np.asarray(distances * distances + points.spreads)
    # Under L1 it lies about halfway between the larger of the two and their sum.
    return np.asarray(np.maximum(distances, points.spreads) + np.minimum(distances, points.spreads) / 2)


def summary_size(k: int, columns: int) -> int:
    wanted = max(POINTS_PER_CENTER * k, MIN_POINTS, min(2 * POINTS_PER_CENTER * k, NARROW_VALUES // columns))
    return max(min(wanted, SUMMARY_VALUES // columns), MIN_POINTS_PER_CENTER * k)


def capacity(points: Points, k: int) -> int:
    """Returns the number of points at which they are condensed. Sparse rows take little room, so they get more."""
    size, columns = summary_size(k, points.rows.shape[1]), points.rows.shape[1]
    wanted = max(SAMPLE_FACTOR * size, MIN_SAMPLE)
    return size + (wanted if is_sparse(points.rows) else max(min(wanted, SUMMARY_VALUES // columns), size))


def condense(points: Points, size: int, space: Space, seed: int) -> Points:
    """Merges the points into at most ``size``. Those of different centers stay apart, so no center's cost changes."""
    members = np.argsort(points.owners, kind="stable").astype(np.int64)
    starts = np.flatnonzero(np.diff(points.owners[members], prepend=-1)).astype(np.int64)
    labels, means = micro_clusters(points.rows, *space.flat, points.weights, members, starts, size, seed)
    weights, owners = np.bincount(labels, points.weights, size), np.zeros(size, np.intp)
    owners[labels] = points.owners
    shares = points.weights / weights[labels]
    doubts = np.bincount(labels, shares * points.doubts, size)
    spreads = np.bincount(labels, shares * mean_costs(points, means, labels, space), size)
    rows = sys.modules["scipy.sparse"].csr_array(means) if is_sparse(points.rows) else means
    return Points(rows, weights, doubts, spreads, owners).only(weights > 0)
