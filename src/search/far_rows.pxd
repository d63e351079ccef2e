from libc.stdint cimport int64_t

from ..data.rows cimport Rows
from ..lloyd.sweep cimport Sweep
from ..runtime.context cimport Context
from .mergers cimport Mergers


cdef int move_far_rows(Mergers mergers, double min_cost, bint may_join) except -1 nogil
cdef int64_t list_costliest(Sweep sweep, double min_cost, int64_t room, int64_t* listed) except -1 nogil
cdef double blend(Context context, const Rows* rows, const double* center, double held, const double* point, double weight,
                  double* out) noexcept nogil


cdef inline int64_t far_rows_wanted(int64_t k, int64_t per_center) noexcept nogil:
    """With few centers there can still be many outliers, so there are rows for eight centers more."""
    return per_center * (k + 8)
