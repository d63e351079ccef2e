"""Hartigan's moves: a row changes cluster if that lowers the inertia once both means have followed.

A row pulls its own mean towards itself, so in small clusters Lloyd's algorithm misses some of these.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..data.reader cimport fetch, read_row
from ..data.referee cimport points_for
from ..data.rows cimport Rows, weight_factor, weight_of
from ..lloyd.sweep cimport Sweep
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_points
from .search_tuning cimport HARTIGAN_MARGIN, HARTIGAN_PASSES

cdef enum:
    ROWS = 32  # measured against all means at a time


cdef struct HartiganPass:
    km_points means  # as the moves change them
    double* weights
    double* point
    double* columns  # some rows, transposed
    double* raw  # from those to each mean
    int32_t* numbers  # 0, 1 and so on: the list of all means
    int32_t* close  # the rows that are near to moving
    int n_close


cdef int move_single_rows(Lloyd lloyd) except -1 nogil:
    """For Euclidean distance. The centers are the means of the labels, before and after. Returns whether any moved.

    One move often brings about another, so a pass first lists the rows near a border, and then returns to those.
    """
    cdef Scope scope = open_scope(&lloyd.sweep.context.arena)
    cdef int64_t k = lloyd.sweep.centers.k, stride = lloyd.sweep.centers.points.stride
    cdef HartiganPass state
    cdef int done = 0, visits, c
    state.means = points_for(lloyd.sweep.rows, <double*>alloc(scope.memory, k * stride, sizeof(double)), NULL)
    state.point = <double*>alloc(scope.memory, (1 + ROWS) * stride, sizeof(double))
    state.raw = <double*>alloc(scope.memory, k * (ROWS + 1), sizeof(double))
    state.numbers = <int32_t*>alloc(scope.memory, k + lloyd.sweep.rows.n, sizeof(int32_t))
    state.columns, state.weights, state.close = state.point + stride, state.raw + k * ROWS, state.numbers + k
    while done < HARTIGAN_PASSES:
        memcpy(state.means.values, lloyd.sweep.centers.points.values, k * stride * sizeof(double))
        for c in range(k):
            state.weights[c], state.numbers[c] = lloyd.sweep.stats.weight(c) * weight_factor(lloyd.sweep.rows), c
        list_close_rows(lloyd.sweep, lloyd.sweep.context, lloyd.sweep.rows, &state)
        visits = 0
        while visits < HARTIGAN_PASSES and visit_close_rows(lloyd.sweep, lloyd.sweep.context, lloyd.sweep.rows, &state):
            visits += 1
        if not visits:
            break
        lloyd.sweep.stats.merge()
        lloyd.updater.update(lloyd.sweep.labels)
        done += 1
    close_scope(&scope)
    return done > 0


cdef void list_close_rows(Sweep sweep, Context context, const Rows* rows, HartiganPass* state) noexcept nogil:
    cdef double joining[ROWS]  # at least what it costs each row to join another cluster, for each unit of its weight
    cdef double leaving[ROWS]  # at most what it saves by leaving its own
    cdef const double* raw
    cdef int64_t start = 0
    cdef double share, held
    cdef int count, c, i
    state.n_close = 0
    while start < rows.n:
        count = min(<int64_t>min(<int>ROWS, rows.batch_rows), rows.n - start)
        context.kernels.transpose(fetch(context, rows, 0, start, NULL, count), state.columns)
        context.kernels.tabulate(state.columns, count, rows.d, &state.means, sweep.centers.k, state.raw, ROWS)
        for i in range(count):  # no row weighs more than 1
            c = sweep.labels[start + i]
            held = state.weights[c]
            leaving[i] = state.raw[c * ROWS + i] * held / (held - 1) if held > 1 else INFINITY
            joining[i] = state.raw[c * ROWS + i] = INFINITY
        for c in range(sweep.centers.k):
            raw, share = state.raw + c * ROWS, state.weights[c] / (state.weights[c] + 1)
            for i in range(count):
                joining[i] = min(raw[i] * share, joining[i])
        for i in range(count):
            state.close[state.n_close] = start + i
            state.n_close += not joining[i] > HARTIGAN_MARGIN * leaving[i]
        start += count


cdef int visit_close_rows(Sweep sweep, Context context, const Rows* rows, HartiganPass* state) noexcept nogil:
    """Returns how many have moved."""
    cdef const double* weights = state.weights
    cdef double factor = weight_factor(rows), weight
    cdef int32_t row, own, other
    cdef int moved = 0, i
    for i in range(state.n_close):
        row = state.close[i]
        own, weight = sweep.labels[row], weight_of(rows, row) * factor
        if not 0 < weight < weights[own] * (1 - 1e-6):  # it has no weight or, but for rounding, all of its cluster's
            continue
        context.kernels.measure_row(fetch(context, rows, 0, row, NULL, 1), 0, &state.means, state.numbers, sweep.centers.k,
                                    state.raw)
        for other in range(sweep.centers.k):
            if (other != own) & pays(state.raw[own], weights[own], state.raw[other], weights[other], weight):
                move_row(sweep, state, row, weight, own, other)
                moved += 1
                break
    return moved


cdef inline bint pays(double own_raw, double own_weight, double raw, double other_weight, double weight) noexcept nogil:
    """Hartigan's test, without divisions. The 1e-9 keeps rounding errors from moving a tied row back and forth."""
    return raw * (other_weight * (own_weight - weight)) < own_raw * (own_weight * (1 - 1e-9) * (other_weight + weight))


cdef void move_row(Sweep sweep, HartiganPass* state, int64_t row, double weight, int own, int other) noexcept nogil:
    cdef double* left = state.means.values + own * state.means.stride
    cdef double* joined = state.means.values + other * state.means.stride
    cdef double* weights = state.weights
    read_row(sweep.context, sweep.rows, 0, row, state.point)
    weights[own], weights[other] = weights[own] - weight, weights[other] + weight
    sweep.context.kernels.update_mean(left, state.point, -weight, weights[own], &state.means, NULL, NULL)
    sweep.context.kernels.update_mean(joined, state.point, weight, weights[other], &state.means, NULL, NULL)
    sweep.relabel(row, other)
