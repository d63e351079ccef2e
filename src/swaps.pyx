"""Jumps out of a local optimum: merge two clusters that lose little by it, and split one that gains much."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .arena cimport Memory, memory_of, take, zeros
from .assign cimport RANKING, assigner_for
from .bisect cimport study_all
from .centers cimport center_at, normalize
from .kernels cimport KM_TILE, batch_of, ceil_div, km_batch
from .metric cimport cost_of
from .ordering cimport sort_entries
from .rows cimport unit_weight
from .splits cimport Split, splitter_for, ward
from .tile_screen cimport tile_cycles, tile_rows
from .tuning cimport JIGGLE, NEIGHBORS

cdef enum Role:
    FREE
    BESIDE  # a merger, so it is about to get more rows and should not be merged as well
    TAKEN


cdef Swapper swapper_for(Lloyd lloyd, int k):
    cdef Swapper swapper = Swapper.__new__(Swapper)
    swapper.lloyd, swapper.centers, swapper.splitter = lloyd, lloyd.centers, splitter_for(lloyd.centers)
    swapper.ranker = assigner_for(lloyd.centers, k, lloyd.centers.rows.n, RANKING, None)
    return swapper


@cython.final
@cython.no_gc
cdef class Swapper:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Swapper))
        cdef int64_t k = self.centers.k, near = min(k, <int64_t>NEIGHBORS)
        self.splitter.allocate(self.centers.rows.n)
        self.ranker.allocate(near)
        self.kept = <double*>take(memory, k * self.centers.points.stride, sizeof(double))
        self.weights = <double*>take(memory, (2 + near) * k, sizeof(double))
        self.costs, self.gaps = self.weights + k, self.weights + 2 * k
        self.partner = <int32_t*>zeros(memory, (1 + near) * k, sizeof(int32_t))
        self.neighbors = self.partner + k
        self.order = <Entry*>take(memory, 2 * k, sizeof(Entry))
        self.roles = <char*>take(memory, k, 1)
        return 0

    cdef void keep(self) noexcept nogil:
        cdef int c
        memcpy(self.kept, self.centers.published, self.centers.k * self.centers.points.stride * sizeof(double))
        for c in range(self.centers.k):
            self.weights[c] = self.lloyd.tally.weight(c) * unit_weight(self.centers.rows)
            if self.centers.rows.metric.unit and self.lloyd.tally.mean(c, self.splitter.scratch[0]):
                self.weights[c] *= normalize(self.centers.rows, self.splitter.scratch[0], self.splitter.scratch[0])

    cdef void restore(self) noexcept nogil:
        cdef double* value = self.splitter.scratch[0]
        cdef int c
        for c in range(self.centers.k):
            memcpy(value, kept_at(self, c), self.centers.points.stride * sizeof(double))
            jump(self, c, value)

    cdef int study(self) except -1 nogil:
        """Finds what each split would gain and each merger cost. The centers and the labels are the kept ones."""
        self.splitter.recall(self.lloyd.tally, self.lloyd.assigner.labels)
        study_all(self.splitter, self.centers.k)
        self.price_mergers()
        return 0

    cdef int relocate(self) except -1 nogil:
        """Puts any center on any member. `study` has listed those."""
        cdef Split last = self.splitter.splits[self.centers.k - 1]
        cdef int64_t member = <int64_t>(self.centers.rows.run.uniform() * (last.start + last.count))
        self.centers.rows.read(0, self.splitter.members[member], self.splitter.scratch[0])
        jump(self, <int>(self.centers.rows.run.uniform() * self.centers.k), self.splitter.scratch[0])
        return 0

    cdef int jiggle(self) except -1 nogil:
        """Moves each center some way towards one of its members."""
        cdef double* value = self.splitter.scratch[0]
        cdef Split split
        cdef int64_t j
        cdef int c
        for c in range(self.centers.k):
            split = self.splitter.splits[c]
            if split.count > 1:
                j = split.start + <int64_t>(self.centers.rows.run.uniform() * split.count)
                self.centers.rows.read(0, self.splitter.members[j], value)
                for j in range(self.centers.rows.d):
                    value[j] = kept_at(self, c)[j] + JIGGLE * (value[j] - kept_at(self, c)[j])
                jump(self, c, value)
        return 0

    cdef double price_mergers(self) except -1 nogil:
        """The centers are the kept ones. Returns the least cost."""
        cdef int k = self.centers.k, near = self.ranker.n_nearest, c, other, i
        cdef double least = INFINITY, cost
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
        return least

    cdef int swap(self, int most, double noise, bint sure) except -1 nogil:
        """From the kept centers, makes the `most` swaps that look best and, with `sure`, all that are sure to pay.

        `noise` blurs the ranking, so that another call tries others. Returns how many it made.
        """
        cdef int k = self.centers.k, count = 0, next_split = 0, merged, split, i, c
        cdef Entry* mergers = self.order
        cdef Entry* splits = self.order + k
        cdef double gain = 0
        self.restore()
        memset(self.roles, FREE, k)
        for c in range(k):
            mergers[c] = Entry(self.costs[c] * blur(self, noise), c)
            splits[c] = Entry(-self.splitter.splits[c].gain * blur(self, noise), c)
        sort_entries(mergers, k)
        sort_entries(splits, k)
        for i in range(k):
            merged = mergers[i].index
            if self.roles[merged] != FREE or self.roles[self.partner[merged]] != FREE:
                continue
            while next_split < k and not can_split(self, splits[next_split].index, merged):
                next_split += 1
            if next_split == k:
                break
            split = splits[next_split].index
            if count >= most and not (sure and self.splitter.splits[split].gain > self.costs[merged]):
                break
            exchange(self, merged, split)
            gain += self.splitter.splits[split].gain - self.costs[merged]
            count += 1
        self.promise = cost_of(self.centers.rows.metric, gain) / unit_weight(self.centers.rows)
        return count


cdef inline double* kept_at(Swapper swapper, int64_t center) noexcept nogil:
    return swapper.kept + center * swapper.centers.points.stride


cdef inline double blur(Swapper swapper, double noise) noexcept nogil:
    cdef double draw = swapper.centers.rows.run.uniform()
    return 1 / (1 + noise * draw * draw * draw)


cdef inline bint can_split(Swapper swapper, int cluster, int merged) noexcept nogil:
    return (swapper.roles[cluster] != TAKEN and cluster != merged and cluster != swapper.partner[merged]
            and swapper.splitter.splits[cluster].gain > 0)


cdef void jump(Swapper swapper, int center, double* value) noexcept nogil:
    if swapper.centers.move(center, value) >= 0:
        swapper.lloyd.tally.counts[center].changed = True


cdef void exchange(Swapper swapper, int merged, int split) noexcept nogil:
    cdef int partner = swapper.partner[merged], near = swapper.ranker.n_nearest, other
    cdef double total = swapper.weights[merged] + swapper.weights[partner]
    cdef double share = swapper.weights[merged] / total if total > 0 else 0
    cdef double* value = swapper.splitter.scratch[0]
    cdef int64_t j
    for j in range(swapper.centers.points.stride):
        value[j] = (1 - share) * kept_at(swapper, partner)[j] + share * kept_at(swapper, merged)[j]
    jump(swapper, partner, value)
    swapper.splitter.half(split, kept_at(swapper, split), 0, value)
    jump(swapper, merged, value)
    swapper.splitter.half(split, kept_at(swapper, split), 1, value)
    jump(swapper, split, value)
    for j in range(near):
        other = swapper.neighbors[<int64_t>merged * near + j]
        swapper.roles[other] = max(swapper.roles[other], <char>BESIDE)
    swapper.roles[merged] = swapper.roles[partner] = swapper.roles[split] = TAKEN


cdef void neighbors_task(void* swapper, int64_t tile, int thread) noexcept nogil:
    find_neighbors(<Swapper>swapper, tile, thread)


cdef void find_neighbors(Swapper swapper, int64_t tile, int thread) noexcept nogil:
    """A tile of centers stands in as rows."""
    cdef int64_t size = tile_rows(swapper.centers.rows), first = tile * size, near = swapper.ranker.n_nearest, i
    cdef const char* row[KM_TILE]
    cdef km_batch batch = batch_of(&row[0], min(size, swapper.centers.k - first), swapper.centers.rows.d)
    for i in range(KM_TILE):
        row[i] = <const char*>center_at(swapper.centers, first + min(i, batch.count - 1))
    swapper.ranker.tiles.nearest(thread, &batch, near, swapper.neighbors + first * near, swapper.gaps + first * near)
