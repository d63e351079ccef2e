"""Moving rows among their options until all sizes are within limits, as a minimum-cost flow by successive shortest paths.

Each row is at its cheapest option under the clusters' prices. That makes the labels the cheapest ones with their sizes. Rows
go from overfull clusters along the cheapest chains of moves, and the prices rise so that this stays true.

Nodes 0 to k - 1 are the clusters, each with a *quota* of rows within its limits. Node k is the slack node. A step to it
raises a cluster's quota, and a step from it lowers one. Its price is that of a cluster whose limits do not bind.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..data.errors cimport raise_nonfinite
from ..runtime.arena cimport Memory, Scope, alloc, close_scope, enlarge, open_scope
from ..runtime.arithmetic cimport clamp
from ..runtime.heap cimport Entry, heap_pop, heap_push
from .move_graph cimport Edge, MoveGraph, build_graph, confirm, move_row

cdef enum:
    WORK_PER_POLL = 65536  # in edges that a search has looked at
    MOVE_WORK = 64  # a move takes about as long as this many


cdef struct Node:
    int64_t quota
    double step  # the cost of the last move on the shortest path to here
    int32_t previous  # the node before on that path
    int32_t edge  # its number among that node's edges


cdef struct Flow:
    MoveGraph graph
    int k
    Limits limits
    double* prices
    Node* nodes
    int64_t surplus  # the sum of the quotas, less the number of rows
    int64_t work  # since the last check for Ctrl-C

    # Dijkstra's algorithm
    int source
    double* distances  # infinite for the nodes that it has not reached
    double bound  # no longer path is of use
    Entry* frontier  # a heap, with some outdated entries
    int64_t n_frontier, capacity
    int32_t* reached  # the nodes that have a distance
    int n_reached
    int32_t* sinks  # the settled nodes that can take a row, nearest first
    int n_sinks


cdef int meet_limits(Context context, Placement* placement, Limits limits, double* prices) except -1 nogil:
    """The options must allow sizes within the limits. `prices` has an entry for the slack node too.

    First each overfull cluster drains into the nearest nodes that can take rows. Those searches are short. Then the slack
    node fills the clusters that are still short, many in each search.
    """
    cdef Scope scope = open_scope(&context.arena)
    cdef int k = placement.k, left = k, c
    cdef Flow flow
    start_flow(&flow, placement, limits, prices, scope.memory)
    for c in range(k):
        left -= excess(&flow, c) == 0
    if left:
        build_graph(context, &flow.graph, placement, scope.memory)
    while left:
        left = 0
        for c in range(k):
            if excess(&flow, c) > 0:
                send_from(context, &flow, c, 1)
                left += excess(&flow, c) > 0
    while flow.surplus > 0:
        left = 0
        for c in range(k):
            left += excess(&flow, c) < 0
        send_from(context, &flow, k, left)
    close_scope(&scope)
    return 0


cdef int start_flow(Flow* flow, Placement* placement, Limits limits, double* prices, Memory* memory) except -1 nogil:
    """A cluster that is dearer than the slack node must be full, and a cheaper one at its minimum."""
    cdef int k = placement.k, c
    cdef int64_t size
    flow.graph.placement, flow.k, flow.limits, flow.prices = placement, k, limits, prices
    flow.nodes = <Node*>alloc(memory, k + 1, sizeof(Node))
    flow.distances = <double*>alloc(memory, k + 1, sizeof(double))
    flow.reached = <int32_t*>alloc(memory, 2 * (k + 1), sizeof(int32_t))
    flow.sinks, flow.frontier, flow.capacity = flow.reached + k + 1, NULL, 0
    flow.surplus, flow.work, flow.distances[k] = -placement.rows.n, 0, INFINITY
    for c in range(k):
        size = placement.sizes[c] if prices[c] == prices[k] else placement.rows.n if prices[c] > prices[k] else 0
        flow.nodes[c].quota = clamp(size, limits.least[c], limits.most[c])
        flow.surplus += flow.nodes[c].quota
        flow.distances[c] = INFINITY
    return 0


cdef inline int64_t excess(const Flow* flow, int node) noexcept nogil:
    """How many rows a node has too many. It is negative if the node is short."""
    return flow.surplus if node == flow.k else flow.graph.placement.sizes[node] - flow.nodes[node].quota


cdef inline bint is_sink(const Flow* flow, int node) noexcept nogil:
    return flow.source != node if node == flow.k else excess(flow, node) < 0


cdef int send_from(Context context, Flow* flow, int source, int wanted) except -1 nogil:
    """Sends rows from a node to the `wanted` nearest sinks, for as long as their paths cost nothing."""
    cdef int i
    find_paths(flow, source, wanted)
    if flow.n_sinks == 0:  # the limits can be met, so some cost must be infinite
        raise_nonfinite(context, flow.graph.placement.rows)
    for i in range(flow.n_sinks):
        while is_sink(flow, flow.sinks[i]) and excess(flow, source) > 0 and path_is_free(flow, flow.sinks[i]):
            send_row(flow, flow.sinks[i])
            poll(context, flow)
    return 0


cdef inline int poll(Context context, Flow* flow) except -1 nogil:
    if flow.work > WORK_PER_POLL:
        flow.work = 0
        context.check_interrupt()
    return 0


cdef int find_paths(Flow* flow, int source, int wanted) except -1 nogil:
    """Dijkstra's algorithm. It then raises the prices along the way, until the moves on its paths cost nothing."""
    cdef double farthest = 0
    cdef Entry nearest
    cdef int node, i
    flow.source, flow.bound, flow.n_frontier, flow.n_reached, flow.n_sinks = source, INFINITY, 0, 0, 0
    reach_node(flow, source, 0, -1, 0, 0)
    while flow.n_frontier and flow.n_sinks < wanted:
        nearest, flow.n_frontier = heap_pop(flow.frontier, flow.n_frontier), flow.n_frontier - 1
        node = nearest.index
        if nearest.key > flow.distances[node]:
            continue
        if is_sink(flow, node):
            flow.sinks[flow.n_sinks], flow.n_sinks, farthest = node, flow.n_sinks + 1, nearest.key
        if flow.n_sinks < wanted:
            leave_slack(flow) if node == flow.k else leave_cluster(flow, node)
    for i in range(flow.n_reached):
        node = flow.reached[i]
        flow.prices[node] += max(farthest - flow.distances[node], 0)
        flow.distances[node] = INFINITY
    return 0


cdef inline int reach_node(Flow* flow, int node, double distance, int previous, int edge, double step) except -1 nogil:
    if flow.distances[node] == INFINITY:
        flow.reached[flow.n_reached], flow.n_reached = node, flow.n_reached + 1
    flow.distances[node] = distance
    flow.nodes[node].previous, flow.nodes[node].edge, flow.nodes[node].step = previous, edge, step
    if flow.source != flow.k and is_sink(flow, node):  # a cluster's search ends at its first sink
        flow.bound = distance
    if flow.n_frontier == flow.capacity:
        flow.capacity = 2 * flow.capacity + flow.k
        flow.frontier = <Entry*>enlarge(&flow.graph.pool, flow.frontier, flow.n_frontier * sizeof(Entry),
                                        flow.capacity * sizeof(Entry))
    heap_push(flow.frontier, flow.n_frontier, Entry(distance, node))
    flow.n_frontier += 1
    return 0


cdef inline double distance_by(const Flow* flow, int node, int target, double step) noexcept nogil:
    """Rounding can make a step seem to gain a little. It then counts as free."""
    return flow.distances[node] + max(step + (flow.prices[target] - flow.prices[node]), 0)


cdef inline bint is_shorter(const Flow* flow, int target, double distance) noexcept nogil:
    return distance < min(flow.distances[target], flow.bound)


cdef int leave_cluster(Flow* flow, int node) except -1 nogil:
    cdef Edge* edges = flow.graph.edges[node].items
    cdef double distance = distance_by(flow, node, flow.k, 0)
    cdef int count = flow.graph.edges[node].count, target, i
    if flow.nodes[node].quota < flow.limits.most[node] and is_shorter(flow, flow.k, distance):
        reach_node(flow, flow.k, distance, node, 0, 0)
    for i in range(count):
        target = edges[i].target
        if is_shorter(flow, target, distance_by(flow, node, target, edges[i].first.key)):
            distance = distance_by(flow, node, target, confirm(&flow.graph, node, edges + i))
            if is_shorter(flow, target, distance):
                reach_node(flow, target, distance, node, i, edges[i].first.key)
    flow.work += count
    return 0


cdef int leave_slack(Flow* flow) except -1 nogil:
    cdef int c
    for c in range(flow.k):
        if flow.nodes[c].quota > flow.limits.least[c]:
            reach_node(flow, c, distance_by(flow, flow.k, c, 0), flow.k, 0, 0)
    return 0


cdef inline Edge* edge_into(const Flow* flow, int node) noexcept nogil:
    return flow.graph.edges[flow.nodes[node].previous].items + flow.nodes[node].edge


cdef bint path_is_free(Flow* flow, int node) noexcept nogil:
    """Whether no step on the path to a node has become dearer, or impossible."""
    cdef int previous
    while node != flow.source:
        previous = flow.nodes[node].previous
        if node == flow.k:
            if flow.nodes[previous].quota == flow.limits.most[previous]:
                return False
        elif previous == flow.k:
            if flow.nodes[node].quota == flow.limits.least[node]:
                return False
        elif confirm(&flow.graph, previous, edge_into(flow, node)) > flow.nodes[node].step:
            return False
        node = previous
    return True


cdef int send_row(Flow* flow, int node) except -1 nogil:
    """Takes each step on the path to a node, from the last to the first."""
    cdef int previous
    while node != flow.source:
        previous = flow.nodes[node].previous
        if node == flow.k:
            change_quota(flow, previous, 1)
        elif previous == flow.k:
            change_quota(flow, node, -1)
        else:
            move_row(&flow.graph, edge_into(flow, node).first.index, node)
        node, flow.work = previous, flow.work + MOVE_WORK
    return 0


cdef inline void change_quota(Flow* flow, int cluster, int change) noexcept nogil:
    """The cluster's price equals the slack node's but for rounding, which must not decide its next quota."""
    flow.nodes[cluster].quota += change
    flow.surplus += change
    flow.prices[cluster] = flow.prices[flow.k]
