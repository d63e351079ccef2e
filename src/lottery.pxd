from libc.stdint cimport int64_t

from .arena cimport Memory
from .rows cimport Rows


cdef enum:
    CHUNK = 1024  # rows that share an entry of `totals`


# Draws rows with chances in proportion to their weight times their `mass`.
cdef struct Lottery:
    double* mass
    double* totals
    int64_t chunks


cdef int open_lottery(Lottery* lottery, Rows rows, Memory* memory) except -1 nogil
cdef int even_chances(Lottery* lottery, Rows rows) except -1 nogil
cdef void recount(Lottery* lottery, Rows rows, int64_t chunk) noexcept nogil
cdef int draw_rows(Lottery* lottery, Rows rows, int count, int64_t* drawn) except -1 nogil
