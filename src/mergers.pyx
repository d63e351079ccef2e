"""What it would cost to free each center, by merging its cluster with a neighbor."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from .arena cimport Memory, memory_of, take, zeros
from .assign cimport RANKING, assigner_for
from .centers cimport center_at, normalize
from .kernels cimport KM_TILE, batch_of, ceil_div, km_batch
from .metric cimport cost_of
from .rows cimport unit_weight
from .tile_screen cimport tile_cycles, tile_rows
from .tuning cimport NEIGHBORS


cdef Mergers mergers_for(Centers centers, Tally tally, int k):
    cdef Mergers mergers = Mergers.__new__(Mergers)
    mergers.centers, mergers.tally = centers, tally
    mergers.ranker = assigner_for(centers, k, centers.rows.n, RANKING, None)
    return mergers


@cython.final
@cython.no_gc
cdef class Mergers:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Mergers))
        cdef int64_t k = self.centers.k, near = min(k, <int64_t>NEIGHBORS)
        self.ranker.allocate(near)
        self.weights = <double*>take(memory, (2 + near) * k, sizeof(double))
        self.costs, self.gaps = self.weights + k, self.weights + 2 * k
        self.partner = <int32_t*>zeros(memory, (1 + near) * k, sizeof(int32_t))
        self.neighbors = self.partner + k
        self.point = <double*>take(memory, self.centers.points.stride, sizeof(double))
        return 0

    cdef double price(self) except -1 nogil:
        """For the centers and the tally as they are now. Returns what the cheapest merger would add to the inertia."""
        cdef int k = self.centers.k, near = self.ranker.n_nearest, c, other, i
        cdef double least = INFINITY, cost
        for c in range(k):
            self.weights[c] = self.tally.weight(c) * unit_weight(self.centers.rows)
            if self.centers.rows.metric.unit and self.tally.mean(c, self.point):
                self.weights[c] *= normalize(self.centers.rows, self.point, self.point)
        self.ranker.tiles.refresh()
        self.centers.rows.run.spread(neighbors_task, <void*>self, ceil_div(k, tile_rows(self.centers.rows)),
                                     k * (tile_cycles(self.centers.rows.d, k) + 200))
        for c in range(k):
            self.costs[c], self.partner[c] = INFINITY, (c + 1) % k
            for i in range(near):
                other = self.neighbors[<int64_t>c * near + i]
                cost = ward(self.centers.rows.metric, self.weights[c], self.weights[other],
                            self.gaps[<int64_t>c * near + i])
                if other != c and cost < self.costs[c]:
                    self.costs[c], self.partner[c] = cost, other
            least = min(least, self.costs[c])
        return cost_of(self.centers.rows.metric, least) / unit_weight(self.centers.rows)

    cdef double most_gain(self, double cost) noexcept nogil:
        """After `price`: at most what the inertia can lose by freeing centers for rows of up to this cost."""
        cdef double unit = unit_weight(self.centers.rows), gain = 0
        cdef int c
        for c in range(self.centers.k):
            gain += max(cost - cost_of(self.centers.rows.metric, self.costs[c]) / unit, 0)
        return gain


cdef void neighbors_task(void* mergers, int64_t tile, int thread) noexcept nogil:
    find_neighbors(<Mergers>mergers, tile, thread)


cdef void find_neighbors(Mergers mergers, int64_t tile, int thread) noexcept nogil:
    """A tile of centers stands in as rows."""
    cdef int64_t size = tile_rows(mergers.centers.rows), first = tile * size, near = mergers.ranker.n_nearest, i
    cdef const char* row[KM_TILE]
    cdef km_batch batch = batch_of(&row[0], min(size, mergers.centers.k - first), mergers.centers.rows.d)
    for i in range(KM_TILE):
        row[i] = <const char*>center_at(mergers.centers, first + min(i, batch.count - 1))
    mergers.ranker.tiles.nearest(thread, &batch, near, mergers.neighbors + first * near, mergers.gaps + first * near)
