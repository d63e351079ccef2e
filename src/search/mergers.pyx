"""What it would cost to free each center, by merging its cluster with a neighbor."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from ..assign.float32_screen cimport tile_rows
from ..assign.screen cimport sweep_cycles
from ..assign.screen_choice cimport allocate_for_ranking, new_float32_screen
from ..data.centers cimport center_at
from ..data.metric cimport cost_of, merger_cost, normalizes, project
from ..data.rows cimport weight_factor
from ..runtime.arena cimport Memory, alloc, alloc_zeroed, memory_of
from ..runtime.kernels cimport KM_TILE, batch_of, km_batch
from .search_tuning cimport NEIGHBORS


cdef Mergers new_mergers(Sweep sweep):
    cdef Mergers mergers = Mergers.__new__(Mergers)
    mergers.context, mergers.sweep, mergers.rows, mergers.centers = sweep.context, sweep, sweep.rows, sweep.centers
    mergers.screen, mergers.n_neighbors = new_float32_screen(sweep.context, sweep.centers), min(sweep.centers.k, NEIGHBORS)
    return mergers


@cython.no_gc
cdef class Mergers:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Mergers))
        cdef int64_t k = self.centers.k, near = self.n_neighbors
        allocate_for_ranking(self.screen, self.centers.k, near, memory)
        self.weights = <double*>alloc(memory, (2 + near) * k, sizeof(double))
        self.costs, self.gaps = self.weights + k, self.weights + 2 * k
        self.partner = <int32_t*>alloc_zeroed(memory, (1 + near) * k, sizeof(int32_t))
        self.neighbors = self.partner + k
        self.point = <double*>alloc(memory, self.centers.points.stride, sizeof(double))
        return 0

    cdef double price(self) except -1 nogil:
        """Prices the mergers of the clusters as they are now. Returns what the cheapest would add to the inertia."""
        cdef int k = self.centers.k, near = self.n_neighbors, c, other, i
        cdef double cheapest = INFINITY, cost
        for c in range(k):
            self.weights[c] = merger_weight(self.sweep, c, self.point)
        self.screen.prepare(self.screen.centering, True)
        self.context.parallel_for(neighbors_task, <void*>self, k, tile_rows(self.context, self.centers.rows),
                                  k * (sweep_cycles(self.rows.d, k) + 200))
        for c in range(k):
            self.costs[c], self.partner[c] = INFINITY, (c + 1) % k
            for i in range(near):
                other = self.neighbors[<int64_t>c * near + i]
                cost = merger_cost(self.rows.metric, self.weights[c], self.weights[other], self.gaps[<int64_t>c * near + i])
                if other != c and cost < self.costs[c]:
                    self.costs[c], self.partner[c] = cost, other
            cheapest = min(cheapest, self.costs[c])
        return cost_of(self.rows.metric, cheapest) / weight_factor(self.rows)

    cdef double max_gain(self, double cost) noexcept nogil:
        """After `price`: the most that the inertia can lose by freeing centers for rows of up to this cost."""
        cdef double factor = weight_factor(self.rows), gain = 0
        cdef int c
        for c in range(self.centers.k):
            gain += max(cost - cost_of(self.rows.metric, self.costs[c]) / factor, 0)
        return gain


cdef double merger_weight(Sweep sweep, int cluster, double* scratch) noexcept nogil:
    """A cluster's weight as `merger_cost` takes it, scaled by `weight_factor`."""
    cdef double weight = sweep.stats.weight(cluster) * weight_factor(sweep.rows)
    if normalizes(sweep.rows.metric) and sweep.stats.mean(cluster, scratch):
        return weight * project(sweep.context, sweep.rows.metric, sweep.rows.d, scratch, scratch)
    return weight


cdef void neighbors_task(Context context, void* mergers, int64_t start, int64_t end, int thread) noexcept nogil:
    find_neighbors(<Mergers>mergers, start, end, thread)


cdef void find_neighbors(Mergers mergers, int64_t start, int64_t end, int thread) noexcept nogil:
    """A tile of centers takes the place of the rows."""
    cdef int64_t near = mergers.n_neighbors, i
    cdef const char* row[KM_TILE]
    cdef km_batch batch = batch_of(&row[0], end - start, mergers.rows.d)
    for i in range(KM_TILE):
        row[i] = <const char*>center_at(mergers.centers, min(start + i, end - 1))
    mergers.screen.nearest(thread, &batch, near, mergers.neighbors + start * near, mergers.gaps + start * near)
