"""The int8 screen, behind Yinyang's filter, which keeps one bound for each group of centers.

A row has an upper bound on the distance to its own center and, for each group, a lower bound on the distances to that
group's other centers. It is screened against a group only if the two bounds overlap.

Where the centers lie near a few axes, a row's first bounds come from its image on those, which rules most groups out.

If int8 leaves too many candidates in a block, the float32 screen labels that block, and int8 is tried on it again with
exponential backoff. Once most blocks of a region have failed, the others are not tried in that sweep.
"""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt
from libc.string cimport memcpy, memset

from ..data.reader cimport fetch
from ..data.referee cimport is_nearer, measure
from ..runtime.arena cimport Memory, alloc, alloc_optional, alloc_zeroed, memory_of
from ..runtime.arithmetic cimport ceil_div, clamp, round_up
from ..runtime.context cimport increment_counter, read_counter
from ..runtime.grouping cimport allocate_grouping, group
from ..runtime.kernels cimport (KM_BATCH, KM_CACHE_LINE, KM_STAMPS, KM_TILE, km_batch, km_centering, km_group,
                                km_image_scratch_size, km_images_size, km_int8_rows, km_int8_scratch_size, km_kernels,
                                km_projection, prefetch)
from ..runtime.tuning cimport (BYTES_PER_VALUE, PROJECTION_MAX_COLUMNS, PROJECTION_MIN_CENTERS, PROJECTION_MIN_COLUMNS,
                               PROJECTION_MIN_ROWS, PROJECTION_PAIRS_PER_COLUMN, REFEREE_COST, SCREEN_FIXED_BYTES)
from .centering cimport BOUND_SLACK
from .int8_centers cimport STAND_IN_LENGTH, STAND_IN_REACH
from .screen cimport FIT, MINI_BATCHES, ONE_SWEEP, Block, set_block_size

cdef enum:
    BLOCK_CODES = 393216  # a block with this many codes stays in the second-level cache while all groups are screened
    MIN_BLOCK = 128
    MAX_BLOCK = 2048
    CODE_ALIGNMENT = 16  # each row's codes are padded to a multiple of this
    PITCH_PADDING = 16  # if the pitch were a power of two, one row's bounds would all share a cache set
    MAX_GROUPS = 1024
    SPEEDUP = 3  # about how many times faster than the float32 screen this one is
    # A block fails if it leaves more than k / REFEREE_COST pairs a row. That limit is kept between these two.
    MIN_PAIRS = 4
    MAX_PAIRS = 32
    FAILURES_ALLOWED = 4  # failures may outnumber successes by this many, so that a few early ones do not turn int8 off

cdef extern from * nogil:
    const float MAX_BOUND "1e18f"  # a lower bound is capped here, because a stamp would turn infinity into NaN


@cython.no_gc
cdef class Int8Screen(FastScreen):
    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil:
        """If memory is too short to keep the codes and bounds, each sweep makes them anew."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Int8Screen))
        cdef int64_t d = self.rows.d
        cdef int64_t size = self.limit_block_size(plan, clamp(BLOCK_CODES // d, MIN_BLOCK, MAX_BLOCK), SPEEDUP)
        cdef bint repeated = plan.purpose != ONE_SWEEP
        cdef int thread
        set_block_size(plan, size)
        self.plan, self.stride, self.pitch = plan[0], round_up(d, CODE_ALIGNMENT), size + PITCH_PADDING
        # A row needs one bound for each group. So the bytes that its codes leave of its budget set the number of groups.
        cdef double row_bytes = (BYTES_PER_VALUE * d - self.stride
                                 + SCREEN_FIXED_BYTES / (plan.places if repeated else self.context.threads * size))
        self.main_centering = centering
        self.packed.allocate(clamp(<int64_t>(row_bytes * size / self.pitch / sizeof(float)), 1, MAX_GROUPS), repeated,
                             may_project(self))
        cdef int64_t block_bytes = (size * (self.stride + sizeof(km_code_info))
                                    + self.packed.n_groups * self.pitch * sizeof(float))
        self.codes = <int8_t*>alloc_optional(memory, plan.blocks, block_bytes) if repeated else NULL
        self.keeps_blocks = self.codes != NULL
        cdef int64_t blocks = plan.blocks if self.keeps_blocks else self.context.threads
        if not self.keeps_blocks:
            self.codes = <int8_t*>alloc(memory, blocks, block_bytes)
        self.info = <km_code_info*>(self.codes + blocks * size * self.stride)
        self.lower = <float*>(self.info + blocks * size)
        self.quantized = <char*>alloc_zeroed(memory, plan.blocks, 1)
        self.next_try = <int64_t*>alloc(memory, plan.blocks, sizeof(int64_t))
        self.scratch = <Int8Scratch*>alloc(memory, self.context.threads, sizeof(Int8Scratch))
        for thread in range(self.context.threads):
            allocate_scratch(self, &self.scratch[thread], memory)
        return True

    cdef void restart(self) noexcept nogil:
        self.sweep, self.grouping_sweep = -1, 1  # new centers are grouped after their first, long move
        memset(self.next_try, 0, self.plan.blocks * sizeof(int64_t))
        if self.plan.purpose != FIT:
            memset(self.quantized, 0, self.plan.blocks)

    cdef void regroup(self) noexcept nogil:
        self.grouping_sweep = self.sweep + 1

    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil:
        self.centering, self.tried, self.failed = centering, 0, 0
        if new_sweep:
            self.sweep += 1
            self.regrouped = self.sweep == self.grouping_sweep and self.plan.purpose == FIT and self.keeps_blocks
            if self.sweep == 0 or self.regrouped:
                self.packed.form_groups(self.regrouped, self.main_centering)
        self.packed.refresh(centering, new_sweep)
        if self.packed.min_far_length < INFINITY:  # float32 will label the rows near the far centers
            self.fallback.prepare(centering, new_sweep)
        return 0

    cdef bint accepts(self, int64_t block, bint fresh) noexcept nogil:
        if self.sweep < self.next_try[block]:
            return False
        if fresh and 2 * read_counter(&self.failed) > read_counter(&self.tried) + FAILURES_ALLOWED:
            self.next_try[block] = 2 * self.sweep + 1
            return False
        return True

    cdef bint assign(self, Block* block) noexcept nogil:
        increment_counter(&self.tried)
        cdef int doubts = screen_block(self, block, self.fallback.scratch[block.thread].doubtful)
        if doubts < 0 or 4 * doubts > block.count:  # with over a quarter of the rows in doubt, float32 alone is faster
            self.next_try[block.index] = 2 * self.sweep + 1
        if doubts < 0:
            increment_counter(&self.failed)
            return False
        self.fallback.settle(block, doubts)
        return True

    cdef void forget(self, int64_t place, int32_t label, float* bounds) noexcept nogil:
        """Voids the row's upper bound, and its lower bound for the group of `label`, which did not cover that center."""
        cdef int64_t size = self.plan.block_size, line = place // size * self.packed.n_groups + self.packed.group_of[label]
        bounds[place] = INFINITY
        if self.keeps_blocks:
            self.lower[line * self.pitch + place % size] = 0


cdef bint may_project(Int8Screen screen) noexcept nogil:
    """Whether it is worth finding out if images would pay."""
    return (screen.context.kernels.project_codes != NULL and screen.plan.purpose != MINI_BATCHES
            and PROJECTION_MIN_COLUMNS <= screen.rows.d <= PROJECTION_MAX_COLUMNS
            and screen.centers.k >= PROJECTION_MIN_CENTERS and screen.plan.max_rows >= PROJECTION_MIN_ROWS
            and <double>screen.plan.max_rows * screen.centers.k >= PROJECTION_PAIRS_PER_COLUMN * screen.rows.d)


cdef int allocate_scratch(Int8Screen screen, Int8Scratch* scratch, Memory* memory) except -1 nogil:
    cdef int64_t size = screen.plan.block_size + KM_TILE
    cdef int64_t capacity = screen.plan.block_size * clamp(screen.centers.k // REFEREE_COST, MIN_PAIRS, MAX_PAIRS)
    # The kernel may add one tile's pairs beyond the capacity, and it writes up to a vector past the last pair.
    cdef int64_t room = capacity + KM_TILE * (screen.packed.group_size + 1)
    cdef int32_t* lists = <int32_t*>alloc(memory, 2 * room, sizeof(int32_t))
    scratch.pairs = km_pairs(lists, lists + room, 0, capacity)
    scratch.min_lower = <float*>alloc(memory, size, sizeof(float))
    scratch.lead = <int32_t*>alloc_zeroed(memory, 4 * size, sizeof(int32_t))  # four lists of rows share this buffer
    scratch.active, scratch.listed, scratch.votes = scratch.lead + size, scratch.lead + 2 * size, scratch.lead + 3 * size
    allocate_grouping(&scratch.by_lead, scratch.lead, size, screen.packed.n_groups, memory)
    scratch.estimates = <float*>alloc_zeroed(memory, km_int8_scratch_size(screen.packed.group_size), sizeof(float))
    if screen.packed.may_project:
        scratch.images = <float*>alloc(memory, km_images_size(size), sizeof(float))
        scratch.columns = <float*>alloc(memory, km_image_scratch_size(screen.rows.d), sizeof(float))
    scratch.best = <double*>alloc(memory, size, sizeof(double))
    scratch.raw = <double*>alloc(memory, capacity, sizeof(double))
    return 0


cdef int screen_block(Int8Screen screen, Block* block, int32_t* doubtful) noexcept nogil:
    """Labels a block, except for the rows that stand-ins cannot serve, which it lists and counts.

    If too many rows or candidates are left, it changes no label and returns -1.
    """
    cdef const km_kernels* kernels = screen.context.kernels
    cdef const km_centering* packing = &screen.centering.packing
    cdef const km_group* groups = screen.packed.groups
    cdef Int8Scratch scratch = screen.scratch[block.thread]  # a copy, so its list of pairs starts empty
    cdef int64_t home = block.index if screen.keeps_blocks else block.thread, first = home * screen.plan.block_size
    cdef km_int8_rows rows = km_int8_rows(screen.codes + first * screen.stride, screen.info + first, block.bound,
                                          screen.stride, screen.packed.octets)
    cdef float* lower = screen.lower + home * screen.packed.n_groups * screen.pitch
    cdef bint fresh = block.fresh or screen.regrouped or not screen.keeps_blocks
    cdef bint stand_ins = screen.packed.min_far_length < INFINITY
    cdef int n_active, n_doubtful = 0, count, g, i
    if not screen.quantized[block.index]:
        quantize_block(screen, block, &rows)
    if fresh:
        n_active = start_bounds(screen, block, &rows, lower, &scratch)
    else:
        n_active = loosen_bounds(screen, block, &rows, lower, &scratch)
    if stand_ins:
        n_doubtful = skip_long_rows(screen, &rows, &scratch, n_active, doubtful)
        n_active -= n_doubtful
    if n_active + n_doubtful == 0 or 2 * n_doubtful > block.count:  # no row is left, or most are too long
        return -1 if n_doubtful else 0

    # Each row is screened against its most promising group first, so that its upper bound is tight for the others.
    group(&scratch.by_lead, 0, n_active, screen.packed.n_groups, NULL)
    for g in range(screen.packed.n_groups):
        count = scratch.by_lead.starts[g + 1] - scratch.by_lead.starts[g]
        for i in range(count):
            scratch.listed[i] = scratch.active[scratch.by_lead.items[scratch.by_lead.starts[g] + i]]
        if count:
            kernels.int8_candidates(&rows, &groups[g], packing, scratch.listed, count, lower + g * screen.pitch,
                                    scratch.estimates, &scratch.pairs)
    for g in range(screen.packed.n_groups):
        count = kernels.list_expired(&groups[g], lower + g * screen.pitch, block.bound, block.count, scratch.listed)
        if count and (screen.packed.projection.packed.width or not fresh):  # the bounds are weaker than int8's own
            count = kernels.int8_renew_bounds(&rows, &groups[g], packing, scratch.listed, count, lower + g * screen.pitch,
                                              scratch.estimates)
        if count:
            kernels.int8_candidates(&rows, &groups[g], packing, scratch.listed, count, lower + g * screen.pitch,
                                    scratch.estimates, &scratch.pairs)
    if scratch.pairs.count > scratch.pairs.capacity:
        return -1
    decide_pairs(screen, block, lower, &scratch)
    return withdraw_bounds(screen, block, lower, scratch.active, n_active, doubtful, n_doubtful) if stand_ins else 0


cdef void quantize_block(Int8Screen screen, const Block* block, const km_int8_rows* rows) noexcept nogil:
    cdef km_batch* batch
    cdef int done = 0
    while done < block.count:
        batch = fetch(screen.context, block.rows, block.thread, block.start + done, NULL, block.count - done)
        screen.context.kernels.int8_quantize_rows(batch, &screen.centering.packing, screen.packed.scratch[block.thread],
                                                  rows.codes + done * rows.stride, rows.stride, rows.info + done)
        done += batch.count
    screen.quantized[block.index] = screen.keeps_blocks


cdef int start_bounds(Int8Screen screen, const Block* block, const km_int8_rows* rows, float* lower,
                      Int8Scratch* scratch) noexcept nogil:
    """Gives every row a bound for every group. All rows are active, and each leads with the group of its smallest bound."""
    cdef const km_projection* projection = &screen.packed.projection.packed
    cdef int count = block.count, g, i
    for i in range(count):
        scratch.active[i], rows.upper[i] = i, INFINITY
    if projection.width:
        screen.context.kernels.project_codes(rows, count, projection, scratch.columns, scratch.images)
    for g in range(screen.packed.n_groups):
        if projection.width:
            screen.context.kernels.projected_bounds(scratch.images, count, projection, &screen.packed.groups[g],
                                                    g * screen.packed.group_size, lower + g * screen.pitch)
        else:
            screen.context.kernels.int8_renew_bounds(rows, &screen.packed.groups[g], &screen.centering.packing, NULL, count,
                                                     lower + g * screen.pitch, scratch.estimates)
    screen.context.kernels.age_bounds(screen.packed.groups, screen.packed.n_groups, lower, screen.pitch, count,
                                      scratch.min_lower, scratch.lead)
    return count


cdef int loosen_bounds(Int8Screen screen, const Block* block, const km_int8_rows* rows, float* lower,
                       Int8Scratch* scratch) noexcept nogil:
    """Allows for the centers' drift, and lists the rows whose label may have changed. Each leads with its own group."""
    cdef const km_kernels* kernels = screen.context.kernels
    cdef int64_t row, at
    cdef int i
    kernels.raise_upper_bounds(rows.upper, block.labels, screen.packed.drift, screen.centers.k, block.count)
    kernels.age_bounds(screen.packed.groups, screen.packed.n_groups, lower, screen.pitch, block.count, scratch.min_lower,
                       NULL)
    cdef int count = kernels.list_overlaps(scratch.min_lower, rows.upper, block.count, scratch.active)
    for i in range(count):
        row = scratch.active[i]
        scratch.lead[i] = screen.packed.group_of[block.labels[row]]
        # The groups will read these rows in a scattered order. Prefetching them now reads the memory in ascending order.
        prefetch(rows.info + row)
        for at in range(ceil_div(rows.stride, KM_CACHE_LINE)):
            prefetch(rows.codes + row * rows.stride + at * KM_CACHE_LINE)
    return count


cdef int skip_long_rows(Int8Screen screen, const km_int8_rows* rows, Int8Scratch* scratch, int count,
                        int32_t* doubtful) noexcept nogil:
    """Moves the active rows that are too long for the far centers' stand-ins to `doubtful`, and counts them."""
    cdef float reach = STAND_IN_REACH * screen.packed.min_far_length * (1 - screen.centering.packing.relative_error)
    cdef int kept = 0, row, i
    for i in range(count):
        row = scratch.active[i]
        if rows.info[row].norm < reach * reach and rows.info[row].error < reach:
            scratch.active[kept], scratch.lead[kept] = row, scratch.lead[i]
            kept += 1
        else:
            doubtful[i - kept], rows.upper[row] = row, -INFINITY  # no lower bound overlaps this, so no group screens the row
    return count - kept


cdef int withdraw_bounds(Int8Screen screen, const Block* block, float* lower, const int32_t* active, int n_active,
                         int32_t* doubtful, int count) noexcept nogil:
    """Adds the rows whose upper bound may come from a stand-in to `doubtful`. All doubtful rows lose their bounds."""
    cdef float limit = STAND_IN_LENGTH * screen.packed.min_far_length * (1 - screen.centering.packing.relative_error)
    cdef int g, i
    for i in range(n_active):
        doubtful[count] = active[i]
        count += not block.bound[active[i]] < limit
    for i in range(count):
        block.bound[doubtful[i]] = INFINITY
        for g in range(screen.packed.n_groups):
            lower[g * screen.pitch + doubtful[i]] = 0
    return count


cdef void decide_pairs(Int8Screen screen, Block* block, float* lower, Int8Scratch* scratch) noexcept nogil:
    """A row with one candidate takes it. The referee decides the other rows, and its distances become their bounds.

    Which pair wins cannot be predicted, so the loops have no branch on that.
    """
    cdef const int32_t* row = scratch.pairs.row
    cdef const int32_t* center = scratch.pairs.center
    cdef const int32_t* rank = screen.centers.rank
    cdef const int32_t* group_of = screen.packed.group_of
    cdef int32_t* labels = block.labels
    cdef const double* raw = scratch.raw
    cdef double* best = scratch.best
    cdef double factor = screen.centering.factor
    cdef int64_t pitch = screen.pitch, count, i
    cdef int32_t stamp = screen.packed.groups[0].stamp, bits = 0
    cdef int32_t* bound
    cdef float abs_error = screen.centering.packing.abs_error, length
    cdef bint won
    memset(scratch.votes, 0, block.count * sizeof(int32_t))
    screen.context.kernels.keep_contested(&scratch.pairs, scratch.votes, labels)
    count = scratch.pairs.count
    measure_pairs(screen, block, &scratch.pairs, scratch.raw)
    for i in range(count):  # the kernel has labelled each row by its last pair, so `best` starts from that pair too
        best[row[i]] = raw[i]
    for i in range(count):
        won = is_nearer(raw[i], center[i], best[row[i]], labels[row[i]], rank)
        labels[row[i]] ^= (labels[row[i]] ^ center[i]) & -won
        best[row[i]] = min(raw[i], best[row[i]])
    for i in range(count):
        won = labels[row[i]] == center[i]
        length = sqrt(raw[i]) * factor
        block.nonfinite |= not isfinite(best[row[i]])
        block.bound[row[i]] = min(block.bound[row[i]], length * <float>(1 + BOUND_SLACK) + abs_error)
        # A loser lowers its group's bound. The winner must not, so its length is raised above every bound. The slack is
        # doubled because the stamp, which replaces the lowest three bits, can raise a bound by 8.4e-7 of its value.
        length = max(min(length * <float>(1 - 2 * BOUND_SLACK) - abs_error, MAX_BOUND), won * (2 * MAX_BOUND) - 1)
        memcpy(&bits, &length, sizeof(bits))
        bound = <int32_t*>lower + group_of[center[i]] * pitch + row[i]
        # Positive floats are ordered as their bits are. If either float is negative so is the result, which is always safe.
        bound[0] = min(bound[0], bits & -KM_STAMPS | stamp)


cdef void measure_pairs(Int8Screen screen, const Block* block, const km_pairs* pairs, double* raw) noexcept nogil:
    """Writes each pair's raw distance.

    The pairs come group by group, so the centers stay in the cache. Adjacent pairs of one row share one fetch of it.
    """
    cdef int32_t picks[KM_BATCH]
    cdef int32_t position[KM_BATCH]
    cdef km_batch* batch
    cdef int64_t done = 0, count, last, i
    while done < pairs.count:
        count, last = min(<int64_t>block.rows.batch_rows, pairs.count - done), 0
        picks[0], position[0] = pairs.row[done], 0
        for i in range(1, count):
            last += pairs.row[done + i] != pairs.row[done + i - 1]
            picks[last], position[i] = pairs.row[done + i], last
        batch = fetch(screen.context, block.rows, block.thread, block.start, picks, last + 1)
        measure(screen.context, batch, &screen.centers.points, position, pairs.center + done, count, raw + done)
        done += count
