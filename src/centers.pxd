cimport cython
from libc.stdint cimport int32_t, int64_t

from .kernels cimport km_points
from .rows cimport Rows


@cython.final
@cython.no_gc
cdef class Centers:
    cdef Rows rows
    cdef int k
    cdef km_points points  # what the referee measures against
    cdef double* published  # what users see. Under cosine `points` is this given length 1 again; otherwise the same
    cdef bint lent  # `published` is an array of the caller's, set before `allocate`
    cdef bint rounded  # to float32
    cdef bint by_value  # ties go to the center that sorts first, not to the lowest index
    cdef int32_t* rank  # each center's place in that order
    cdef int32_t* order
    cdef double* drift  # the way each has gone since the last sweep; negative if it has not changed

    cdef int allocate(self, int k) except -1 nogil
    cdef int load(self, Rows source, int64_t first) except -1 nogil
    cdef int read(self, Rows source) except -1 nogil
    cdef bint prepare(self, double* value, double* point) noexcept nogil
    cdef void place(self, int center, const double* value) noexcept nogil
    cdef double move(self, int center, double* value) noexcept nogil
    cdef bint round_to_float32(self, double* scratch) noexcept nogil
    cdef void sort(self) noexcept nogil
    cdef void export(self, void* out, bint float32) noexcept nogil


cdef Centers centers_for(Rows rows)
cdef void transpose_points(Rows rows, const double* points, const int32_t* order, int64_t count,
                           double* columns) noexcept nogil
cdef double normalize(Rows rows, const double* value, double* out) noexcept nogil


cdef inline double* center_at(Centers centers, int64_t center) noexcept nogil:
    return centers.points.values + center * centers.points.stride


cdef inline double loading_cycles(int64_t k, int64_t d) noexcept nogil:
    """Counted low, so that centers which fit in one core's cache are loaded by the thread that will read them."""
    return k * d / 8.0
