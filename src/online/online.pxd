cimport cython
from libc.stdint cimport int32_t, int64_t

from ..assign.assigner cimport Assigner
from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from .watch cimport Watch


@cython.final
cdef class Online:
    cdef Context context
    cdef const Rows* rows
    cdef Centers centers
    cdef int64_t batch_size
    cdef double decay  # the factor by which every count shrinks with each row
    cdef int n_unseeded  # so many centers, the last ones, still wait for a row that lies on no other center
    cdef double* counts  # each center's running weight
    cdef double* lengths  # of each running mean, if the metric normalizes; the center is only that mean's direction
    cdef double* points  # a batch of rows, and one more point
    cdef double nearest_raw  # of the row that the referee labelled last
    cdef Watch* watch  # NULL if the centers are never reviewed
    cdef double gap  # with a watch, the raw distance of the last row that was absorbed from its center as it was
    cdef int64_t end  # the rows of this pass. It ends early, with a whole batch, if a review is due
    cdef int64_t work  # values read since the last check for Ctrl-C

    # The lookahead, which labels a run of rows before their turn.
    cdef Assigner assigner  # None if there are too few rows for it to pay
    cdef int64_t lookahead  # the most rows in a run
    cdef int32_t* ahead  # their labels
    cdef double* before  # where the centers were when those were given
    cdef double max_drift  # the largest raw distance that any center has been from there
    cdef float margin  # a row's label is still right if its margin was larger than this
    cdef int64_t doubts  # the rows of this run that the referee had to label again
    cdef bint all_ahead  # the last run had all rows

    cdef int allocate(self, const Rows* rows, double* counts, double* lengths) except -1 nogil
    cdef int64_t learn(self, int32_t* labels) except -1 nogil
    cdef int relabel(self, int32_t* labels) except -1 nogil
    cdef double inertia(self, const int32_t* labels) except -1 nogil
    cdef double absorb(self, int32_t center, const double* point, double weight, const double* since) noexcept nogil


cdef Online new_online(Context context, Centers centers, int64_t batch_size, double decay, int n_unseeded)
