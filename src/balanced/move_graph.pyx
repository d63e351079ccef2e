"""The graph of moves under size limits. Its nodes are the clusters, and the rows' options make its edges."""

from libc.stdint cimport INT32_MAX

from ..assign.priced_screen cimport priced_weight
from ..runtime.arena cimport alloc_zeroed, enlarge, new_pool
from ..runtime.context cimport poll_interrupt
from ..runtime.heap cimport heap_push
from .options cimport Option, find_option

cdef enum:
    FIRST_CAPACITY = 2


cdef int build_graph(Context context, MoveGraph* graph, Placement* placement, Memory* memory) except -1 nogil:
    cdef int64_t row
    graph[0] = MoveGraph(placement, <Edges*>alloc_zeroed(memory, placement.k, sizeof(Edges)), new_pool(memory))
    for row in range(placement.rows.n):
        if placement.options[row] != NULL:
            enter_row(graph, row)
        poll_interrupt(context, row)
    return 0


cdef int move_row(MoveGraph* graph, int32_t row, int32_t target) except -1 nogil:
    graph.placement.sizes[graph.placement.labels[row]] -= 1
    graph.placement.sizes[target] += 1
    graph.placement.labels[row] = target
    return enter_row(graph, row)


cdef int enter_row(MoveGraph* graph, int32_t row) except -1 nogil:
    """Lists a row on the edges from its cluster to its other options."""
    cdef int32_t source = graph.placement.labels[row]
    cdef double weight = priced_weight(graph.placement.rows, row), own = find_option(graph.placement, row, source).raw
    cdef Option* option = graph.placement.options[row]
    while option != NULL:
        if option.center != source:
            enqueue(graph, edge_to(graph, &graph.edges[source], option.center), Entry(weight * (option.raw - own), row))
        option = option.next
    return 0


cdef inline int32_t doubled(int32_t capacity) noexcept nogil:
    return min(max(2 * <int64_t>capacity, FIRST_CAPACITY), INT32_MAX)


cdef inline Edge* edge_to(MoveGraph* graph, Edges* edges, int32_t target) except NULL nogil:
    """Finds an edge, or adds it. That may move the others in memory, but they keep their order."""
    cdef int i
    for i in range(edges.count):
        if edges.items[i].target == target:
            return edges.items + i
    if edges.count == edges.capacity:
        edges.capacity = doubled(edges.capacity)
        edges.items = <Edge*>enlarge(&graph.pool, edges.items, edges.count * sizeof(Edge), edges.capacity * sizeof(Edge))
    edges.items[edges.count] = Edge(Entry(INFINITY, 0), NULL, 0, 0, target)
    edges.count += 1
    return edges.items + edges.count - 1


cdef inline int enqueue(MoveGraph* graph, Edge* edge, Entry entry) except -1 nogil:
    if entry.key < edge.first.key:
        edge.first, entry = entry, edge.first
    if not entry.key < INFINITY:
        return 0
    if edge.size == edge.capacity:
        edge.capacity = doubled(edge.capacity)
        edge.others = <Entry*>enlarge(&graph.pool, edge.others, edge.size * sizeof(Entry), edge.capacity * sizeof(Entry))
    heap_push(edge.others, edge.size, entry)
    edge.size += 1
    return 0
