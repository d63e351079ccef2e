cimport cython

from ..runtime.arrays cimport Layout
from ..runtime.context cimport Context
from .metric cimport Metric
from .rows cimport Rows


@cython.final
cdef class Dataset:
    cdef Rows rows
    cdef const double* divisor  # a divisor for each column, or NULL. `open` makes the rows' scale from it
    cdef object array, names, weights, divisors  # these references keep alive what the pointers borrow

    cdef int open(self, Context context) except -1 nogil
    cdef int scan(self, Context context) except -1 nogil
    cdef int find_zero_rows(self, Context context) except -1 nogil
    cdef int set_units(self, Context context, const double* divisors, double mean_variance) except -1 nogil
    cdef int fill(self, Context context, Layout layout, const double* weights, const double* scale) except -1 nogil


cdef Dataset borrow(object X, Metric metric, object names, object weights, object divisors)
cdef Dataset borrow_centers(object centers, const Rows* rows)
