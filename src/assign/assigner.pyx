"""Giving every row its nearest center: the rows are cut into regions and blocks, and the screens label each block."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from ..data.errors cimport raise_nonfinite
from ..data.rows cimport subset
from ..data.value_range cimport scan_rows
from ..runtime.arena cimport Memory, alloc, alloc_each, alloc_zeroed, memory_of
from ..runtime.context cimport count_swept_rows, set_flag
from ..runtime.kernels cimport KM_TILE
from ..runtime.tuning cimport REGIONS_MIN_ROWS, REGION_GAP
from ..update.cluster_stats cimport Moves, list_moves
from .centering cimport choose_centering, choose_centerings, packed_above
from .regions cimport Regions, sort_by_region
from .screen cimport FIT, ONE_SWEEP, Block, Screen, set_block_size, sweep_cycles
from .screen_choice cimport choose_fast_screen, new_float32_screen, worth_screening

cdef enum:
    MOVE_LISTS = 3  # `list_moves` lists the rows that have moved, the clusters that they left, and those that they joined


# One screen's pass over the blocks of one region.
cdef struct RegionPass:
    void* assigner
    void* screen  # NULL for the zero rows
    int64_t start  # the region's first place
    bint all_blocks  # if this is False, the pass labels only the blocks that are waiting
    bint left_some  # the screen has left some block waiting


cdef Assigner new_assigner(Context context, Centers centers, Purpose purpose, int64_t max_rows, int64_t expected_sweeps,
                           ClusterStats stats):
    """A sweep will have up to `max_rows` rows. The same rows are likely to be swept `expected_sweeps` times."""
    cdef Assigner assigner = Assigner.__new__(Assigner)
    assigner.context, assigner.centers, assigner.stats = context, centers, stats
    assigner.plan.purpose, assigner.plan.max_rows, assigner.plan.expected_sweeps = purpose, max_rows, expected_sweeps
    assigner.float32 = new_float32_screen(context, centers)
    assigner.fast = choose_fast_screen(assigner.float32, &assigner.plan)
    return assigner


@cython.no_gc
cdef class Assigner:
    cdef int allocate(self, const Rows* rows) except -1 nogil:
        """Finds the regions, and takes memory. The assigner copies `rows`, so it misses later changes to that struct."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Assigner))
        cdef SweepPlan* plan = &self.plan
        cdef bint whole_sweeps = plan.purpose == FIT or plan.purpose == ONE_SWEEP
        cdef double gap = REGION_GAP if self.fast is None else self.fast.region_gap
        cdef Regions regions
        self.rows, regions.count, regions.main = rows[0], 1, 0
        if worth_screening(rows, plan.purpose == ONE_SWEEP):
            if whole_sweeps and rows.n >= REGIONS_MIN_ROWS:
                self.centerings = choose_centerings(self.context, rows, self.centers.k, gap, &regions, memory)
                # Zero rows that show in a small sample are common, so it pays to find them all and set them apart.
                if regions.saw_zero_rows and rows.inverse_norm == NULL:
                    scan_rows(self.context, &self.rows, memory)
            else:
                self.centerings = choose_centering(self.context, rows, memory)
        plan.regions, plan.sorted = regions.count, regions.count > 1 or (whole_sweeps and self.rows.has_zero_rows)
        set_block_size(plan, self.float32.limit_block_size(plan, 0, 1))
        self.uses_fast = self.fast is not None and self.fast.allocate(plan, self.centerings + regions.main)
        self.float32.reserve(self.centerings + regions.main if self.centerings != NULL else NULL, plan.block_size, 1)

        self.starts = <int64_t*>alloc_zeroed(memory, 2 * (plan.regions + 1), sizeof(int64_t))
        self.ends = self.starts + plan.regions + 1
        cdef int64_t* order
        if plan.sorted:
            order = <int64_t*>alloc(memory, plan.places, sizeof(int64_t))
            sort_by_region(self.context, &self.rows, &regions, plan.block_size, order, self.starts, self.ends)
            self.rows = subset(&self.rows, order, plan.places)
        self.states = <BlockState*>alloc(memory, plan.blocks, sizeof(BlockState))
        if not plan.no_row_bounds:
            self.bounds = <float*>alloc(memory, self.context.threads * plan.block_size if plan.purpose == ONE_SWEEP
                                        else plan.places, sizeof(float))
        if self.stats is not None or plan.sorted:
            self.lists = <int32_t**>alloc_each(memory, self.context.threads, (MOVE_LISTS + plan.sorted) * list_pitch(self),
                                               sizeof(int32_t))
        return 0

    cdef void restart(self, int32_t* labels, int64_t first, int64_t count) noexcept nogil:
        """The centers or the rows are new. The next sweeps label `count` rows, from row `first` on."""
        self.labels, self.first, self.has_swept = labels, first, False
        if not self.plan.sorted:
            self.ends[0] = count
        memset(self.states, 0, self.plan.blocks * sizeof(BlockState))
        if self.uses_fast:
            self.fast.restart()

    cdef void regroup(self) noexcept nogil:
        """Tells the fast screen that the centers will not move far from here."""
        if self.uses_fast:
            self.fast.regroup()

    cdef float margin_needed(self, double drift) noexcept nogil:
        """The margin that keeps a label safe if no center has gone farther than `drift` since the last sweep."""
        return 2 * packed_above(self.centerings, drift) if self.centerings != NULL else INFINITY

    cdef int sweep(self) except -1 nogil:
        """Brings the labels, and the cluster statistics if there are any, up to date with the centers."""
        cdef int region
        self.centers.sort()
        for region in range(self.plan.regions):
            if not self.uses_fast or not label_region(self, self.fast, region, True):
                label_region(self, self.float32, region, not self.uses_fast)
        if self.plan.sorted:
            label_region(self, None, self.plan.regions, True)
        if self.nonfinite:
            raise_nonfinite(self.context, &self.rows)
        self.centers.clear_drift()
        self.has_swept = True
        return 0

    cdef void forget(self, int64_t row) noexcept nogil:
        """Call this before changing a row's label by hand, so that the next sweep looks at that row again."""
        cdef int64_t place = place_of(self, row)
        cdef BlockState* state = &self.states[place // self.plan.block_size]
        if self.plan.no_row_bounds or self.plan.purpose == ONE_SWEEP:  # then the whole block starts afresh
            state.screen = NULL
        elif state.screen != NULL:
            (<Screen>state.screen).forget(place, self.labels[row], self.bounds)


cdef inline int64_t list_pitch(Assigner assigner) noexcept nogil:
    """The room for one of a block's lists. Kernels write up to a vector past the end of a list."""
    return assigner.plan.block_size + KM_TILE


cdef int label_region(Assigner assigner, Screen screen, int region, bint all_blocks) except -1 nogil:
    """Returns False if the screen has left some block waiting. The zero rows come after the last region, with no screen."""
    cdef RegionPass job = RegionPass(<void*>assigner, NULL, assigner.starts[region], all_blocks, left_some=False)
    cdef int64_t count = assigner.ends[region] - job.start
    if screen is not None:
        screen.prepare(assigner.centerings + region if assigner.centerings != NULL else NULL, region == 0)
        job.screen = <void*>screen
    assigner.context.parallel_for(block_task, &job, count, assigner.plan.block_size,
                                  count * (2 if screen is None else sweep_cycles(assigner.rows.d, assigner.centers.k)))
    return not job.left_some


cdef int64_t place_of(Assigner assigner, int64_t row) noexcept nogil:
    """Finds a row's place. Each region lists its rows in ascending order, so a binary search in each region finds it."""
    cdef const int64_t* order = assigner.rows.index
    cdef int64_t low = 0, high
    cdef int region
    if not assigner.plan.sorted:
        return row
    for region in range(assigner.plan.regions + 1):
        low, high = assigner.starts[region], assigner.ends[region]
        while low < high:
            if order[(low + high) // 2] < row:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        if low < assigner.ends[region] and order[low] == row:
            break
    return low


cdef void block_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef RegionPass* job = <RegionPass*>data
    if not label_block(<Assigner>job.assigner, job, job.start + start, end - start, thread):
        set_flag(&job.left_some)


cdef bint label_block(Assigner assigner, const RegionPass* job, int64_t place, int count, int thread) noexcept nogil:
    """Returns False if the screen has left the block waiting."""
    cdef int64_t size = assigner.plan.block_size, index = place // size, i
    cdef BlockState* state = &assigner.states[index]
    cdef Block block = Block(rows=&assigner.rows, start=assigner.first + place, count=count, index=index, thread=thread,
                             fresh=state.screen != job.screen or assigner.plan.purpose == ONE_SWEEP,
                             nonfinite=False, labels=NULL, bound=NULL)
    if not (job.all_blocks or state.waiting):
        return True
    state.waiting = job.screen != NULL and not (<Screen>job.screen).accepts(index, block.fresh)
    if state.waiting:
        return False
    if assigner.bounds != NULL:
        block.bound = assigner.bounds + (thread * size if assigner.plan.purpose == ONE_SWEEP else place)
    load_labels(assigner, &block, place)
    state.screen = job.screen
    if job.screen == NULL:  # a zero row ties with all centers, so it goes to the first in their present order
        for i in range(count):
            block.labels[i] = assigner.centers.order[0]
    elif not (<Screen>job.screen).assign(&block):
        state.waiting = True
        return False
    store_labels(assigner, &block)
    count_swept_rows(assigner.context, count)
    return True


cdef inline void load_labels(Assigner assigner, Block* block, int64_t place) noexcept nogil:
    """Gives a block its labels from the last sweep, and keeps a copy to find the moves by."""
    cdef int i
    block.labels = assigner.labels + place
    if assigner.plan.sorted:
        block.labels = assigner.lists[block.thread] + MOVE_LISTS * list_pitch(assigner)
        if assigner.has_swept:
            for i in range(block.count):
                block.labels[i] = assigner.labels[block.rows.index[place + i]]
    if assigner.stats is not None:
        if assigner.has_swept:
            memcpy(assigner.lists[block.thread], block.labels, block.count * sizeof(int32_t))
        else:
            memset(assigner.lists[block.thread], -1, block.count * sizeof(int32_t))


cdef inline void store_labels(Assigner assigner, const Block* block) noexcept nogil:
    """Writes sorted labels back to the order of the input, and tells the cluster statistics which rows have moved."""
    cdef Moves moves
    cdef int i
    if block.nonfinite:
        set_flag(&assigner.nonfinite)
    elif assigner.stats is not None:
        moves = list_moves(assigner.context, block.rows, block.start, block.count, block.labels,
                           assigner.lists[block.thread], list_pitch(assigner))
        if assigner.plan.sorted:
            for i in range(moves.count):
                assigner.labels[block.rows.index[block.start + moves.row[i]]] = moves.joined[i]
        assigner.stats.record(block.thread, moves)
    elif assigner.plan.sorted:
        for i in range(block.count):
            assigner.labels[block.rows.index[block.start + i]] = block.labels[i]
