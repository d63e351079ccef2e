"""Which rows the empty clusters should take."""

from libc.string cimport memcpy

from .arena cimport Scope, close_scope, open_scope, take
from .distance cimport between, closest_to_row, measure_labelled
from .kernels cimport km_points
from .metric cimport cost_of
from .rows cimport weight_of
from .run cimport heed


cdef int find_donors(Centers centers, const int32_t* labels, int64_t* members, int64_t* donor) except -1 nogil:
    """Finds for each cluster with no `members` the farthest row that would be strictly nearer to a center of its own.

    A row is passed over if it is the last of its cluster, or if a row taken earlier serves it as well. `donor` gets a row
    or -1 for every cluster, and the answer is the number of rows.
    """
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    cdef int64_t stride = centers.points.stride, size = 0, row, i
    cdef int c, wanted = 0, found = 0
    for c in range(centers.k):
        donor[c] = -1
        wanted += members[c] == 0
    cdef double* raw = <double*>take(scope.memory, centers.rows.n, sizeof(double))
    cdef int64_t* heap = <int64_t*>take(scope.memory, centers.rows.n, sizeof(int64_t))
    cdef int32_t* empty = <int32_t*>take(scope.memory, wanted, sizeof(int32_t))
    cdef double* point = <double*>take(scope.memory, (wanted + 2) * stride, sizeof(double))
    cdef double* value = point + stride
    cdef double* taken = value + stride
    cdef double own = 0
    cdef double norms[2]
    cdef km_points founded = centers.rows.points(NULL)
    founded.norms = norms

    for c in range(centers.k):
        if members[centers.order[c]] == 0:
            empty[found] = centers.order[c]
            found += 1
    measure_labelled(centers.rows, &centers.points, labels, raw)
    for row in range(centers.rows.n):
        heap[size] = row
        size += cost_of(centers.rows.metric, raw[row]) > 0 and weight_of(centers.rows, row) > 0
        heed(centers.rows.run, row)
    for i in range(size // 2 - 1, -1, -1):
        sink(heap, size, i, raw)
        heed(centers.rows.run, i)

    found = 0
    while found < wanted and size > 0:
        row, size = heap[0], size - 1
        heap[0] = heap[size]
        sink(heap, size, 0, raw)
        centers.rows.run.check()
        if members[labels[row]] == 1:
            continue
        centers.rows.read(0, row, point)
        memcpy(value, point, stride * sizeof(double))
        centers.prepare(value, taken + found * stride)
        founded.values = taken + found * stride
        centers.rows.renew(&founded, 0)
        closest_to_row(centers.rows, row, &founded, 1, &own)  # as the next sweep will measure it, or this might never end
        own = cost_of(centers.rows.metric, own)
        if not own < cost_of(centers.rows.metric, raw[row]):
            break
        for c in range(found - 1, -1, -1):  # a copy of this row would have been taken last
            if cost_of(centers.rows.metric, between(centers.rows, point, taken + c * stride)) <= own:
                break
        else:
            donor[empty[found]] = row
            members[labels[row]] -= 1
            found += 1
    close_scope(&scope)
    return found


cdef inline bint farther(int64_t row, int64_t other, const double* raw) noexcept nogil:
    return raw[row] > raw[other] or (raw[row] == raw[other] and row < other)


cdef inline void sink(int64_t* heap, int64_t size, int64_t at, const double* raw) noexcept nogil:
    cdef int64_t row = heap[at], child = 2 * at + 1
    while child < size:
        child += child + 1 < size and farther(heap[child + 1], heap[child], raw)
        if not farther(heap[child], row, raw):
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = row
