"""Labels by the group screen, behind a filter with one bound for each group of centers (Yinyang's).

A row has a bound above the distance to its own center, and for each group one below the distance to all of the group's
other centers. It meets a group only where the two overlap.
"""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt
from libc.string cimport memcpy, memset

from .arena cimport Memory, if_room, memory_of, take, zeros
from .distance cimport measure, nearer
from .kernels cimport KM_BATCH, KM_STAMPS, KM_TILE, ceil_div, clamp, km_batch, km_block, km_kernels
from .panels cimport code_stride, stand_in_length, stand_in_reach
from .tuning cimport SPARE_BOUND_BYTES


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)


@cython.final
@cython.no_gc
cdef class GroupScreen:
    cdef int allocate(self, const Frame* frame, int block_size, int64_t kept_rows) except -1 nogil:
        """If memory is too short to keep the codes and bounds, each sweep makes them anew."""
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(GroupScreen))
        cdef int64_t d = self.rows.d, blocks = ceil_div(kept_rows, block_size)
        cdef double spare = 2 * d - code_stride(d) + SPARE_BOUND_BYTES / (kept_rows or 64 * block_size)
        cdef int thread
        self.frame = frame
        self.block_size = block_size
        self.pitch = block_size + 16  # not a power of two, or one row's bounds would share a cache set
        self.panels.allocate(frame, clamp(<int64_t>(spare * block_size / self.pitch / sizeof(float)), 1, 1024),
                             kept_rows > 0)
        cdef int64_t block_bytes = (block_size * (code_stride(d) + sizeof(km_quantum))
                                    + self.panels.count * self.pitch * sizeof(float))
        self.codes = <int8_t*>if_room(memory, blocks, block_bytes) if kept_rows else NULL
        self.keep = self.codes != NULL
        if self.keep:
            self.blocks, self.quantized = blocks, <char*>zeros(memory, blocks, 1)
        else:
            blocks = self.rows.run.threads
            self.codes = <int8_t*>take(memory, blocks, block_bytes)
        self.quanta = <km_quantum*>(self.codes + blocks * block_size * code_stride(d))
        self.lower = <float*>(self.quanta + blocks * block_size)
        self.scratch = <GroupScratch*>take(memory, self.rows.run.threads, sizeof(GroupScratch))
        for thread in range(self.rows.run.threads):
            allocate_scratch(self, &self.scratch[thread])
        return 0

    cdef void drop_codes(self) noexcept nogil:
        """The next sweep is of other rows."""
        if self.keep:
            memset(self.quantized, 0, self.blocks)

    cdef int assign(self, Block* block, int32_t* doubtful) noexcept nogil:
        """Labels a block, but for the rows that it lists and counts as too near a far center.

        If the screen leaves too many candidates here, it changes no label and returns -1.
        """
        cdef const km_kernels* kernels = self.rows.run.kernels
        cdef GroupScratch scratch = self.scratch[block.thread]
        cdef int64_t place = block.index if self.keep else block.thread
        cdef int64_t stride = code_stride(self.rows.d)
        cdef km_block rows = km_block(self.codes + place * self.block_size * stride,
                                      self.quanta + place * self.block_size, block.bound, stride, self.panels.octets)
        cdef float* lower = self.lower + place * self.panels.count * self.pitch
        cdef bint fresh = block.fresh or not self.keep
        cdef bint stand_ins = self.panels.far < INFINITY
        cdef int n_active, n_doubtful = 0, count, g
        if not (self.keep and self.quantized[place]):
            quantize_block(self, block, &rows)
        if fresh:
            n_active = start_bounds(self, block, &rows, lower, &scratch)
        else:
            n_active = loosen_bounds(self, block, &rows, lower, &scratch)
        if stand_ins:
            n_doubtful = skip_long_rows(self, &rows, &scratch, n_active, doubtful)
            n_active -= n_doubtful
        if n_active + n_doubtful == 0 or 2 * n_doubtful > block.count:
            return -1 if n_doubtful else 0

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
            count = kernels.expired(&self.panels.groups[g], lower + g * self.pitch, block.bound, block.count,
                                    scratch.listed)
            if count and not fresh:
                count = kernels.bound(&rows, &self.panels.groups[g], &self.frame.packing, scratch.listed, count,
                                      lower + g * self.pitch, scratch.estimates)
            if count:
                kernels.collect(&rows, &self.panels.groups[g], &self.frame.packing, scratch.listed, count,
                                lower + g * self.pitch, scratch.estimates, &scratch.pairs)
        if scratch.pairs.count > scratch.pairs.room:
            return -1
        settle(self, block, lower, &scratch)
        return withdraw_bounds(self, block, lower, scratch.active, n_active, doubtful, n_doubtful) if stand_ins else 0

    cdef void forget(self, int64_t row, int32_t label) noexcept nogil:
        """A row has left center `label`, which its bounds do not cover."""
        cdef int64_t group = row // self.block_size * self.panels.count + self.panels.group_of[label]
        if self.keep:
            self.lower[group * self.pitch + row % self.block_size] = 0


cdef int allocate_scratch(GroupScreen screen, GroupScratch* scratch) except -1 nogil:
    cdef Memory* memory = memory_of(&screen.rows.run.arena, <void*>screen, sizeof(GroupScreen))
    cdef int64_t size = screen.block_size + KM_TILE
    # Refereeing one pair costs about as much as eight in the tile screen.
    cdef int64_t room = screen.block_size * clamp(screen.centers.k // 8, 4, 32)
    cdef int64_t most = room + KM_TILE * (screen.panels.size + 1)
    scratch.least = <float*>take(memory, size, sizeof(float))
    scratch.lead = <int32_t*>zeros(memory, 4 * size + screen.panels.count + 2, sizeof(int32_t))
    scratch.active, scratch.listed = scratch.lead + size, scratch.lead + 2 * size
    scratch.votes, scratch.ends = scratch.lead + 3 * size, scratch.lead + 4 * size
    scratch.estimates = <float*>zeros(memory, 48 * screen.panels.size, sizeof(float))
    cdef int32_t* lists = <int32_t*>take(memory, 2 * most, sizeof(int32_t))
    scratch.pairs = km_pairs(lists, lists + most, 0, room)
    scratch.best = <double*>take(memory, size, sizeof(double))
    scratch.raw = <double*>take(memory, room, sizeof(double))
    return 0


cdef void quantize_block(GroupScreen screen, const Block* block, const km_block* rows) noexcept nogil:
    cdef km_batch* batch
    cdef int done = 0
    while done < block.count:
        batch = screen.rows.fetch(block.thread, block.start + done, NULL, min(screen.rows.capacity, block.count - done))
        screen.rows.run.kernels.quantize(batch, &screen.frame.packing, screen.panels.scratch[block.thread],
                                         rows.codes + done * rows.stride, rows.stride, rows.quanta + done)
        done += batch.count
    if screen.keep:
        screen.quantized[block.index] = True


cdef int start_bounds(GroupScreen screen, const Block* block, const km_block* rows, float* lower,
                      GroupScratch* scratch) noexcept nogil:
    """Every row meets every group, and is led to the one with its least bound."""
    cdef int count = block.count, g, i
    for i in range(count):
        scratch.active[i] = i
        rows.upper[i] = INFINITY
    for g in range(screen.panels.count):
        screen.rows.run.kernels.bound(rows, &screen.panels.groups[g], &screen.frame.packing, NULL, count,
                                      lower + g * screen.pitch, scratch.estimates)
    screen.rows.run.kernels.age(screen.panels.groups, screen.panels.count, lower, screen.pitch, count, scratch.least,
                                scratch.lead)
    return count


cdef int loosen_bounds(GroupScreen screen, const Block* block, const km_block* rows, float* lower,
                       GroupScratch* scratch) noexcept nogil:
    """Allows for the centers' drift, and lists the rows that are no longer safe. Each is led to its own group."""
    cdef const km_kernels* kernels = screen.rows.run.kernels
    cdef int64_t row, at
    cdef int i
    kernels.raise_bounds(rows.upper, block.labels, screen.panels.center_drift, screen.centers.k, block.count)
    kernels.age(screen.panels.groups, screen.panels.count, lower, screen.pitch, block.count, scratch.least, NULL)
    cdef int count = kernels.overlaps(scratch.least, rows.upper, block.count, scratch.active)
    for i in range(count):
        row = scratch.active[i]
        scratch.lead[i] = screen.panels.group_of[block.labels[row]]
        # The groups will want these in no useful order; asking for them now reads memory in one sweep.
        prefetch(rows.quanta + row)
        for at in range(0, rows.stride, 64):
            prefetch(rows.codes + row * rows.stride + at)
    return count


cdef int skip_long_rows(GroupScreen screen, const km_block* rows, GroupScratch* scratch, int count,
                        int32_t* doubtful) noexcept nogil:
    """Moves the active rows that are too long for the far centers' stand-ins to `doubtful`, and counts them."""
    cdef float reach = stand_in_reach(screen.panels.far) * (1 - screen.frame.packing.relative_error)
    cdef int kept = 0, row, i
    for i in range(count):
        row = scratch.active[i]
        if rows.quanta[row].norm < reach * reach and rows.quanta[row].error < reach:
            scratch.active[kept], scratch.lead[kept] = row, scratch.lead[i]
            kept += 1
        else:
            doubtful[i - kept], rows.upper[row] = row, -INFINITY  # no group can beat that, so it meets none
    return count - kept


cdef int withdraw_bounds(GroupScreen screen, const Block* block, float* lower, const int32_t* active, int n_active,
                         int32_t* doubtful, int count) noexcept nogil:
    """Adds the rows whose upper bound may come from a stand-in to `doubtful`. All those lose their bounds."""
    cdef float limit = stand_in_length(screen.panels.far) * (1 - screen.frame.packing.relative_error)
    cdef int g, i
    for i in range(n_active):
        doubtful[count] = active[i]
        count += not block.bound[active[i]] < limit
    for i in range(count):
        block.bound[doubtful[i]] = INFINITY
        for g in range(screen.panels.count):
            lower[g * screen.pitch + doubtful[i]] = 0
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


cdef void settle(GroupScreen screen, Block* block, float* lower, GroupScratch* scratch) noexcept nogil:
    """A row with one candidate has its label. The referee decides the others, and its distances become their bounds."""
    cdef const int32_t* row = scratch.pairs.row
    cdef const int32_t* center = scratch.pairs.center
    cdef const int32_t* rank = screen.centers.rank
    cdef const int32_t* group_of = screen.panels.group_of
    cdef int32_t* labels = block.labels
    cdef const double* raw = scratch.raw
    cdef double* best = scratch.best
    cdef Frame frame = screen.frame[0]
    cdef int64_t pitch = screen.pitch, count, i
    cdef int32_t stamp = screen.panels.groups[0].stamp, bits = 0
    cdef int32_t* bound
    cdef float length
    cdef bint won
    memset(scratch.votes, 0, block.count * sizeof(int32_t))
    screen.rows.run.kernels.contested(&scratch.pairs, scratch.votes, labels)
    count = scratch.pairs.count
    measure_pairs(screen, block, &scratch.pairs, scratch.raw)
    for i in range(count):
        best[row[i]] = raw[i]  # like the label, of the row's last pair
    for i in range(count):
        won = nearer(raw[i], center[i], best[row[i]], labels[row[i]], rank)
        labels[row[i]] ^= (labels[row[i]] ^ center[i]) & -won
        best[row[i]] = min(raw[i], best[row[i]])
    for i in range(count):
        won = labels[row[i]] == center[i]
        length = sqrt(raw[i]) * frame.gain
        block.unmeasurable |= not isfinite(best[row[i]])
        block.bound[row[i]] = min(block.bound[row[i]], length * <float>(1 + 1e-6) + frame.packing.blur)
        # The bound has this sweep's stamp, and keeps it. Its winner is not among the centers that it covers.
        bound = <int32_t*>lower + group_of[center[i]] * pitch + row[i]
        length = max(min(length * <float>(1 - 2e-6) - frame.packing.blur, <float>1e18), won * <float>2e18 - 1)
        memcpy(&bits, &length, sizeof(bits))
        bound[0] = min(bound[0], bits & -KM_STAMPS | stamp)  # float32 orders like its bits, or is at most 0 anyway


cdef void measure_pairs(GroupScreen screen, const Block* block, const km_pairs* pairs, double* raw) noexcept nogil:
    """The pairs come group by group, so the centers stay in the cache; a row's pairs are mostly adjacent."""
    cdef int32_t picks[KM_BATCH + 1]
    cdef int32_t position[KM_BATCH]
    cdef km_batch* batch
    cdef int64_t done = 0, count, last, i
    while done < pairs.count:
        count, last = min(<int64_t>screen.rows.capacity, pairs.count - done), 0
        picks[0], position[0] = pairs.row[done], 0
        for i in range(1, count):
            last += pairs.row[done + i] != pairs.row[done + i - 1]
            picks[last], position[i] = pairs.row[done + i], last
        batch = screen.rows.fetch(block.thread, block.start, picks, last + 1)
        measure(screen.rows, batch, &screen.centers.points, position, pairs.center + done, count, raw + done)
        done += count
