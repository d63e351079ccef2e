"""What a worker finds out about one chunk of a larger input. Each call uses one thread."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from .arena cimport Scope, close_scope, open_scope
from .assign cimport ONCE, Assigner, assigner_for
from .centers cimport Centers, centers_for
from .columns cimport Columns, describe_columns, find_divisors
from .cost_sampling cimport draw_by_cost
from .distance cimport inertia_of
from .metric cimport metric_named
from .remote cimport Extent, export_tally, extent_of, span_whole
from .rows cimport Rows, borrow, borrow_points
from .run cimport new_run, scramble
from .survey cimport survey
from .tally cimport Tally

import numpy as np


cdef Rows lend(X, names, weights, str metric):
    cdef Rows rows = borrow(X, metric_named(metric, False), names)
    rows.run = new_run(1, 0)
    rows.weigh(weights)
    return rows


def extent(X, names, weights, str metric):
    """The chunk's Extent. Raises the usual error for a value that is not finite."""
    cdef Rows rows = lend(X, names, weights, metric)
    with nogil:
        rows.open()
        survey(rows)
    return extent_of(rows)


def column_statistics(X, weights):
    """Rows of the least values, the greatest, the weighted means and the deviations. Some weight is positive."""
    cdef Rows rows = lend(X, None, weights, "euclidean")
    cdef Scope scope = open_scope(&rows.run.arena)
    cdef Columns columns
    with nogil:
        rows.open()
        describe_columns(rows, &columns, True, scope.memory)
    statistics = np.array(<double[:4, :rows.d]>columns.low)
    close_scope(&scope)
    return statistics


def divisors(X, double[:, ::1] statistics, bint by_range):
    """For `standardize`, from the statistics of all chunks. X is any rows of their type."""
    cdef Columns columns = Columns(low=&statistics[0, 0], high=&statistics[1, 0], mean=NULL, deviation=&statistics[3, 0])
    cdef double[::1] out = np.empty(statistics.shape[1])
    find_divisors(lend(X, None, None, "euclidean"), &columns, by_range, &out[0])
    return np.asarray(out)


def sample_by_cost(X, weights, values, scale, str metric, const int32_t[::1] labels, int64_t most, uint64_t seed):
    """Up to `most` rows, by their costs under some centers, and the weight that each stands for."""
    cdef Rows rows = lend(X, None, weights, metric), source = borrow_points(values, rows, scale)
    cdef Centers centers = centers_for(rows)
    cdef int64_t[::1] drawn = np.empty(most, np.int64)
    cdef double[::1] shares = np.empty(most)
    cdef int64_t count
    source.run, rows.run.random_state = rows.run, scramble(seed)
    with nogil:
        rows.open()
        source.open()
        if rows.metric.unit:
            survey(rows)
        elif rows.weights is not None:
            survey(rows.weights)
        centers.read(source)
        count = draw_by_cost(centers, &labels[0], most, &drawn[0], &shares[0])
    return np.asarray(drawn[:count]), np.asarray(shares[:count])


def tally(X, weights, values, scale, str metric, Extent whole):
    """Each cluster's counts and exact sums, on the grid of the whole input, and the inertia. They add up over chunks."""
    cdef Rows rows = lend(X, None, weights, metric), source = borrow_points(values, rows, scale)
    cdef Centers centers = centers_for(rows)
    cdef Tally held = Tally.__new__(Tally)
    cdef double inertia
    cdef int32_t[::1] labels = np.empty(rows.n, np.int32)
    held.rows, source.run = rows, rows.run
    cdef Assigner assigner = assigner_for(centers, source.n, rows.n, ONCE, held)
    with nogil:
        rows.open()
        source.open()
        if rows.metric.unit:
            survey(rows)
        span_whole(rows, whole)
        centers.read(source)
        held.allocate(source.n)
        held.clear()
        assigner.allocate(1)
        assigner.restart(&labels[0], 0, rows.n)
        assigner.sweep()
        held.merge()
        inertia = inertia_of(rows, &centers.points, assigner.labels)
    return *export_tally(held), inertia
