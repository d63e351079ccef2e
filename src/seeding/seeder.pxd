cimport cython
from libc.stdint cimport int32_t

from ..data.centers cimport Centers
from ..data.column_stats cimport ColumnStats
from ..data.dataset cimport Dataset
from ..runtime.context cimport Context
from .kmeans_plusplus cimport KMeansPlusPlus


cdef enum Start:
    KMEANS_PLUSPLUS
    RANDOM_ROWS
    WITHIN_BOUNDS
    GIVEN_CENTERS


@cython.final
cdef class Seeder:
    cdef Context context
    cdef Centers centers
    cdef Start start
    cdef Dataset given  # k rows for each restart
    cdef KMeansPlusPlus plusplus
    cdef ColumnStats columns

    cdef int seed(self, int restart, int32_t* scratch) except -1 nogil


cdef Seeder new_seeder(Context context, Centers centers, object init)
cdef int seed_from_rows(Context context, Centers centers) except -1 nogil
