"""Sorting the values of one column by a radix sort, and merging equal ones."""

from libc.math cimport ldexp
from libc.stdint cimport uint64_t

from ..data.batch cimport value_at
from ..data.reader cimport fetch
from ..data.rows cimport weight_factor, weight_of
from ..runtime.arena cimport Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport MAX_EXPONENT, TINY, clamp
from ..runtime.context cimport poll_interrupt
from ..runtime.kernels cimport km_batch
from ..update.exact_sums cimport exponents_of

cdef enum:
    BITS = 11  # in a digit; its counters stay in the first-level cache
    DIGITS = 6  # cover 64 bits
    VALUE_EXPONENT = 450  # values are scaled to this power of two; their squares, times 2^63 rows, do not overflow


cdef union Bits:
    double value
    uint64_t key


cdef struct Keys:
    uint64_t* keys  # the values' bits, changed so that they sort as unsigned integers
    double* weights  # or NULL


cdef int sort_column(Context context, const Rows* rows, SortedColumn* column, Memory* memory) except -1 nogil:
    column.values = <double*>alloc(memory, rows.n, sizeof(double))
    column.weights = <double*>alloc(memory, rows.n, sizeof(double))
    column.factor = ldexp(1, clamp(VALUE_EXPONENT - exponents_of(rows.ranges.values).top, -MAX_EXPONENT, MAX_EXPONENT))
    cdef Scope scope = open_scope(&context.arena)
    cdef Keys first = Keys(<uint64_t*>column.values, NULL)
    cdef Keys second = Keys(<uint64_t*>alloc(scope.memory, rows.n, sizeof(uint64_t)), NULL)
    cdef int64_t* counts = <int64_t*>alloc_zeroed(scope.memory, DIGITS << BITS, sizeof(int64_t))
    cdef int digit
    if rows.weight != NULL:
        first.weights, second.weights = column.weights, <double*>alloc(scope.memory, rows.n, sizeof(double))
    cdef int64_t count = read_keys(context, rows, column.factor, first, counts)
    for digit in range(DIGITS):
        if counts[(digit << BITS) + digit_of(first.keys[0], digit)] < count:  # otherwise all keys share this digit
            distribute(context, first, second, count, digit, counts + (digit << BITS))
            first, second = second, first
    merge_equal(context, first, count, column)
    close_scope(&scope)
    return context.check_interrupt()


cdef inline int64_t digit_of(uint64_t key, int digit) noexcept nogil:
    return key >> (digit * BITS) & ((1 << BITS) - 1)


cdef int64_t read_keys(Context context, const Rows* rows, double factor, Keys out, int64_t* counts) except -1 nogil:
    """Makes a key for each row of positive weight, and counts the values of each digit. Returns the number of keys."""
    cdef int64_t start = 0, count = 0
    cdef double scaling = weight_factor(rows), weight
    cdef km_batch* batch
    cdef Bits bits
    cdef int digit, i
    while start < rows.n:
        batch = fetch(context, rows, 0, start, NULL, rows.n - start)
        for i in range(batch.count):
            poll_interrupt(context, start + i)
            weight = weight_of(rows, start + i)
            if weight > 0:
                bits.value = value_at(batch, i, 0) * factor + 0.0  # adding 0 turns -0 into 0
                out.keys[count] = bits.key ^ (-(bits.key >> 63) | <uint64_t>1 << 63)
                for digit in range(DIGITS):
                    counts[(digit << BITS) + digit_of(out.keys[count], digit)] += 1
                if out.weights != NULL:
                    out.weights[count] = max(weight * scaling, TINY)
                count += 1
        start += batch.count
    return count


cdef int distribute(Context context, Keys source, Keys out, int64_t count, int digit, int64_t* places) except -1 nogil:
    cdef int64_t total = 0, at, i
    for i in range(1 << BITS):
        places[i], total = total, total + places[i]
    for i in range(count):
        at = places[digit_of(source.keys[i], digit)]
        places[digit_of(source.keys[i], digit)] = at + 1
        out.keys[at] = source.keys[i]
        if source.weights != NULL:
            out.weights[at] = source.weights[i]
        poll_interrupt(context, i)
    return 0


cdef int merge_equal(Context context, Keys source, int64_t count, SortedColumn* column) except -1 nogil:
    """`source` may lie in the column's own memory."""
    cdef uint64_t key, last = 0  # no finite value has this key
    cdef int64_t at = -1, i
    cdef double weight
    cdef Bits bits
    for i in range(count):
        key, weight = source.keys[i], source.weights[i] if source.weights != NULL else 1
        if key == last:
            column.weights[at] += weight
        else:
            at += 1
            bits.key, last = key ^ (-(~key >> 63) | <uint64_t>1 << 63), key
            column.values[at], column.weights[at] = bits.value, weight
        poll_interrupt(context, i)
    column.count = at + 1
    return 0
