cimport cython
from libc.stdint cimport int32_t, int64_t

from .cell_screen cimport CellScreen
from .centers cimport Centers
from .frame cimport Frame
from .group_screen cimport GroupScreen
from .rows cimport Rows
from .tally cimport Tally
from .tile_screen cimport TileScreen


cdef enum Purpose:
    ONCE  # one sweep
    REPEATED  # more sweeps of the same rows follow, so bounds are kept
    MARGINS  # the same, and `holds` is asked in between
    RANKING  # no sweep; only the tile screen is asked for several nearest centers


cdef struct BlockState:
    bint by_groups  # which screen's bounds the block holds
    bint waiting  # for the tile screen, in this sweep
    bint edited  # by `relabel`, since the last sweep
    int64_t retry  # the first sweep in which to try the group screen


@cython.final
@cython.no_gc
cdef class Assigner:
    cdef Rows rows
    cdef Centers centers
    cdef Tally tally  # gets every change of label; may be None
    cdef Purpose purpose
    cdef TileScreen tiles
    cdef GroupScreen groups  # None where it would not pay
    cdef CellScreen cells  # likewise
    cdef Frame frame  # of the region that is being swept
    cdef int32_t* labels
    cdef float* bound  # for each place: its row's margin, or under the group screen its upper bound
    cdef int32_t** changes  # each thread's three lists of moves and, if there is an `order`, a block's labels
    cdef BlockState* states
    cdef int block_size
    cdef int64_t blocks
    cdef int64_t first, end  # the rows that a sweep labels
    cdef int64_t most_rows
    cdef int64_t sweeps
    cdef int64_t likely_sweeps  # of the same rows, in all; it may be lowered before `allocate`
    cdef int64_t regroup_at  # the sweep by which the centers are near the places where they will stay
    cdef int64_t tried, refused  # blocks, by the group screen in this sweep
    cdef bint unmeasurable
    cdef int n_nearest

    # A row's place is its number, counted from `first`; unless the rows are sorted by region, as `sort_by_region` says.
    cdef int regions
    cdef Frame* frames
    cdef int64_t* order  # the row in each place, or NULL
    cdef int64_t* starts
    cdef int64_t* ends
    cdef int64_t start, stop  # the places that are being swept
    cdef int64_t first_block  # of those

    cdef int allocate(self, int n_nearest) except -1 nogil
    cdef void restart(self, int32_t* labels, int64_t first, int64_t end) noexcept nogil
    cdef float margin_for(self, double drift) noexcept nogil
    cdef int sweep(self) except -1 nogil
    cdef int64_t enter(self, int region) noexcept nogil
    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil


cdef Assigner assigner_for(Centers centers, int k, int64_t most_rows, Purpose purpose, Tally tally)


cdef inline bint holds(Assigner assigner, int64_t row, float needed) noexcept nogil:
    """Whether a row's label from the last sweep is sure to be right still. `needed` comes from `margin_for`."""
    return assigner.bound[row - assigner.first] > needed
