from libc.stdint cimport int64_t

from ..runtime.arithmetic cimport clamp
from ..runtime.kernels cimport KM_KDTREE_COLUMNS, km_kdtree
from ..runtime.tuning cimport KDTREE_SWEEPS
from .float32_screen cimport FastScreen


cdef class KdTreeScreen(FastScreen):
    cdef km_kdtree shape  # the sizes that all trees share; `columns` points to the first tree
    cdef int64_t tree_bytes
    cdef bint keeps_trees  # each block keeps its tree for the next sweep; otherwise each thread has room for one tree
    cdef char* built  # for each block, whether it has kept a tree
    cdef float* packed  # the centers, column by column, and then their numbers
    cdef int64_t pitch  # between those columns
    cdef float** scratch


cdef inline bint kdtree_pays(int64_t k, int64_t d, int64_t sweeps) noexcept nogil:
    """Whether k-d trees beat the float32 screen over this many sweeps.

    Each further column doubles the share of nodes that lie on a border between clusters, and so the k that is needed. More
    sweeps share the cost of building, which lowers that k from 16 times 2^d to twice 2^d.
    """
    return d <= KM_KDTREE_COLUMNS and k >= clamp(KDTREE_SWEEPS // sweeps, 2, 16) << d
