"""Laying out the grid of limbs for exact sums. kernels/sums.h adds to them."""

from libc.math cimport frexp, isfinite, ldexp
from libc.string cimport memset

from .arena cimport Memory, take, zeros
from .kernels cimport ceil_div, clamp, round_up
from .tuning cimport PRIVATE_SUM_BYTES

cdef enum:
    CLEARED_PER_TASK = 262144  # values


cdef Span span_of(km_digits digits) noexcept nogil:
    cdef Span span = Span(0, 1)
    frexp(digits.largest, &span.top)
    if isfinite(digits.finest):
        frexp(digits.finest, &span.bottom)
    span.bottom -= 1
    return span


cdef int allocate_sums(Sums* sums, Rows rows, int k, Span values, int target, Span factors,
                       Memory* memory) except -1 nogil:
    """Room for all rows, whose values are first scaled to just below 2^target and then multiplied by their factors."""
    cdef int shift = clamp(target - values.top, -1000, 1000), row_bits = 0, thread, limb
    cdef int top = values.top + shift + factors.top
    cdef int bottom = max(values.bottom + shift + factors.bottom, -1074)
    frexp(rows.population, &row_bits)
    cdef int width = min(50, 52 - row_bits)  # a row adds up to two pieces to a limb, which has 53 bits
    cdef km_sums view
    view.limbs = max(1, ceil_div(top - bottom, width))
    view.stride = round_up(rows.d, rows.run.kernels.lanes // 2)
    view.gain = ldexp(1, shift)
    view.rounder = <double*>take(memory, view.limbs, sizeof(double))
    for limb in range(view.limbs):
        view.rounder[limb] = ldexp(1.5, 52 + max(top - (limb + 1) * width, -1074))
    sums.k = k
    sums.size = view.limbs * view.stride
    sums.copies = rows.run.threads if <double>k * sums.size * sizeof(double) <= PRIVATE_SUM_BYTES else 1
    view.locks = <char*>zeros(memory, k, 1) if sums.copies < rows.run.threads else NULL
    sums.views = <km_sums*>take(memory, rows.run.threads, sizeof(km_sums))
    for thread in range(rows.run.threads):
        if thread < sums.copies:
            view.values = <double*>take(memory, k * sums.size, sizeof(double))
        sums.views[thread] = view
    return 0


cdef int clear_sums(Sums* sums, Rows rows) except -1 nogil:
    return rows.run.spread(clear_task, sums, ceil_div(sums.k * sums.size, CLEARED_PER_TASK), sums.k * sums.size)


cdef void clear_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Sums* sums = <Sums*>context
    cdef int64_t start = index * CLEARED_PER_TASK, count = min(<int64_t>CLEARED_PER_TASK, sums.k * sums.size - start)
    cdef int copy
    for copy in range(sums.copies):
        memset(sums.views[copy].values + start, 0, count * sizeof(double))


cdef void gather_sums(Sums* sums, int64_t cluster) noexcept nogil:
    """Moves what the threads have added to a cluster into the first view."""
    cdef int64_t size = sums.size, j
    cdef double* total = sums.views[0].values + cluster * size
    cdef double* part
    cdef int copy
    for copy in range(1, sums.copies):
        part = sums.views[copy].values + cluster * size
        for j in range(size):
            total[j] += part[j]
            part[j] = 0


cdef double first_column(Sums* sums, int64_t cluster, double* low) noexcept nogil:
    """A gathered sum, times the gain, as a float64 and the remainder."""
    cdef const double* limbs = sums.views[0].values + cluster * sums.size
    cdef double high = 0, rest = 0, piece, total, part
    cdef int limb
    for limb in range(sums.views[0].limbs):
        piece = limbs[limb * sums.views[0].stride]
        total = high + piece
        part = total - high
        rest += (high - (total - part)) + (piece - part)
        high = total
    low[0] = rest - ((high + rest) - high)
    return high + rest
