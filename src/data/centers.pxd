cimport cython
from libc.stdint cimport int32_t, int64_t

from ..runtime.context cimport Context
from ..runtime.kernels cimport km_points
from .rows cimport Rows


@cython.final
cdef class Centers:
    cdef Context context
    cdef const Rows* rows  # the centers have the columns, metric and scale of these rows
    cdef int k
    cdef double* published  # the centers as users will see them, padded
    cdef km_points points  # what the referee measures against. Unless the metric normalizes, it is `published` itself
    cdef bint rounded  # whether `prepare` rounds each new center to float32
    cdef bint sorted_by_value  # the centers will be published in sorted order, and ties are settled by that order
    cdef int32_t* rank  # each center's position in the published order
    cdef int32_t* order  # the center in each position
    cdef double* drift  # an upper bound on each center's move since the last sweep; negative if it has not changed

    cdef int allocate(self, double* storage) except -1 nogil
    cdef int load(self, const Rows* source, int64_t first) except -1 nogil
    cdef int load_fixed(self, const Rows* source) except -1 nogil
    cdef bint prepare(self, double* value, double* point) noexcept nogil
    cdef void place(self, int center, const double* value) noexcept nogil
    cdef void copy_from(self, Centers other) noexcept nogil
    cdef double move(self, int center, double* value) noexcept nogil
    cdef void measure_drift(self, int center, const double* start) noexcept nogil
    cdef void clear_drift(self) noexcept nogil
    cdef bint round_to_float32(self, double* scratch) noexcept nogil
    cdef void stop_rounding(self) noexcept nogil
    cdef void sort(self) noexcept nogil
    cdef void export(self, void* out, bint float32) noexcept nogil


cdef Centers new_centers(Context context, const Rows* rows, int k, bint sorted_by_value)


cdef inline double* center_at(Centers centers, int64_t center) noexcept nogil:
    return centers.points.values + center * centers.points.stride


cdef inline double* published_at(Centers centers, int64_t center) noexcept nogil:
    return centers.published + center * centers.points.stride


cdef inline double loading_cycles(int64_t k, int64_t d) noexcept nogil:
    """This is low on purpose, so that centers which fit in a cache are loaded by the thread that will read them."""
    return k * d / 8.0
