from libc.stdint cimport int64_t

from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context

cdef enum:
    SAMPLER_CHUNK = 1024  # rows that share an entry of `totals`


# Draws rows with chances in proportion to their weight times their `mass`.
cdef struct Sampler:
    const Rows* rows
    double* mass
    double* totals  # the sum of the chances in each chunk of rows
    int64_t chunks


cdef int open_sampler(Context context, Sampler* sampler, const Rows* rows, Memory* memory) except -1 nogil
cdef int reset_masses(Context context, Sampler* sampler) except -1 nogil
cdef void update_total(Context context, Sampler* sampler, int64_t chunk) noexcept nogil
cdef int draw_rows(Context context, const Sampler* sampler, int count, int64_t* drawn) except -1 nogil
