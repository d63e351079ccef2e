from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..runtime.arena cimport Memory, Pool
from ..runtime.context cimport Context
from ..runtime.heap cimport Entry, heap_pop
from .options cimport Placement


# The rows of one cluster that have another as an option, each keyed by what its move adds to the cost. Rows that have left
# the cluster stay listed until they come first.
cdef struct Edge:
    Entry first  # the cheapest; its key is infinite if there is none
    Entry* others  # a heap
    int32_t size, capacity  # of that heap
    int32_t target


cdef struct Edges:
    Edge* items
    int32_t count, capacity


cdef struct MoveGraph:
    Placement* placement
    Edges* edges  # those that leave each cluster
    Pool pool


cdef int build_graph(Context context, MoveGraph* graph, Placement* placement, Memory* memory) except -1 nogil
cdef int move_row(MoveGraph* graph, int32_t row, int32_t target) except -1 nogil


cdef inline double confirm(const MoveGraph* graph, int source, Edge* edge) noexcept nogil:
    """Makes an edge's first row one that is still in the source, and returns the cost of its move."""
    while edge.first.key < INFINITY and graph.placement.labels[edge.first.index] != source:
        edge.first = heap_pop(edge.others, edge.size) if edge.size else Entry(INFINITY, 0)
        edge.size -= edge.size > 0
    return edge.first.key
