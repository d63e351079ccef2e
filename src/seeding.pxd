cimport cython
from libc.stdint cimport int32_t

from .centers cimport Centers
from .columns cimport Columns
from .plusplus cimport PlusPlus
from .rows cimport Rows


cdef enum Start:
    PLUSPLUS
    RANDOM
    BOUNDS
    GIVEN


@cython.final
@cython.no_gc
cdef class Seeder:
    cdef Centers centers
    cdef Start start
    cdef Rows given  # k rows for each restart
    cdef PlusPlus plusplus
    cdef Columns columns

    cdef int allocate(self) except -1 nogil
    cdef int seed(self, int restart, int32_t* scratch) except -1 nogil


cdef Seeder seeder_for(Centers centers, object init)
cdef int seed_rows(Centers centers) except -1 nogil
