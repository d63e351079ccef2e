"""Hartigan's moves: a row changes cluster if that lowers the inertia once both means have followed.

A row pulls its own mean towards itself, so in small clusters Lloyd's algorithm misses some of these.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .arena cimport Scope, close_scope, open_scope, take
from .distance cimport between
from .kernels cimport km_batch, km_points
from .rows cimport Rows, unit_weight, weight_of
from .tuning cimport HARTIGAN_PASSES

cdef enum:
    ROWS = 32  # measured against all means at a time


cdef struct Pass:
    int k
    km_points means  # as the moves change them
    double* weights
    double* point
    double* columns  # some rows, transposed
    double* raw  # from those to each mean


cdef int move_rows(Lloyd lloyd) except -1 nogil:
    """For Euclidean distance. The centers are the means of the labels, before and after. Returns whether any moved."""
    cdef Scope scope = open_scope(&lloyd.centers.rows.run.arena)
    cdef int64_t k = lloyd.centers.k, stride = lloyd.centers.points.stride
    cdef double* memory = <double*>take(scope.memory, (k + 1 + ROWS) * stride + k * (1 + ROWS), sizeof(double))
    cdef Pass state = Pass(k, lloyd.centers.rows.points(memory), NULL, memory + k * stride, NULL, NULL)
    cdef int done = 0, c
    state.columns = state.point + stride
    state.raw = state.columns + ROWS * stride
    state.weights = state.raw + k * ROWS
    while done < HARTIGAN_PASSES:
        memcpy(state.means.values, lloyd.centers.points.values, k * stride * sizeof(double))
        for c in range(k):
            state.weights[c] = lloyd.tally.weight(c) * unit_weight(lloyd.centers.rows)
        if not make_pass(lloyd, lloyd.centers.rows, &state):
            break
        lloyd.tally.merge()
        lloyd.updater.update(lloyd.assigner.labels)
        done += 1
    close_scope(&scope)
    return done > 0


cdef int64_t make_pass(Lloyd lloyd, Rows rows, Pass* state) noexcept nogil:
    cdef int64_t start = 0, moved = 0
    cdef double unit = unit_weight(rows), weight, own_raw
    cdef const double* weights = state.weights
    cdef int32_t own, other
    cdef km_batch* batch
    cdef int count, i
    while start < rows.n:
        count = min(<int64_t>min(<int>ROWS, rows.capacity), rows.n - start)
        batch = rows.fetch(0, start, NULL, count)
        rows.run.kernels.transpose(batch, state.columns)
        rows.run.kernels.tabulate(state.columns, count, rows.d, &state.means, state.k, state.raw, ROWS)
        for i in range(count):
            own, weight = lloyd.assigner.labels[start + i], weight_of(rows, start + i) * unit
            own_raw = state.raw[own * ROWS + i]
            for other in range(state.k if 0 < weight < weights[own] * (1 - 1e-6) else 0):
                if ((other != own) & pays(own_raw, weights[own], state.raw[other * ROWS + i], weights[other], weight)
                        and move_row(rows, state, start + i, weight, own, other)):
                    lloyd.assigner.relabel(start + i, other)
                    moved += 1
                    break
        start += count
    return moved


cdef inline bint pays(double own_raw, double own_weight, double raw, double other_weight, double weight) noexcept nogil:
    return raw * (other_weight * (own_weight - weight)) < own_raw * (own_weight * (1 - 1e-9) * (other_weight + weight))


cdef bint move_row(Rows rows, Pass* state, int64_t row, double weight, int own, int other) noexcept nogil:
    """If it still pays with the means as they are now."""
    cdef double* left = state.means.values + own * rows.stride
    cdef double* joined = state.means.values + other * rows.stride
    cdef double* weights = state.weights
    rows.read(0, row, state.point)
    if not pays(between(rows, state.point, left), weights[own], between(rows, state.point, joined), weights[other], weight):
        return False
    weights[own], weights[other] = weights[own] - weight, weights[other] + weight
    rows.run.kernels.approach(left, state.point, -weight, weights[own], &state.means, NULL)
    rows.run.kernels.approach(joined, state.point, weight, weights[other], &state.means, NULL)
    return True
