cimport cython
from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..update.cluster_stats cimport ClusterStats
from .centering cimport Centering
from .float32_screen cimport FastScreen, Float32Screen
from .screen cimport Purpose, SweepPlan


cdef struct BlockState:
    void* screen  # the screen whose bounds the block holds, or NULL if it holds none
    bint waiting  # in this sweep, the fast screen has left the block to the float32 screen


@cython.final
cdef class Assigner:
    cdef Context context
    cdef Centers centers
    cdef ClusterStats stats  # is told of every change of label; may be None
    cdef SweepPlan plan
    cdef FastScreen fast  # None where none would pay
    cdef bint uses_fast  # there is a fast screen, and its `allocate` has agreed to serve these sweeps
    cdef Float32Screen float32
    cdef Centering* centerings  # one for each region; NULL if the rows are not screened

    cdef Rows rows  # in the order of their places; `index` is that order if they are sorted by region
    cdef int64_t first  # the row in place 0, unless they are sorted
    cdef int64_t* starts  # the first place of each region, and then that of the zero rows
    cdef int64_t* ends
    cdef int32_t* labels  # in the order of the input, from row `first` on
    cdef float* bounds  # one for each place
    cdef BlockState* states
    cdef int32_t** lists  # for each thread: the lists that `list_moves` needs and, if the rows are sorted, a block's labels
    cdef bint has_swept
    cdef bint nonfinite

    cdef int allocate(self, const Rows* rows) except -1 nogil
    cdef void restart(self, int32_t* labels, int64_t first, int64_t count) noexcept nogil
    cdef void regroup(self) noexcept nogil
    cdef float margin_needed(self, double drift) noexcept nogil
    cdef int sweep(self) except -1 nogil
    cdef void forget(self, int64_t row) noexcept nogil


cdef Assigner new_assigner(Context context, Centers centers, Purpose purpose, int64_t max_rows, int64_t expected_sweeps,
                           ClusterStats stats)


cdef inline bint label_holds(Assigner assigner, int64_t row, float margin) noexcept nogil:
    """Whether a row's label from the last sweep is sure to be right still. `margin` comes from `margin_needed`."""
    return assigner.bounds[row - assigner.first] > margin
