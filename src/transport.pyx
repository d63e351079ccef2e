"""The cheapest labels that keep each cluster's size within limits, by successive shortest paths between the clusters.

Each cluster has a price, and each row is always where its cost plus the price is least; that makes the labels the
cheapest ones with their sizes. Rows go from overfull clusters along the cheapest chains of moves to those that are
short, and the prices follow. They carry over to the next sweep, which leaves it few rows to move.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from .arena cimport Memory, Scope, close_scope, memory_of, open_scope, take, zeros
from .block cimport Moves
from .centers cimport center_at
from .distance cimport inertia_of
from .faults cimport complain
from .kernels cimport KM_TILE, ceil_div, clamp
from .offers cimport best_offer
from .ordering cimport Entry, sort_entries
from .rows cimport unit_weight

cdef enum:
    ROWS_PER_TASK = 2048


cdef Transport transport_for(Centers centers, Tally tally, object limits):
    """`limits` has two rows, the least and the most for each cluster, which can be met."""
    cdef Transport transport = Transport.__new__(Transport)
    cdef const int64_t[:, ::1] view = limits
    transport.centers, transport.tally, transport.limits = centers, tally, limits
    transport.least, transport.most = &view[0, 0], &view[1, 0]
    transport.alike = (limits == limits[:, :1]).all()
    transport.loose = ((limits[0] <= 1) & (limits[1].sum() - limits[1] >= centers.rows.n - 1)).any()
    transport.offers = Offers.__new__(Offers)
    transport.offers.rows, transport.offers.centers = centers.rows, centers
    return transport


@cython.final
@cython.no_gc
cdef class Transport:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Transport))
        self.offers.allocate()
        cdef int64_t width = self.offers.width, node
        self.nodes = <Node*>zeros(memory, width, sizeof(Node))
        self.prices = <double*>take(memory, 3 * width, sizeof(double))
        self.open_prices, self.tentative = self.prices + width, self.prices + 2 * width
        self.previous = <int64_t*>zeros(memory, width, sizeof(int64_t))
        self.settled = <int32_t*>take(memory, width, sizeof(int32_t))
        for node in range(3 * width):
            self.prices[node] = INFINITY
        return 0

    cdef int match_sizes(self) except -1 nogil:
        """Renumbers the centers so that the larger of the tally's clusters get the larger limits."""
        cdef Scope scope = open_scope(&self.centers.rows.run.arena)
        cdef int64_t k = self.centers.k, stride = self.centers.points.stride, c
        cdef Entry* found = <Entry*>take(scope.memory, 2 * k, sizeof(Entry))
        cdef Entry* wanted = found + k
        cdef double* values = <double*>take(scope.memory, k * stride, sizeof(double))
        memcpy(values, center_at(self.centers, 0), k * stride * sizeof(double))
        for c in range(k):
            found[c], wanted[c] = Entry(self.tally.counts[c].rows, c), Entry(self.least[c] + self.most[c], c)
        sort_entries(found, k)
        sort_entries(wanted, k)
        for c in range(k):
            self.centers.place(wanted[c].index, values + found[c].index * stride)
        close_scope(&scope)
        return 0

    cdef void restart(self, int32_t* labels) noexcept nogil:
        self.labels = <int32_t*>memset(labels, -1, self.centers.rows.n * sizeof(int32_t))
        memset(self.prices, 0, (self.centers.k + 1) * sizeof(double))
        memset(self.nodes, 0, self.centers.k * sizeof(Node))
        self.surplus = -self.centers.rows.n

    cdef int sweep(self) except -1 nogil:
        """Brings the labels and the tally up to date with the centers."""
        self.centers.sort()
        review_prices(self)
        cdef Scope scope = open_scope(&self.centers.rows.run.arena)
        self.offers.open(self.prices)
        set_quotas(self)
        while send(self, find_paths(self)):
            pass
        close_scope(&scope)
        return self.centers.rows.run.spread(record_task, <void*>self, ceil_div(self.centers.rows.n, ROWS_PER_TASK),
                                            4.0 * self.centers.rows.n)


cdef int review_prices(Transport transport) except -1 nogil:
    """Prices left from far worse centers would drown the rows' costs in rounding. Any prices will do for a start."""
    cdef double largest = 0, base = transport.prices[transport.centers.k]
    cdef int node
    for node in range(transport.centers.k + 1):
        transport.prices[node] -= base
        largest = max(largest, fabs(transport.prices[node]))
    if largest > 0 and largest > unit_weight(transport.centers.rows) * inertia_of(
            transport.centers.rows, &transport.centers.points, transport.labels):
        memset(transport.prices, 0, (transport.centers.k + 1) * sizeof(double))
    return 0


cdef void set_quotas(Transport transport) noexcept nogil:
    """A cluster that is dearer than node k stays full, and a cheaper one at its least."""
    cdef int64_t least, most
    cdef Node* node
    cdef int c
    for c in range(transport.centers.k):
        node, least, most = &transport.nodes[c], transport.least[c], transport.most[c]
        if (transport.prices[c] > 0 and node.quota == most) or (transport.prices[c] < 0 and node.quota == least):
            set_quota(transport, c, node.quota)
        else:  # any difference is rounding
            set_quota(transport, c, clamp(transport.offers.sizes[c], least, most))


cdef void set_quota(Transport transport, int cluster, int64_t quota) noexcept nogil:
    """A step from a cluster to node k raises its quota, and one back lowers it. Both are free while the limits allow."""
    cdef int64_t k = transport.centers.k, width = transport.offers.width
    transport.surplus += quota - transport.nodes[cluster].quota
    transport.nodes[cluster].quota = quota
    transport.offers.cheapest[cluster * width + k] = 0 if quota < transport.most[cluster] else INFINITY
    transport.offers.cheapest[k * width + cluster] = 0 if quota > transport.least[cluster] else INFINITY


cdef inline int64_t excess(Transport transport, int node) noexcept nogil:
    return transport.surplus if node == transport.centers.k else transport.offers.sizes[node] - transport.nodes[node].quota


cdef int find_paths(Transport transport) except -1 nogil:
    """Dijkstra's algorithm, from all nodes with an excess to all that are short. Returns how many nodes it settled.

    It then raises the prices on the way until those paths are free.
    """
    cdef int k = transport.centers.k, count = 0, wanted = 0, at = -1, node
    cdef double reached = 0
    for node in range(k + 1):
        transport.open_prices[node], transport.previous[node] = transport.prices[node], -1
        transport.tentative[node] = -INFINITY if excess(transport, node) > 0 else INFINITY
        at = node if excess(transport, node) > 0 else at
        wanted += excess(transport, node) < 0
    while wanted and at >= 0:
        if transport.previous[at] >= 0 and not confirm(transport, transport.previous[at], at):
            reconsider(transport, at, count)
            at = relax_from(transport, transport.settled[0])
            continue
        reached = max(reached, transport.tentative[at])
        transport.nodes[at].distance = reached
        transport.nodes[at].step = step_between(transport, max(transport.previous[at], 0), at)
        transport.tentative[at] = transport.open_prices[at] = INFINITY
        transport.settled[count] = at
        count, wanted = count + 1, wanted - (excess(transport, at) < 0)
        at = relax_from(transport, at)
    for node in range(count):
        transport.prices[transport.settled[node]] += reached - transport.nodes[transport.settled[node]].distance
    return count


cdef inline double step_between(Transport transport, int64_t source, int target) noexcept nogil:
    return transport.offers.cheapest[source * transport.offers.width + target]


cdef inline int confirm(Transport transport, int source, int target) except -1 nogil:
    return source == transport.centers.k or target == transport.centers.k or transport.offers.confirm(source, target)


cdef inline int relax_from(Transport transport, int node) noexcept nogil:
    """Returns the nearest node that is not settled, or -1."""
    return transport.centers.rows.run.kernels.relax(
        transport.offers.cheapest + node * transport.offers.width, 0, 1,
        transport.nodes[node].distance - transport.prices[node], transport.open_prices, node, transport.tentative,
        transport.previous, transport.centers.k + 1)


cdef int reconsider(Transport transport, int node, int count) except -1 nogil:
    """The way to a node rested on a row that has since moved. Finds the best from the `count` settled nodes anew."""
    cdef double distance
    cdef int source, i
    transport.tentative[node] = INFINITY
    for i in range(count):
        source = transport.settled[i]
        distance = step_between(transport, source, node) + ((transport.nodes[source].distance - transport.prices[source])
                                                            + transport.prices[node])
        if distance < transport.tentative[node]:
            transport.tentative[node], transport.previous[node] = distance, source
    return 0


cdef int send(Transport transport, int count) except -1 nogil:
    """Moves rows along the paths to the nodes that are short, while those paths stay free. Returns whether any moved."""
    cdef int k = transport.centers.k, node, previous, i
    cdef bint sent = False
    for i in range(count):
        while excess(transport, transport.settled[i]) < 0 and is_free(transport, transport.settled[i]):
            node, sent = transport.settled[i], True
            while transport.previous[node] >= 0:
                previous = transport.previous[node]
                if node == k:
                    set_quota(transport, previous, transport.nodes[previous].quota + 1)
                elif previous == k:
                    set_quota(transport, node, transport.nodes[node].quota - 1)
                else:
                    transport.offers.move(best_offer(transport.offers, previous, node), node)
                node = previous
            transport.centers.rows.run.check()
    if count and not sent:  # the limits can be met, so some cost is infinite
        complain(transport.centers.rows)
    return sent


cdef int is_free(Transport transport, int node) except -1 nogil:
    while transport.previous[node] >= 0:
        confirm(transport, transport.previous[node], node)
        if step_between(transport, transport.previous[node], node) > transport.nodes[node].step:
            return False
        node = transport.previous[node]
    return excess(transport, node) > 0


cdef void record_task(void* context, int64_t index, int thread) noexcept nogil:
    record(<Transport>context, index * ROWS_PER_TASK, thread)


cdef void record(Transport transport, int64_t start, int thread) noexcept nogil:
    cdef int32_t lists[3][ROWS_PER_TASK + KM_TILE]
    cdef int count = min(<int64_t>ROWS_PER_TASK, transport.centers.rows.n - start)
    cdef const int32_t* labels = transport.offers.labels + start
    cdef Moves moves = Moves(start, 0, &lists[0][0], &lists[1][0], &lists[2][0])
    memcpy(moves.left, transport.labels + start, count * sizeof(int32_t))
    memcpy(transport.labels + start, labels, count * sizeof(int32_t))
    moves.count = transport.centers.rows.run.kernels.changes(moves.left, labels, count, moves.row, moves.left, moves.joined)
    transport.tally.record(thread, moves)
