from libc.stdint cimport int32_t, int64_t

from .mergers cimport Mergers
from .rows cimport Rows


cdef int move_far_rows(Mergers mergers, const int32_t* labels, double least_cost, bint joining) except -1 nogil
cdef int64_t list_costliest(Mergers mergers, const int32_t* labels, double least_cost, int64_t room,
                            int64_t* listed) except -1 nogil
cdef double blend(Rows rows, const double* center, double held, const double* point, double weight,
                  double* out) noexcept nogil
