"""Labels by the int8 screen, behind a filter with one bound for each group of centers (Yinyang's).

A row has a bound above the distance to its own center, and for each group one below the distance to all of the group's
other centers. It meets a group only where the two overlap.
"""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt
from libc.string cimport memset

from .block cimport set_label
from .distance cimport measure, nearer
from .frame cimport packed_above, packed_below
from .kernels cimport KM_TILE, ceil_div, clamp, km_batch, km_block, km_kernels
from .panels cimport code_stride
from .tuning cimport SPARE_BOUND_BYTES


@cython.final
@cython.no_gc
cdef class Int8Screen:
    cdef int allocate(self, const Frame* frame, int block_size, bint keep) except -1 nogil:
        """If memory is too short to keep the codes and bounds, each sweep makes them anew."""
        cdef int64_t d = self.rows.d, blocks = ceil_div(self.rows.n, block_size)
        cdef double spare = 2 * d - code_stride(d) + SPARE_BOUND_BYTES / (self.rows.n if keep else 64 * block_size)
        cdef int thread
        self.frame = frame
        self.block_size = block_size
        self.pitch = block_size + 16  # not a power of two, or one row's bounds would share a cache set
        self.panels.allocate(frame, clamp(<int64_t>(spare * block_size / self.pitch / sizeof(float)), 1, 1024))
        cdef int64_t block_bytes = (block_size * (code_stride(d) + sizeof(km_quantum))
                                    + self.panels.count * self.pitch * sizeof(float))
        self.codes = <int8_t*>self.rows.run.try_take(blocks, block_bytes) if keep else NULL
        self.keep = self.codes != NULL
        if self.keep:
            self.quantized = <char*>self.rows.run.zeros(blocks, 1)
        else:
            blocks = self.rows.run.threads
            self.codes = <int8_t*>self.rows.run.take(blocks, block_bytes)
        self.quanta = <km_quantum*>(self.codes + blocks * block_size * code_stride(d))
        self.lower = <float*>(self.quanta + blocks * block_size)
        self.scratch = <GroupScratch*>self.rows.run.take(self.rows.run.threads, sizeof(GroupScratch))
        for thread in range(self.rows.run.threads):
            allocate_scratch(self, &self.scratch[thread])
        return 0

    cdef bint assign(self, Block* block, float* upper) noexcept nogil:
        """Labels a block; or changes no label and returns False, if the screen leaves too many candidates here."""
        cdef const km_kernels* kernels = self.rows.run.kernels
        cdef GroupScratch scratch = self.scratch[block.thread]
        cdef int64_t place = block.index if self.keep else block.thread
        cdef int64_t stride = code_stride(self.rows.d)
        cdef km_block rows = km_block(self.codes + place * self.block_size * stride, self.quanta + place * self.block_size,
                                      upper, stride, self.panels.quads)
        cdef float* lower = self.lower + place * self.panels.count * self.pitch
        cdef bint fresh = block.fresh or not self.keep
        cdef int n_active, count, g
        if not (self.keep and self.quantized[place]):
            quantize_block(self, block, &rows)
        if fresh:
            n_active = start_bounds(self, block, &rows, lower, &scratch)
        else:
            n_active = loosen_bounds(self, block, &rows, lower, &scratch)
        if n_active == 0:
            return True

        # Each row meets its most promising group first, so that its upper bound is tight before it meets the rest.
        scratch.pairs.count = 0
        sort_by_lead(&scratch, n_active, self.panels.count)
        for g in range(self.panels.count):
            count = scratch.ends[g + 1] - scratch.ends[g]
            if count:
                copy_list(scratch.listed + scratch.ends[g], count, scratch.lead)
                kernels.collect(&rows, &self.panels.groups[g], &self.frame.packing, scratch.lead, count,
                                lower + g * self.pitch, scratch.estimates, &scratch.pairs)
        for g in range(self.panels.count):
            count = kernels.overlaps(lower + g * self.pitch, upper, block.count, scratch.listed)
            if count and not fresh:
                count = kernels.bound(&rows, &self.panels.groups[g], &self.frame.packing, scratch.listed, count,
                                      lower + g * self.pitch)
            if count:
                kernels.collect(&rows, &self.panels.groups[g], &self.frame.packing, scratch.listed, count,
                                lower + g * self.pitch, scratch.estimates, &scratch.pairs)
        if scratch.pairs.count > scratch.pairs.room:
            return False
        settle(self, block, n_active, upper, lower, &scratch)
        return True

    cdef void forget(self, int64_t row, int32_t label) noexcept nogil:
        """A row has left center `label`, which its bounds do not cover."""
        cdef int64_t group = row // self.block_size * self.panels.count + self.panels.group_of[label]
        if self.keep:
            self.lower[group * self.pitch + row % self.block_size] = 0


cdef int allocate_scratch(Int8Screen screen, GroupScratch* scratch) except -1 nogil:
    cdef int64_t size = screen.block_size + KM_TILE
    # Refereeing one pair costs about as much as eight in the float32 screen.
    cdef int64_t room = screen.block_size * clamp(screen.centers.k // 8, 4, 32)
    cdef int64_t most = room + KM_TILE * (screen.panels.size + 1)
    scratch.least = <float*>screen.rows.run.take(size, sizeof(float))
    scratch.lead = <int32_t*>screen.rows.run.zeros(4 * size + screen.panels.count + 2, sizeof(int32_t))
    scratch.active, scratch.listed = scratch.lead + size, scratch.lead + 2 * size
    scratch.votes, scratch.ends = scratch.lead + 3 * size, scratch.lead + 4 * size
    scratch.estimates = <float*>screen.rows.run.take(KM_TILE * screen.panels.size, sizeof(float))
    cdef int32_t* lists = <int32_t*>screen.rows.run.take(4 * most, sizeof(int32_t))
    scratch.pairs = km_pairs(lists, lists + most, 0, room)
    scratch.sorted = km_pairs(lists + 2 * most, lists + 3 * most, 0, room)
    scratch.raw = <double*>screen.rows.run.take(room, sizeof(double))
    return 0


cdef void quantize_block(Int8Screen screen, const Block* block, const km_block* rows) noexcept nogil:
    cdef km_batch* batch
    cdef int done = 0
    while done < block.count:
        batch = screen.rows.fetch(block.thread, block.start + done, NULL, min(screen.rows.capacity, block.count - done))
        screen.rows.run.kernels.quantize(batch, &screen.frame.packing, 127, screen.panels.scratch[block.thread],
                                         rows.codes + done * rows.stride, rows.stride, rows.quanta + done)
        done += batch.count
    if screen.keep:
        screen.quantized[block.index] = True


cdef int start_bounds(Int8Screen screen, const Block* block, const km_block* rows, float* lower,
                      GroupScratch* scratch) noexcept nogil:
    """Every row meets every group, and is led to the one with its least bound."""
    cdef int count = block.count, g, i
    for i in range(count):
        scratch.active[i] = i
        rows.upper[i] = INFINITY
    for g in range(screen.panels.count):
        copy_list(scratch.active, count, scratch.listed)
        screen.rows.run.kernels.bound(rows, &screen.panels.groups[g], &screen.frame.packing, scratch.listed, count,
                                      lower + g * screen.pitch)
    screen.rows.run.kernels.loosen(lower, screen.pitch, NULL, screen.panels.count, count, scratch.least, scratch.lead)
    return count


cdef int loosen_bounds(Int8Screen screen, const Block* block, const km_block* rows, float* lower,
                       GroupScratch* scratch) noexcept nogil:
    """Allows for the centers' drift, and lists the rows that are no longer safe. Each is led to its own group."""
    cdef const float* drift = screen.panels.center_drift
    cdef const int32_t* labels = block.labels
    cdef float* upper = rows.upper
    cdef float outward = 1 + 2.5e-7
    cdef int count = block.count, i
    for i in range(count):
        upper[i] = (upper[i] + drift[labels[i]]) * outward
    screen.rows.run.kernels.loosen(lower, screen.pitch, screen.panels.drift, screen.panels.count, count, scratch.least, NULL)
    count = screen.rows.run.kernels.overlaps(scratch.least, upper, count, scratch.active)
    for i in range(count):
        scratch.lead[i] = screen.panels.group_of[labels[scratch.active[i]]]
    return count


cdef inline void copy_list(const int32_t* source, int count, int32_t* out) noexcept nogil:
    cdef int i
    for i in range(count):
        out[i] = source[i]


cdef void sort_by_lead(GroupScratch* scratch, int count, int groups) noexcept nogil:
    """Sorts `active` into `listed`; group g's rows lie between ends[g] and ends[g + 1]."""
    cdef int32_t* ends = scratch.ends
    cdef int i
    memset(ends, 0, (groups + 2) * sizeof(int32_t))
    for i in range(count):
        ends[scratch.lead[i] + 2] += 1
    for i in range(groups):
        ends[i + 2] += ends[i + 1]
    for i in range(count):
        scratch.listed[ends[scratch.lead[i] + 1]] = scratch.active[i]
        ends[scratch.lead[i] + 1] += 1


cdef void settle(Int8Screen screen, Block* block, int n_active, float* upper, float* lower,
                 GroupScratch* scratch) noexcept nogil:
    """A row with one candidate has its label. The others' candidates are put in order for the referee."""
    cdef km_pairs pairs = scratch.pairs
    cdef int32_t* votes = scratch.votes
    cdef int32_t* choice = scratch.lead
    cdef int32_t* doubtful = scratch.listed
    cdef int32_t* slot = <int32_t*>scratch.least  # where a row's next pair goes in `sorted`
    cdef int32_t* sorted_center = scratch.sorted.center
    cdef int32_t row, dump = pairs.room, several
    cdef int n_doubtful = 0, total = 0, done = 0, count, i
    cdef Block here = block[0]
    memset(votes, 0, block.count * sizeof(int32_t))
    for i in range(pairs.count):
        votes[pairs.row[i]] += 1
        choice[pairs.row[i]] = pairs.center[i]
    for i in range(n_active):
        row = scratch.active[i]
        several = -(votes[row] > 1)
        slot[row] = (total & several) | (dump & ~several)
        total += votes[row] & several
        doubtful[n_doubtful] = row
        n_doubtful -= several
    for i in range(pairs.count):
        row = pairs.row[i]
        sorted_center[slot[row]] = pairs.center[i]
        slot[row] += 1

    while done < n_doubtful:
        count = min(screen.rows.capacity, n_doubtful - done)
        sorted_center += referee(screen, block, doubtful + done, count, sorted_center, upper, lower, scratch)
        done += count
    for i in range(n_active):
        set_label(&here, scratch.active[i], choice[scratch.active[i]])
    block.moved = here.moved


cdef int referee(Int8Screen screen, Block* block, const int32_t* doubtful, int count, const int32_t* center, float* upper,
                 float* lower, GroupScratch* scratch) noexcept nogil:
    """Chooses among the candidates of a batch of rows, and returns how many there were. The distances become bounds."""
    cdef km_batch* batch = screen.rows.fetch(block.thread, block.start, doubtful, count)
    cdef const int32_t* rank = screen.centers.rank
    cdef const int32_t* group_of = screen.panels.group_of
    cdef int32_t* position = scratch.sorted.row
    cdef double* raw = scratch.raw
    cdef Frame frame = screen.frame[0]
    cdef int64_t pitch = screen.pitch
    cdef float* bound
    cdef int32_t row
    cdef int total = 0, winner = 0, loser, wins, i, p
    for i in range(count):
        for p in range(4):  # mostly enough, and then there is no branch to mispredict
            position[total + p] = i
        for p in range(4, scratch.votes[doubtful[i]]):
            position[total + p] = i
        total += scratch.votes[doubtful[i]]
    measure(screen.rows, batch, &screen.centers.points, position, center, total, raw)
    p = 0
    for i in range(count):
        row, winner = doubtful[i], p
        for p in range(winner + 1, winner + scratch.votes[row]):
            wins = nearer(raw[p], center[p], raw[winner], center[winner], rank)
            loser = winner if wins else p
            winner = p if wins else winner
            bound = lower + group_of[center[loser]] * pitch + row
            bound[0] = min(bound[0], packed_below(&frame, sqrt(raw[loser])))
        p += 1
        scratch.lead[row] = center[winner]
        upper[row] = packed_above(&frame, sqrt(raw[winner]))
        block.unmeasurable |= not isfinite(raw[winner])
    return total
