from libc.stdint cimport int32_t, int64_t

from ..runtime.arithmetic cimport clamp
from ..runtime.kernels cimport KM_KDTREE_COLUMNS, km_kdtree
from ..runtime.tuning cimport KDTREE_SWEEPS
from .centering cimport Centering
from .float32_screen cimport FastScreen
from .screen cimport Block, SweepPlan


cdef class KdTreeScreen(FastScreen):
    cdef km_kdtree shape  # that of every tree, with the memory of the first
    cdef int64_t tree_bytes
    cdef bint keeps_trees  # each block has its own; otherwise each thread has room for one
    cdef int block_size
    cdef char* states  # a TreeState for each block
    cdef float* packed  # the centers, column by column, and then their numbers
    cdef int64_t pitch  # between those columns
    cdef float** scratch

    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil
    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil
    cdef bint assign(self, Block* block) noexcept nogil
    cdef void forget(self, int64_t place, int32_t label, float* bounds) noexcept nogil


cdef inline bint kdtree_pays(int64_t k, int64_t d, int64_t sweeps) noexcept nogil:
    """Each further column doubles the share of nodes that lie on a border between clusters, and so the k at which it pays."""
    return d <= KM_KDTREE_COLUMNS and k >= clamp(KDTREE_SWEEPS // sweeps, 2, 16) << d
