"""Choosing the rows that empty clusters should take."""

from libc.string cimport memcpy

from ..data.costs cimport measure_labelled
from ..data.metric cimport cost_of
from ..data.reader cimport read_row
from ..data.referee cimport nearest_to_row, points_for, raw_between, update_norm
from ..data.rows cimport weight_of
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.context cimport poll_interrupt
from ..runtime.kernels cimport km_points


cdef int find_donors(Context context, const Rows* rows, Centers centers, const int32_t* labels, int64_t* members,
                     int64_t* donor) except -1 nogil:
    """For each cluster with no `members`, finds the farthest row that would be strictly nearer to a center of its own.

    A row is passed over if it is the last of its cluster, or if a row that was taken earlier serves it as well.
    `donor` gets a row or -1 for every cluster, and each row found is subtracted from `members`. Returns how many are found.
    """
    cdef Scope scope = open_scope(&context.arena)
    cdef int64_t stride = rows.stride, size = 0, row, i
    cdef int32_t* empty = <int32_t*>alloc(scope.memory, centers.k, sizeof(int32_t))
    cdef int c, wanted = 0, found = 0
    for c in range(centers.k):
        donor[c], empty[wanted] = -1, centers.order[c]
        wanted += members[centers.order[c]] == 0
    cdef double* raw = <double*>alloc(scope.memory, rows.n, sizeof(double))
    cdef int64_t* heap = <int64_t*>alloc(scope.memory, rows.n, sizeof(int64_t))  # row numbers, with the farthest on top
    # One buffer holds the present row, a copy of it for `prepare` to overwrite, and a center for each empty cluster.
    cdef double* point = <double*>alloc(scope.memory, (wanted + 2) * stride, sizeof(double))
    cdef double* value = point + stride
    cdef double* taken = value + stride  # the centers that the rows found so far would become
    cdef double own = 0
    cdef double norms[2]
    cdef km_points founded

    measure_labelled(context, rows, &centers.points, labels, raw)
    for row in range(rows.n):
        heap[size] = row
        size += cost_of(rows.metric, raw[row]) > 0 and weight_of(rows, row) > 0
        poll_interrupt(context, row)
    for i in range(size // 2 - 1, -1, -1):
        sift_down(heap, size, i, raw)
        poll_interrupt(context, i)

    while found < wanted and size > 0:
        row, size = heap[0], size - 1
        heap[0] = heap[size]
        sift_down(heap, size, 0, raw)
        context.check_interrupt()
        if members[labels[row]] == 1:
            continue
        read_row(context, rows, 0, row, point)
        founded = points_for(rows, taken + found * stride, norms)
        centers.prepare(<double*>memcpy(value, point, stride * sizeof(double)), founded.values)
        update_norm(context, rows, &founded, 0)
        # The row is measured just as the next sweep will measure it. Otherwise it might return to its old cluster forever.
        nearest_to_row(context, rows, row, &founded, 1, &own)
        own = cost_of(rows.metric, own)
        if not own < cost_of(rows.metric, raw[row]):
            break
        for c in range(found - 1, -1, -1):  # backwards, because a copy of this row would have been taken last
            if cost_of(rows.metric, raw_between(context, rows, point, taken + c * stride)) <= own:
                break
        else:
            donor[empty[found]] = row
            members[labels[row]] -= 1
            found += 1
    close_scope(&scope)
    return found


cdef inline bint is_farther(int64_t row, int64_t other, const double* raw) noexcept nogil:
    return raw[row] > raw[other] or (raw[row] == raw[other] and row < other)


cdef inline void sift_down(int64_t* heap, int64_t size, int64_t at, const double* raw) noexcept nogil:
    """This heap breaks ties by row number and needs no copy of the distances, unlike the one in runtime/heap.pyx."""
    cdef int64_t row = heap[at], child = 2 * at + 1
    while child < size:
        child += child + 1 < size and is_farther(heap[child + 1], heap[child], raw)
        if not is_farther(heap[child], row, raw):
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = row
