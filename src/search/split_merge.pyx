"""Jumps out of a local optimum: merge two clusters that lose little by it, and split one that gains much."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..data.metric cimport cost_of
from ..data.reader cimport read_row
from ..data.rows cimport weight_factor
from ..runtime.arena cimport Memory, alloc, memory_of
from ..runtime.heap cimport sort_entries
from ..seeding.two_means cimport Split, new_splitter
from .mergers cimport new_mergers
from .search_tuning cimport JIGGLE, LOPSIDED, RECUT_GAIN


cdef enum Role:
    FREE
    BESIDE  # it lies beside a merger, so it is about to get more rows and should not be merged as well
    TAKEN


cdef Swapper new_swapper(Sweep sweep):
    cdef Swapper swapper = Swapper.__new__(Swapper)
    swapper.context, swapper.sweep, swapper.rows, swapper.centers = sweep.context, sweep, sweep.rows, sweep.centers
    swapper.splitter, swapper.mergers = new_splitter(sweep.context, sweep.centers), new_mergers(sweep)
    return swapper


@cython.no_gc
cdef class Swapper:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Swapper))
        cdef int64_t k = self.centers.k
        self.splitter.allocate()
        self.mergers.allocate()
        self.kept = <double*>alloc(memory, k * self.centers.points.stride, sizeof(double))
        self.order = <Entry*>alloc(memory, 2 * k, sizeof(Entry))
        self.roles = <char*>alloc(memory, k, 1)
        return 0

    cdef void keep(self) noexcept nogil:
        memcpy(self.kept, self.centers.published, self.centers.k * self.centers.points.stride * sizeof(double))

    cdef void restore(self) noexcept nogil:
        cdef int c
        for c in range(self.centers.k):
            self.put(c, kept_at(self, c))

    cdef void put(self, int center, const double* point) noexcept nogil:
        jump(self, center, <double*>memcpy(self.splitter.scratch[0], point, self.centers.points.stride * sizeof(double)))

    cdef int relocate(self) except -1 nogil:
        """Puts a random center on a random member. The splitter has listed those."""
        cdef Split last = self.splitter.splits[self.centers.k - 1]
        cdef int64_t member = <int64_t>(self.context.uniform() * (last.start + last.count))
        read_row(self.context, self.rows, 0, self.splitter.members[member], self.splitter.scratch[0])
        jump(self, <int>(self.context.uniform() * self.centers.k), self.splitter.scratch[0])
        return 0

    cdef int relocate_to_outlier(self) except -1 nogil:
        """On a summary, whose costliest rows follow the first k: puts a cheap center on a costly row."""
        cdef int k = self.centers.k, cheap = 0, c
        cdef double draw = self.context.uniform(), lowest = INFINITY, cost
        cdef int64_t row = min(k + <int64_t>(draw * draw * min(self.rows.n - k, 4 * k)), self.rows.n - 1)
        for c in range(k):
            cost = self.mergers.costs[c] * random_discount(self, 4)
            if cost < lowest:
                cheap, lowest = c, cost
        read_row(self.context, self.rows, 0, row, self.splitter.scratch[0])
        jump(self, cheap, self.splitter.scratch[0])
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
                j = split.start + <int64_t>(self.context.uniform() * split.count)
                read_row(self.context, self.rows, 0, self.splitter.members[j], value)
                for j in range(self.rows.d):
                    value[j] = kept_at(self, c)[j] + JIGGLE * (value[j] - kept_at(self, c)[j])
                jump(self, c, value)
        return 0

    cdef int swap(self, int max_swaps, double noise, bint sure) except -1 nogil:
        """From the kept centers, makes the `max_swaps` swaps that look best and, with `sure`, all that are sure to pay.

        `noise` blurs the ranking, so that another call tries others. Returns how many it made.
        """
        cdef int k = self.centers.k, count = 0, next_split = 0, merged, partner, split, i, c
        cdef Entry* mergers = self.order
        cdef Entry* splits = self.order + k
        cdef double gain = 0
        self.restore()
        memset(self.roles, FREE, <unsigned int>k)
        for c in range(k):
            mergers[c] = Entry(self.mergers.costs[c] * random_discount(self, noise), c)
            splits[c] = Entry(-self.splitter.splits[c].gain * random_discount(self, noise), c)
        sort_entries(mergers, k)
        sort_entries(splits, k)
        for i in range(k):
            merged = mergers[i].index
            partner = self.mergers.partner[merged]
            if (self.mergers.weights[merged] * (1 if self.mergers.partner[partner] == merged else LOPSIDED)
                    > self.mergers.weights[partner]):
                continue  # the same merger is listed for the light side, whose center is the one to free
            if not can_merge(self, merged):
                continue
            while next_split < k and not can_split(self, splits[next_split].index, merged):
                next_split += 1
            if next_split == k:
                break
            split = splits[next_split].index
            if count >= max_swaps and not (sure and self.splitter.splits[split].gain > self.mergers.costs[merged]):
                break
            exchange(self, merged, split)
            gain += self.splitter.splits[split].gain - self.mergers.costs[merged]
            count, next_split = count + 1, next_split + 1
        self.promise = cost_of(self.rows.metric, gain) / weight_factor(self.rows)
        return count


cdef inline double* kept_at(Swapper swapper, int64_t center) noexcept nogil:
    return swapper.kept + center * swapper.centers.points.stride


cdef inline double random_discount(Swapper swapper, double noise) noexcept nogil:
    cdef double draw = swapper.context.uniform()
    return 1 / (1 + noise * draw * draw * draw)


cdef inline bint is_lopsided(Swapper swapper, int cluster) noexcept nogil:
    """Such a split takes a few far rows away and hardly moves the center, so the cluster is free to merge too."""
    return not LOPSIDED < swapper.splitter.splits[cluster].share < 1 - LOPSIDED


cdef inline bint is_absorbed(Swapper swapper, int merged) noexcept nogil:
    """Likewise, a partner that is far heavier hardly notices a merger, and is free to be split or merged again."""
    return swapper.mergers.weights[merged] < LOPSIDED * swapper.mergers.weights[swapper.mergers.partner[merged]]


cdef inline bint can_merge(Swapper swapper, int merged) noexcept nogil:
    return (swapper.roles[merged] == FREE
            and (swapper.roles[swapper.mergers.partner[merged]] == FREE or is_absorbed(swapper, merged)))


cdef inline bint can_split(Swapper swapper, int cluster, int merged) noexcept nogil:
    if not swapper.splitter.splits[cluster].gain > 0:
        return False
    if is_lopsided(swapper, cluster):
        return True
    if swapper.roles[cluster] == TAKEN or cluster == merged:
        return False
    # Splitting the partner cuts their union anew, which mostly undoes the merger unless the new cut is far better.
    return (cluster != swapper.mergers.partner[merged] or is_absorbed(swapper, merged)
            or swapper.splitter.splits[cluster].gain > RECUT_GAIN * swapper.mergers.costs[merged])


cdef void jump(Swapper swapper, int center, double* value) noexcept nogil:
    swapper.sweep.stats.move_center(swapper.centers, center, value)


cdef void exchange(Swapper swapper, int merged, int split) noexcept nogil:
    """Merges one cluster into its partner, and uses its center to split another."""
    cdef int partner = swapper.mergers.partner[merged], near = swapper.mergers.n_neighbors, other
    cdef double total = swapper.mergers.weights[merged] + swapper.mergers.weights[partner]
    cdef double share = swapper.mergers.weights[merged] / total if total > 0 else 0
    cdef double* value = swapper.splitter.scratch[0]
    cdef int64_t j
    cdef bint lopsided = is_lopsided(swapper, split)
    if not is_absorbed(swapper, merged) and (split != partner or lopsided):
        for j in range(swapper.centers.points.stride):
            value[j] = (1 - share) * kept_at(swapper, partner)[j] + share * kept_at(swapper, merged)[j]
        jump(swapper, partner, value)
        for j in range(near):
            other = swapper.mergers.neighbors[<int64_t>merged * near + j]
            swapper.roles[other] = max(swapper.roles[other], <char>BESIDE)
        swapper.roles[partner] = TAKEN
    swapper.roles[merged] = TAKEN
    cdef int leaving = lopsided and swapper.splitter.splits[split].share > 0.5  # the half that gets the freed center
    swapper.splitter.mean_of_half(split, kept_at(swapper, split), leaving, value)
    jump(swapper, merged, value)
    if swapper.roles[split] != TAKEN:
        swapper.splitter.mean_of_half(split, kept_at(swapper, split), 1 - leaving, value)
        jump(swapper, split, value)
    if not lopsided:
        swapper.roles[split] = TAKEN
