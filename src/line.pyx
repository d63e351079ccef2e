"""Sorting the rows of one column, by radix, and joining equal ones."""

from libc.math cimport ldexp
from libc.stdint cimport uint64_t

from .arena cimport Memory, Scope, close_scope, open_scope, take, zeros
from .kernels cimport clamp, km_batch
from .rows cimport unit_weight, value_at, weight_of
from .run cimport heed
from .sums cimport span_of

cdef enum:
    BITS = 11  # in a digit; its counters stay in the first-level cache
    DIGITS = 6
    VALUE_TOP = 450  # squares, times the weight of 2^63 rows, do not overflow


cdef union Bits:
    double value
    uint64_t key


cdef struct Keys:
    uint64_t* keys  # in the order of the values
    double* weights  # or NULL


cdef int sort_column(Rows rows, Line* line, Memory* memory) except -1 nogil:
    line.values = <double*>take(memory, rows.n, sizeof(double))
    line.weights = <double*>take(memory, rows.n, sizeof(double))
    line.gain = ldexp(1, clamp(VALUE_TOP - span_of(rows.digits).top, -1000, 1000))
    cdef Scope scope = open_scope(&rows.run.arena)
    cdef Keys first = Keys(<uint64_t*>line.values, NULL)
    cdef Keys second = Keys(<uint64_t*>take(scope.memory, rows.n, sizeof(uint64_t)), NULL)
    cdef int64_t* counts = <int64_t*>zeros(scope.memory, DIGITS << BITS, sizeof(int64_t))
    cdef int digit
    if rows.weight != NULL:
        first.weights, second.weights = line.weights, <double*>take(scope.memory, rows.n, sizeof(double))
    cdef int64_t count = read_keys(rows, line.gain, first, counts)
    for digit in range(DIGITS):
        if counts[(digit << BITS) + digit_of(first.keys[0], digit)] < count:
            distribute(rows, first, second, count, digit, counts + (digit << BITS))
            first, second = second, first
    join_equal(rows, first, count, line)
    close_scope(&scope)
    return rows.run.check()


cdef inline int64_t digit_of(uint64_t key, int digit) noexcept nogil:
    return key >> (digit * BITS) & ((1 << BITS) - 1)


cdef int64_t read_keys(Rows rows, double gain, Keys out, int64_t* counts) except -1 nogil:
    """Also counts each digit's values. Returns the number of keys."""
    cdef int64_t start = 0, count = 0
    cdef double unit = unit_weight(rows), weight
    cdef km_batch* batch
    cdef Bits bits
    cdef int digit, i
    while start < rows.n:
        batch = rows.fetch(0, start, NULL, min(<int64_t>rows.capacity, rows.n - start))
        for i in range(batch.count):
            heed(rows.run, start + i)
            weight = weight_of(rows, start + i)
            if weight > 0:
                bits.value = value_at(batch.row[i], batch.wide, 0) * gain + 0.0  # which turns -0 into 0
                out.keys[count] = bits.key ^ (-(bits.key >> 63) | <uint64_t>1 << 63)
                for digit in range(DIGITS):
                    counts[(digit << BITS) + digit_of(out.keys[count], digit)] += 1
                if out.weights != NULL:
                    out.weights[count] = max(weight * unit, 1e-300)
                count += 1
        start += batch.count
    return count


cdef int distribute(Rows rows, Keys source, Keys out, int64_t count, int digit, int64_t* places) except -1 nogil:
    cdef int64_t total = 0, at, i
    for i in range(1 << BITS):
        places[i], total = total, total + places[i]
    for i in range(count):
        at = places[digit_of(source.keys[i], digit)]
        places[digit_of(source.keys[i], digit)] = at + 1
        out.keys[at] = source.keys[i]
        if source.weights != NULL:
            out.weights[at] = source.weights[i]
        heed(rows.run, i)
    return 0


cdef int join_equal(Rows rows, Keys source, int64_t count, Line* line) except -1 nogil:
    """`source` may lie in the line's own memory."""
    cdef uint64_t key, last = 0  # the key of no finite value
    cdef int64_t at = -1, i
    cdef double weight
    cdef Bits bits
    for i in range(count):
        key, weight = source.keys[i], source.weights[i] if source.weights != NULL else 1
        if key == last:
            line.weights[at] += weight
        else:
            at += 1
            bits.key, last = key ^ (-(~key >> 63) | <uint64_t>1 << 63), key
            line.values[at], line.weights[at] = bits.value, weight
        heed(rows.run, i)
    line.count = at + 1
    return 0
