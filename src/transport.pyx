"""The cheapest labels that keep each cluster's size within limits, by successive shortest paths between the clusters.

Each cluster has a price, and each row is always where its cost plus the price is least; that makes the labels the
cheapest ones with their sizes. One row at a time goes from an overfull cluster along the cheapest chain of moves to one
that is short, and the prices follow. They carry over to the next sweep, which leaves it few rows to move.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from .block cimport Moves
from .centers cimport center_at
from .distance cimport inertia_of
from .faults cimport complain
from .kernels cimport KM_TILE, ceil_div, clamp
from .offers cimport best_offer
from .ordering cimport Entry, sort_entries
from .rows cimport unit_weight
from .run cimport Allocation

cdef enum:
    ROWS_PER_TASK = 2048


cdef Transport transport_for(Centers centers, Tally tally, object limits):
    """`limits` has two rows, the least and the most for each cluster, which can be met."""
    cdef Transport transport = Transport.__new__(Transport)
    cdef const int64_t[:, ::1] view = limits
    transport.centers, transport.tally, transport.limits = centers, tally, limits
    transport.least, transport.most = &view[0, 0], &view[1, 0]
    transport.alike = (limits == limits[:, :1]).all()
    transport.offers = Offers.__new__(Offers)
    transport.offers.rows, transport.offers.centers = centers.rows, centers
    return transport


@cython.final
@cython.no_gc
cdef class Transport:
    cdef int allocate(self) except -1 nogil:
        self.nodes = <Node*>self.centers.rows.run.zeros(self.centers.k + 1, sizeof(Node))
        self.prices = <double*>self.centers.rows.run.take(self.centers.k + 1, sizeof(double))
        self.movers = <int32_t*>self.centers.rows.run.take(self.centers.k + 1, sizeof(int32_t))
        return self.offers.allocate()

    cdef int match_sizes(self) except -1 nogil:
        """Renumbers the centers so that the larger of the tally's clusters get the larger limits."""
        cdef Allocation* mark = self.centers.rows.run.mark()
        cdef int64_t k = self.centers.k, stride = self.centers.points.stride, c
        cdef Entry* found = <Entry*>self.centers.rows.run.take(2 * k, sizeof(Entry))
        cdef Entry* wanted = found + k
        cdef double* values = <double*>self.centers.rows.run.take(k * stride, sizeof(double))
        memcpy(values, center_at(self.centers, 0), k * stride * sizeof(double))
        for c in range(k):
            found[c], wanted[c] = Entry(self.tally.counts[c].rows, c), Entry(self.least[c] + self.most[c], c)
        sort_entries(found, k)
        sort_entries(wanted, k)
        for c in range(k):
            self.centers.place(wanted[c].index, values + found[c].index * stride)
        self.centers.rows.run.release(mark)
        return 0

    cdef void restart(self, int32_t* labels) noexcept nogil:
        self.labels = <int32_t*>memset(labels, -1, self.centers.rows.n * sizeof(int32_t))
        memset(self.prices, 0, (self.centers.k + 1) * sizeof(double))

    cdef int sweep(self) except -1 nogil:
        """Brings the labels and the tally up to date with the centers."""
        cdef int source
        self.centers.sort()
        review_prices(self)
        cdef Allocation* mark = self.centers.rows.run.mark()
        self.offers.open(self.prices)
        set_quotas(self)
        for source in range(self.centers.k + 1):
            while excess(self, source) > 0:
                send(self, source)
        self.centers.rows.run.release(mark)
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
    """A cluster that is dearer than node k must be full, and a cheaper one at its least."""
    cdef int64_t least, most
    cdef Node* node
    cdef int c
    transport.surplus = -transport.centers.rows.n
    for c in range(transport.centers.k):
        node, least, most = &transport.nodes[c], transport.least[c], transport.most[c]
        if transport.prices[c] == 0 or least < node.quota < most:  # then they were equal, but for rounding
            node.quota = clamp(transport.offers.sizes[c], least, most)
        else:
            node.quota = most if transport.prices[c] > 0 else least
        transport.surplus += node.quota


cdef inline int64_t excess(Transport transport, int node) noexcept nogil:
    return transport.surplus if node == transport.centers.k else transport.offers.sizes[node] - transport.nodes[node].quota


cdef int send(Transport transport, int source) except -1 nogil:
    """Takes one off a node's excess; or only corrects the offers, if the path rested on one that is gone."""
    cdef int k = transport.centers.k, end = find_path(transport, source), node = end, previous
    cdef bint sound = True
    while node != source:
        previous = transport.nodes[node].previous
        if node != k and previous != k:
            sound &= transport.offers.confirm(previous, node)
            transport.movers[node] = best_offer(transport.offers, previous, node)
        node = previous
    node = end
    while sound and node != source:
        previous = transport.nodes[node].previous
        if node == k:
            transport.nodes[previous].quota += 1
            transport.surplus += 1
        elif previous == k:
            transport.nodes[node].quota -= 1
            transport.surplus -= 1
        else:
            transport.offers.move(transport.movers[node], node)
            transport.offers.confirm(previous, node)
        node = previous
    return transport.centers.rows.run.check()


cdef int find_path(Transport transport, int source) except -1 nogil:
    """Dijkstra's algorithm, to the nearest node that is short. Raises the prices on the way until the path is free."""
    cdef int k = transport.centers.k, at = source, nearest, other
    cdef Node* nodes = transport.nodes
    cdef double* prices = transport.prices
    cdef const double* cheapest
    cdef double step, least
    for other in range(k + 1):
        nodes[other].distance, nodes[other].settled = INFINITY, False
    nodes[source].distance = 0
    while excess(transport, at) >= 0:
        nodes[at].settled, nearest, least = True, -1, INFINITY
        cheapest = transport.offers.cheapest + <int64_t>at * k
        for other in range(k + 1):
            if nodes[other].settled:
                continue
            if at == k:
                step = 0 if nodes[other].quota > transport.least[other] else INFINITY
            elif other == k:
                step = 0 if nodes[at].quota < transport.most[at] else INFINITY
            else:
                step = cheapest[other]
            step = nodes[at].distance + max(step + (prices[other] - prices[at]), 0)
            if step < nodes[other].distance:
                nodes[other].distance, nodes[other].previous = step, at
            if nodes[other].distance < least or (nodes[other].distance == least and excess(transport, other) < 0):
                nearest, least = other, nodes[other].distance
        if least == INFINITY:
            complain(transport.centers.rows)
        at = nearest
    for other in range(k + 1):
        if nodes[other].settled:
            prices[other] += nodes[at].distance - nodes[other].distance
    return at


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
