from libc.stdint cimport int64_t, uint64_t

from ..data.metric cimport Metric, distance_of
from ..runtime.context cimport set_flag


# Where a query writes the distances that users see.
cdef struct Output:
    void* values
    bint float32
    bint nonfinite  # gets set if some distance is not finite


cdef inline void write_distances(Metric metric, const double* raw, int64_t count, Output* out, int64_t at) noexcept nogil:
    """Converts raw distances, and writes them from position `at` on."""
    cdef const uint64_t* bits = <const uint64_t*>raw
    cdef void* values = out.values
    cdef uint64_t signs = 0
    cdef int64_t c
    # Infinity and NaN have an exponent of all ones, so adding 1 to it carries into the sign. A NaN may also have the sign
    # set already. No finite raw distance is negative.
    for c in range(count):
        signs |= bits[c] + (<uint64_t>1 << 52) | bits[c]
    if out.float32:
        for c in range(count):
            (<float*>values)[at + c] = <float>distance_of(metric, raw[c])
    else:
        for c in range(count):
            (<double*>values)[at + c] = distance_of(metric, raw[c])
    if signs >> 63:
        set_flag(&out.nonfinite)
