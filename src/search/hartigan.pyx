"""Hartigan's moves: a row changes cluster if that lowers the inertia once both means have followed.

A row pulls its own mean towards itself, so in small clusters Lloyd's algorithm misses some of these.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..data.reader cimport fetch, read_row
from ..data.referee cimport points_for, raw_between
from ..data.rows cimport Rows, weight_factor, weight_of
from ..lloyd.sweep cimport Sweep
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_batch, km_points
from .search_tuning cimport HARTIGAN_PASSES

cdef enum:
    ROWS = 32  # measured against all means at a time


cdef struct HartiganPass:
    km_points means  # as the moves change them
    double* weights
    double* point
    double* columns  # some rows, transposed
    double* raw  # from those to each mean


cdef int move_single_rows(Lloyd lloyd) except -1 nogil:
    """For Euclidean distance. The centers are the means of the labels, before and after. Returns whether any moved."""
    cdef Scope scope = open_scope(&lloyd.sweep.context.arena)
    cdef int64_t k = lloyd.sweep.centers.k, stride = lloyd.sweep.centers.points.stride
    cdef HartiganPass state
    cdef int done = 0, c
    state.means = points_for(lloyd.sweep.rows, <double*>alloc(scope.memory, k * stride, sizeof(double)), NULL)
    state.point = <double*>alloc(scope.memory, (1 + ROWS) * stride, sizeof(double))
    state.raw = <double*>alloc(scope.memory, k * (ROWS + 1), sizeof(double))
    state.columns, state.weights = state.point + stride, state.raw + k * ROWS
    while done < HARTIGAN_PASSES:
        memcpy(state.means.values, lloyd.sweep.centers.points.values, k * stride * sizeof(double))
        for c in range(k):
            state.weights[c] = lloyd.sweep.stats.weight(c) * weight_factor(lloyd.sweep.rows)
        if not make_pass(lloyd.sweep, lloyd.sweep.context, lloyd.sweep.rows, &state):
            break
        lloyd.sweep.stats.merge()
        lloyd.updater.update(lloyd.sweep.labels)
        done += 1
    close_scope(&scope)
    return done > 0


cdef int64_t make_pass(Sweep sweep, Context context, const Rows* rows, HartiganPass* state) noexcept nogil:
    cdef int64_t start = 0, moved = 0
    cdef double factor = weight_factor(rows), weight, own_raw
    cdef const double* weights = state.weights
    cdef int32_t own, other
    cdef km_batch* batch
    cdef int k = sweep.centers.k, count, i
    while start < rows.n:
        count = min(<int64_t>min(<int>ROWS, rows.batch_rows), rows.n - start)
        batch = fetch(context, rows, 0, start, NULL, count)
        context.kernels.transpose(batch, state.columns)
        context.kernels.tabulate(state.columns, count, rows.d, &state.means, k, state.raw, ROWS)
        for i in range(count):
            own, weight = sweep.labels[start + i], weight_of(rows, start + i) * factor
            own_raw = state.raw[own * ROWS + i]
            if not 0 < weight < weights[own] * (1 - 1e-6):  # it has no weight or, but for rounding, all of its cluster's
                continue
            for other in range(k):
                if ((other != own) & pays(own_raw, weights[own], state.raw[other * ROWS + i], weights[other], weight)
                        and move_row(sweep, state, start + i, weight, own, other)):
                    moved += 1
                    break
        start += count
    return moved


cdef inline bint pays(double own_raw, double own_weight, double raw, double other_weight, double weight) noexcept nogil:
    """Hartigan's test, without divisions. The 1e-9 keeps rounding errors from moving a tied row back and forth."""
    return raw * (other_weight * (own_weight - weight)) < own_raw * (own_weight * (1 - 1e-9) * (other_weight + weight))


cdef bint move_row(Sweep sweep, HartiganPass* state, int64_t row, double weight, int own, int other) noexcept nogil:
    """Moves a row if that still pays with the means as they are now. Returns whether it has."""
    cdef double* left = state.means.values + own * state.means.stride
    cdef double* joined = state.means.values + other * state.means.stride
    cdef double* weights = state.weights
    read_row(sweep.context, sweep.rows, 0, row, state.point)
    if not pays(raw_between(sweep.context, sweep.rows, state.point, left), weights[own],
                raw_between(sweep.context, sweep.rows, state.point, joined), weights[other], weight):
        return False
    weights[own], weights[other] = weights[own] - weight, weights[other] + weight
    sweep.context.kernels.update_mean(left, state.point, -weight, weights[own], &state.means, NULL)
    sweep.context.kernels.update_mean(joined, state.point, weight, weights[other], &state.means, NULL)
    sweep.relabel(row, other)
    return True
