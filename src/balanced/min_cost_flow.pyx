"""The sweep under size limits: the cheapest labels that keep them, as a minimum-cost flow by successive shortest paths.

Each cluster has a price, and each row is always where its cost plus the price is lowest. That makes the labels the cheapest
ones with their sizes. Rows go from overfull clusters along the cheapest chains of moves to clusters that are short, and
the prices follow. The prices carry over to the next sweep, which leaves it few rows to move.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from ..data.centers cimport center_at
from ..data.errors cimport raise_nonfinite
from ..data.rows cimport weight_factor
from ..runtime.arena cimport Memory, Scope, alloc, alloc_zeroed, close_scope, memory_of, open_scope
from ..runtime.arithmetic cimport clamp
from ..runtime.context cimport count_swept_rows
from ..runtime.heap cimport Entry, sort_entries
from .move_queues cimport cheapest_row


cdef SizeLimitedSweep new_size_limited_sweep(Context context, Centers centers, const int64_t[:, ::1] limits):
    """`limits` has two rows: each cluster's smallest and largest size. The caller has checked that they can be met."""
    cdef SizeLimitedSweep sweep = SizeLimitedSweep.__new__(SizeLimitedSweep)
    sweep.set_up(context, centers, centers.rows)
    sweep.limits, sweep.min_sizes, sweep.max_sizes = limits, &limits[0, 0], &limits[1, 0]
    sweep.moves = MoveQueues.__new__(MoveQueues)
    sweep.moves.context, sweep.moves.rows, sweep.moves.centers = context, centers.rows, centers
    return sweep


@cython.no_gc
cdef class SizeLimitedSweep(Sweep):
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(SizeLimitedSweep))
        self.moves.allocate()
        cdef int64_t width = self.moves.width, node
        self.nodes = <FlowNode*>alloc_zeroed(memory, width, sizeof(FlowNode))
        self.prices = <double*>alloc(memory, 3 * width, sizeof(double))
        self.open_prices, self.tentative = self.prices + width, self.prices + 2 * width
        self.previous = <int64_t*>alloc_zeroed(memory, width, sizeof(int64_t))
        self.settled = <int32_t*>alloc(memory, width, sizeof(int32_t))
        for node in range(3 * width):
            self.prices[node] = INFINITY
        return self.stats.allocate()

    cdef int start(self, int32_t* labels) except -1 nogil:
        memset(self.prices, 0, (self.centers.k + 1) * sizeof(double))
        memset(self.nodes, 0, self.centers.k * sizeof(FlowNode))
        self.surplus = -self.rows.n
        return Sweep.start(self, <int32_t*>memset(labels, -1, self.rows.n * sizeof(int32_t)))

    cdef int64_t assign(self) except -1 nogil:
        self.centers.sort()
        review_prices(self)
        cdef Scope scope = open_scope(&self.context.arena)
        self.moves.open(self.prices)
        set_quotas(self)
        while send_rows(self, find_paths(self)):
            pass
        close_scope(&scope)
        self.stats.record_labels(self.labels, self.moves.labels)
        count_swept_rows(self.context, self.rows.n)
        return self.stats.merge()

    cdef int64_t min_size(self, int cluster) noexcept nogil:
        return self.min_sizes[cluster]

    cdef int match_sizes(self, Sweep unlimited, int32_t* labels) except -1 nogil:
        """Renumbers the centers, so that the clusters which are larger under `unlimited` get the larger limits."""
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int64_t k = self.centers.k, stride = self.centers.points.stride, c
        cdef Entry* found = <Entry*>alloc(scope.memory, 2 * k, sizeof(Entry))
        cdef Entry* wanted = found + k
        cdef double* values = <double*>alloc(scope.memory, k * stride, sizeof(double))
        unlimited.allocate()
        unlimited.start(labels)
        unlimited.assign()
        memcpy(values, center_at(self.centers, 0), k * stride * sizeof(double))
        for c in range(k):
            found[c], wanted[c] = Entry(unlimited.stats.counts[c].rows, c), Entry(self.min_sizes[c] + self.max_sizes[c], c)
        sort_entries(found, k)
        sort_entries(wanted, k)
        for c in range(k):
            self.centers.place(wanted[c].index, values + found[c].index * stride)
        close_scope(&scope)
        return 0


cdef int review_prices(SizeLimitedSweep flow) except -1 nogil:
    """Shifts the prices so that the slack node's is 0. If one then exceeds the whole inertia, all are reset to 0.

    Such a price is left from far worse centers, and would drown the rows' costs in rounding errors. Resetting is safe,
    because any prices will do for a start.
    """
    cdef double largest = 0, base = flow.prices[flow.centers.k]
    cdef int node
    for node in range(flow.centers.k + 1):
        flow.prices[node] -= base
        largest = max(largest, fabs(flow.prices[node]))
    if largest > 0 and largest > weight_factor(flow.rows) * flow.inertia():
        memset(flow.prices, 0, (flow.centers.k + 1) * sizeof(double))
    return 0


cdef void set_quotas(SizeLimitedSweep flow) noexcept nogil:
    """A full cluster with a positive price stays full, and one at its minimum with a negative price stays there.

    Any other price is zero but for rounding. Such a cluster's quota is its present size, within its limits.
    """
    cdef int64_t quota
    cdef int c
    for c in range(flow.centers.k):
        quota = flow.nodes[c].quota
        if not ((flow.prices[c] > 0 and quota == flow.max_sizes[c]) or (flow.prices[c] < 0 and quota == flow.min_sizes[c])):
            quota = clamp(flow.moves.sizes[c], flow.min_sizes[c], flow.max_sizes[c])
        set_quota(flow, c, quota)


cdef void set_quota(SizeLimitedSweep flow, int cluster, int64_t quota) noexcept nogil:
    """A step from a cluster to the slack node raises its quota, and a step back lowers it. Within limits, both are free."""
    cdef int64_t k = flow.centers.k, width = flow.moves.width
    flow.surplus += quota - flow.nodes[cluster].quota
    flow.nodes[cluster].quota = quota
    flow.moves.cheapest[cluster * width + k] = 0 if quota < flow.max_sizes[cluster] else INFINITY
    flow.moves.cheapest[k * width + cluster] = 0 if quota > flow.min_sizes[cluster] else INFINITY


cdef inline int64_t excess(SizeLimitedSweep flow, int node) noexcept nogil:
    """How many rows a node has too many. It is negative if the node is short."""
    return flow.surplus if node == flow.centers.k else flow.moves.sizes[node] - flow.nodes[node].quota


cdef int find_paths(SizeLimitedSweep flow) except -1 nogil:
    """Dijkstra's algorithm, from all nodes with an excess to all that are short. Returns how many nodes it has settled.

    It then raises the prices along the way, until moves on those paths cost nothing.
    """
    cdef int k = flow.centers.k, count = 0, wanted = 0, at = -1, node
    cdef double reached = 0
    for node in range(k + 1):
        flow.open_prices[node], flow.previous[node] = flow.prices[node], -1
        flow.tentative[node] = -INFINITY if excess(flow, node) > 0 else INFINITY
        at = node if excess(flow, node) > 0 else at
        wanted += excess(flow, node) < 0
    while wanted and at >= 0:
        if flow.previous[at] >= 0 and not confirm_step(flow, flow.previous[at], at):
            find_previous(flow, at, count)
            at = relax_from(flow, flow.settled[0])  # this changes no distance; it only finds the nearest node again
            continue
        reached = max(reached, flow.tentative[at])
        flow.nodes[at].distance, flow.nodes[at].step = reached, step_cost(flow, max(flow.previous[at], 0), at)
        flow.tentative[at] = flow.open_prices[at] = INFINITY
        flow.settled[count] = at
        count, wanted = count + 1, wanted - (excess(flow, at) < 0)
        at = relax_from(flow, at)
    for node in range(count):
        flow.prices[flow.settled[node]] += reached - flow.nodes[flow.settled[node]].distance
    return count


cdef inline double step_cost(SizeLimitedSweep flow, int64_t source, int target) noexcept nogil:
    return flow.moves.cheapest[source * flow.moves.width + target]


cdef inline int confirm_step(SizeLimitedSweep flow, int source, int target) except -1 nogil:
    return source == flow.centers.k or target == flow.centers.k or flow.moves.confirm(source, target)


cdef inline int relax_from(SizeLimitedSweep flow, int node) noexcept nogil:
    """Relaxes the edges from a settled node. Returns the nearest node that is not settled, or -1."""
    return flow.context.kernels.relax(flow.moves.cheapest + node * flow.moves.width, 0, 1,
                                      flow.nodes[node].distance - flow.prices[node], flow.open_prices, node, flow.tentative,
                                      flow.previous, flow.centers.k + 1)


cdef void find_previous(SizeLimitedSweep flow, int node, int count) noexcept nogil:
    """The path to a node relied on a row that has since moved. Finds its best path from the `count` settled nodes again."""
    cdef double distance
    cdef int source, i
    flow.tentative[node] = INFINITY
    for i in range(count):
        source = flow.settled[i]
        distance = step_cost(flow, source, node) + ((flow.nodes[source].distance - flow.prices[source]) + flow.prices[node])
        if distance < flow.tentative[node]:
            flow.tentative[node], flow.previous[node] = distance, source


cdef int send_rows(SizeLimitedSweep flow, int count) except -1 nogil:
    """Moves rows along the paths to the nodes that are short, while those paths cost nothing. Returns whether any moved."""
    cdef int k = flow.centers.k, node, previous, i
    cdef bint sent = False
    for i in range(count):
        while excess(flow, flow.settled[i]) < 0 and path_is_free(flow, flow.settled[i]):
            node, sent = flow.settled[i], True
            while flow.previous[node] >= 0:
                previous = flow.previous[node]
                if node == k:
                    set_quota(flow, previous, flow.nodes[previous].quota + 1)
                elif previous == k:
                    set_quota(flow, node, flow.nodes[node].quota - 1)
                else:
                    flow.moves.move(cheapest_row(flow.moves, previous, node), node)
                node = previous
            flow.context.check_interrupt()
    if count and not sent:  # the limits can be met, so some cost must be infinite
        raise_nonfinite(flow.context, flow.rows)
    return sent


cdef int path_is_free(SizeLimitedSweep flow, int node) except -1 nogil:
    """Whether no step on the path to a node has become dearer, and the path's start still has a row to give."""
    while flow.previous[node] >= 0:
        confirm_step(flow, flow.previous[node], node)
        if step_cost(flow, flow.previous[node], node) > flow.nodes[node].step:
            return False
        node = flow.previous[node]
    return excess(flow, node) > 0
