"""The memory and the grid of limbs for exact sums. kernels/update/exact_sums.h explains them, and adds to them."""

from libc.math cimport frexp, isfinite, ldexp
from libc.string cimport memset

from ..runtime.arena cimport alloc, alloc_zeroed
from ..runtime.arithmetic cimport MAX_EXPONENT, ceil_div, clamp, round_up
from ..runtime.tuning cimport PRIVATE_SUM_BYTES

cdef enum:
    VALUES_PER_TASK = 262144
    MANTISSA_BITS = 52
    MIN_EXPONENT = -1074  # of the smallest positive float64
    MAX_LIMB_BITS = 50  # a piece is cut off by adding 1.5 * 2^52 units, which needs the piece to be well below 2^51


cdef Exponents exponents_of(km_value_range values) noexcept nogil:
    cdef Exponents exponents = Exponents(0, 1)
    frexp(values.largest, &exponents.top)
    if isfinite(values.finest):
        frexp(values.finest, &exponents.bottom)
    exponents.bottom -= 1
    return exponents


cdef int allocate_sums(Context context, ExactSums* sums, int k, const Rows* rows, int64_t d, Exponents values, int target,
                       Exponents weights, Memory* memory) except -1 nogil:
    """Allocates sums of d columns, with enough spare bits for as many terms as the rows' Ranges count.

    The kernel scales the values to just below 2^target, and then multiplies them by weights with the given exponents.
    """
    cdef int shift = clamp(target - values.top, -MAX_EXPONENT, MAX_EXPONENT), row_bits = 0, thread, limb
    cdef int top = values.top + shift + weights.top
    cdef int bottom = max(values.bottom + shift + weights.bottom, <int>MIN_EXPONENT)
    frexp(rows.ranges.n_rows, &row_bits)
    cdef int width = min(<int>MAX_LIMB_BITS, MANTISSA_BITS - row_bits)  # a row adds up to two pieces to a limb of 53 bits
    cdef km_sums view
    view.limbs = max(1, ceil_div(top - bottom, width))
    view.stride = round_up(d, context.kernels.lanes // 2)  # `lanes` counts float32 values, and the limbs are float64
    view.factor = ldexp(1, shift)
    view.rounder = <double*>alloc(memory, view.limbs, sizeof(double))
    for limb in range(view.limbs):
        view.rounder[limb] = ldexp(1.5, MANTISSA_BITS + max(top - (limb + 1) * width, <int>MIN_EXPONENT))
    sums.k, sums.size = k, view.limbs * view.stride
    sums.copies = context.threads if <double>k * sums.size * sizeof(double) <= PRIVATE_SUM_BYTES else 1
    view.locks = <char*>alloc_zeroed(memory, k, 1) if sums.copies < context.threads else NULL
    sums.views = <km_sums*>alloc(memory, context.threads, sizeof(km_sums))
    for thread in range(context.threads):
        if thread < sums.copies:
            view.values = <double*>alloc(memory, k * sums.size, sizeof(double))
        sums.views[thread] = view
    return 0


cdef int clear_sums(Context context, ExactSums* sums) except -1 nogil:
    """Sets the sums to zero, if they have been allocated."""
    if sums.views != NULL:
        context.parallel_for(clear_task, sums, sums.k * sums.size, VALUES_PER_TASK, sums.k * sums.size)
    return 0


cdef void clear_task(Context context, void* sums, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int copy
    for copy in range((<ExactSums*>sums).copies):
        memset((<ExactSums*>sums).views[copy].values + start, 0, (end - start) * sizeof(double))


cdef void gather_sums(ExactSums* sums, int64_t cluster) noexcept nogil:
    """Moves what the other threads have added to a cluster into the first view."""
    cdef int64_t size = sums.size, j
    cdef double* total = sums.views[0].values + cluster * size
    cdef double* part
    cdef int copy
    for copy in range(1, sums.copies):
        part = sums.views[copy].values + cluster * size
        for j in range(size):
            total[j] += part[j]
            part[j] = 0


cdef double sum_of_first_column(ExactSums* sums, int64_t cluster, double* low) noexcept nogil:
    """Adds up the limbs of a gathered sum. The result is still scaled by `factor`, and `low` gets its rounding error."""
    cdef const double* limbs = sums.views[0].values + cluster * sums.size
    cdef double high = 0, rest = 0, piece, total, part
    cdef int limb
    for limb in range(sums.views[0].limbs):  # by Knuth's two-sum
        piece = limbs[limb * sums.views[0].stride]
        total = high + piece
        part = total - high
        rest += (high - (total - part)) + (piece - part)
        high = total
    low[0] = rest - ((high + rest) - high)
    return high + rest
