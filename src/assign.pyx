"""Giving every row its nearest center. The choice of screen is made here and nowhere else; no choice changes a label."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from .arena cimport Memory, memory_of, take
from .block cimport Block, Moves
from .cell_screen cimport cells_pay
from .faults cimport complain
from .frame cimport choose_frame, choose_frames, packed_above
from .kernels cimport KM_GROUP, KM_TILE, ceil_div, clamp, round_up
from .panels cimport Panels
from .regions cimport Regions, sort_by_region
from .run cimport count_up, peek, raise_flag
from .tile_screen cimport tile_cycles
from .tuning cimport (CELL_LEAST_ROWS, CELL_SWEEPS, CYCLES_PER_TASK, FEW_ROWS,
                      INT8_COLUMNS_LOST, INT8_LEAST_PRODUCTS, INT8_LEAST_ROWS, INT16_LEAST_COLUMNS, INT16_LEAST_VALUES,
                      MOST_SCREENED_COLUMNS, REGIONS_LEAST_ROWS)
from .words cimport Words


cdef Assigner assigner_for(Centers centers, int k, int64_t most_rows, Purpose purpose, Tally tally):
    """For k centers, not yet allocated, and sweeps of up to `most_rows` rows."""
    cdef Assigner assigner = Assigner.__new__(Assigner)
    cdef int64_t d = centers.rows.d
    cdef bint words = (centers.rows.run.kernels.rank_words != NULL and tally is not None and purpose != ONCE
                       and k >= 2 and d >= INT16_LEAST_COLUMNS and most_rows * d >= INT16_LEAST_VALUES)
    assigner.rows, assigner.centers, assigner.tally = centers.rows, centers, tally
    assigner.tiles = TileScreen.__new__(TileScreen)
    assigner.tiles.rows, assigner.tiles.centers = centers.rows, centers
    assigner.most_rows, assigner.purpose = most_rows, purpose
    assigner.likely_sweeps = CELL_SWEEPS if purpose == REPEATED and tally is not None else 1
    if (centers.rows.metric.manhattan or centers.rows.sparse or d > MOST_SCREENED_COLUMNS or purpose == MARGINS
            or purpose == RANKING):
        return assigner
    if most_rows >= CELL_LEAST_ROWS and cells_pay(k, d, assigner.likely_sweeps):
        assigner.cells = CellScreen.__new__(CellScreen)
        assigner.cells.centers = centers
    elif (centers.rows.run.kernels.quantize != NULL and most_rows >= INT8_LEAST_ROWS and k >= 2 * KM_GROUP
            and k * (d - INT8_COLUMNS_LOST) >= INT8_LEAST_PRODUCTS * (2 if words else 1)):
        assigner.groups = GroupScreen.__new__(GroupScreen)
        assigner.groups.rows, assigner.groups.centers = centers.rows, centers
        assigner.groups.panels = Panels.__new__(Panels)
        assigner.groups.panels.centers = centers
    elif words:
        assigner.tiles.words = Words.__new__(Words)
        assigner.tiles.words.centers = centers
    return assigner


@cython.final
@cython.no_gc
cdef class Assigner:
    cdef int allocate(self, int n_nearest) except -1 nogil:
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(Assigner))
        cdef bint screened = self.rows.longest <= MOST_SCREENED_COLUMNS, keep = keeps_bounds(self)
        cdef bint sortable = self.tally is not None or self.purpose == ONCE  # every sweep is of all rows
        cdef Regions regions
        cdef int thread
        if self.rows.sparse:  # with fewer values than a center has, packing the centers would be most of the work
            screened &= self.rows.starts[self.rows.n] > self.rows.d
        if not keep and self.tally is None:
            screened &= self.rows.n > FEW_ROWS
        self.n_nearest, regions.count = n_nearest, 1
        if screened and sortable and self.rows.n >= REGIONS_LEAST_ROWS:
            self.frames = choose_frames(self.rows, self.centers.k, self.groups is not None, &regions, memory)
            self.frame = self.frames[regions.main]
        elif screened:
            choose_frame(self.rows, &self.frame, memory)
        self.regions = regions.count
        if self.cells is not None:
            self.cells.allocate(&self.frame, self.most_rows, self.regions, self.likely_sweeps)
        self.block_size = self.cells.block_size if by_cells(self) else choose_block_size(self)

        cdef int64_t places = self.most_rows
        if self.regions > 1 or (sortable and self.rows.has_zero_rows):
            places += self.regions * <int64_t>self.block_size
            self.order = <int64_t*>take(memory, places + 2 * (self.regions + 1), sizeof(int64_t))
            self.starts, self.ends = self.order + places, self.order + places + self.regions + 1
            sort_by_region(self.rows, &regions, self.block_size, self.order, self.starts, self.ends)
        self.blocks = ceil_div(places, self.block_size)
        self.tiles.allocate(&self.frame if screened else NULL, self.block_size, self.blocks, n_nearest)
        if self.groups is not None:
            self.groups.allocate(&self.frame, self.block_size, places if keep else 0)
            self.groups.panels.frame_changes = self.regions > 1
        self.states = <BlockState*>take(memory, self.blocks, sizeof(BlockState))
        if not by_cells(self):
            self.bound = <float*>take(memory, places if keep else self.rows.run.threads * self.block_size, sizeof(float))
        if self.tally is not None or self.order != NULL:
            self.changes = <int32_t**>take(memory, self.rows.run.threads, sizeof(int32_t*))
            for thread in range(self.rows.run.threads):
                self.changes[thread] = <int32_t*>take(memory, (3 + (self.order != NULL)) * (self.block_size + KM_TILE),
                                                      sizeof(int32_t))
        return 0

    cdef void restart(self, int32_t* labels, int64_t first, int64_t end) noexcept nogil:
        """The centers or the rows are new, and the next sweep is the first. `labels` starts at row `first`."""
        if self.groups is not None and self.tally is None:
            self.groups.drop_codes()
        self.labels, self.first, self.end = labels, first, end
        self.sweeps, self.regroup_at = 0, 1
        memset(self.states, 0, self.blocks * sizeof(BlockState))

    cdef float margin_for(self, double drift) noexcept nogil:
        """What `holds` needs to know if no center has gone farther than `drift` since the last sweep."""
        return 2 * packed_above(&self.frame, drift) if self.tiles.frame != NULL else INFINITY

    cdef int sweep(self) except -1 nogil:
        """Brings the labels, and the tally if there is one, up to date with the centers."""
        cdef int region, c
        self.centers.sort()
        if self.groups is not None and (self.sweeps == 0 or regroups(self)):
            self.groups.panels.regroup(regroups(self))
        if self.order != NULL:
            self.rows.select(self.order, self.rows.n)
        for region in range(self.regions):
            sweep_region(self, region)
        if self.order != NULL:
            self.rows.run.spread(zero_rows_task, <void*>self, self.enter(self.regions), 2.0 * (self.stop - self.start))
            self.rows.unselect()
        if self.unmeasurable:
            complain(self.rows)
        for c in range(self.centers.k):
            self.centers.drift[c] = -1
        self.sweeps += 1
        return 0

    cdef int64_t enter(self, int region) noexcept nogil:
        """Turns to a region's places and frame, or after the last region to the zero rows. Returns the number of blocks."""
        if self.order == NULL:
            self.start, self.stop, self.first_block = 0, self.end - self.first, 0
        else:
            self.start, self.stop = self.starts[region], self.ends[region]
            self.first_block = self.start // self.block_size
        if self.regions > 1 and region < self.regions:
            self.frame = self.frames[region]
        return ceil_div(self.stop - self.start, self.block_size)

    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil:
        """Puts a row into another cluster until the next sweep."""
        cdef int32_t first = 0, left = self.labels[row]
        cdef int64_t place = place_of(self, row)
        self.labels[row], self.states[place // self.block_size].edited = label, True
        if self.states[place // self.block_size].by_groups:
            self.bound[place] = INFINITY
            self.groups.forget(place, left)
        elif self.bound != NULL:
            self.bound[place] = 0
        self.tally.record(0, Moves(row, 1, &first, &left, &label))


cdef int sweep_region(Assigner assigner, int region) except -1 nogil:
    cdef int64_t blocks = assigner.enter(region)
    cdef double cycles = (assigner.stop - assigner.start) * tile_cycles(assigner.rows.d, assigner.centers.k)
    cdef bint packed = False
    assigner.tried = assigner.refused = 0
    if assigner.groups is not None:
        assigner.groups.panels.refresh(region == 0)
        packed = assigner.groups.panels.far < INFINITY  # rows near far centers go to the tile screen
        if packed:
            assigner.tiles.refresh()
        assigner.rows.run.spread(groups_task, <void*>assigner, blocks, cycles / 3)
    if assigner.tried - assigner.refused < blocks:
        if not packed:
            assigner.tiles.refresh()
        if by_cells(assigner):
            assigner.cells.refresh()
        assigner.rows.run.spread(cells_task if by_cells(assigner) else tiles_task, <void*>assigner, blocks, cycles)
    return 0


cdef int64_t place_of(Assigner assigner, int64_t row) noexcept nogil:
    cdef int64_t low = 0, high
    cdef int region
    if assigner.order == NULL:
        return row
    for region in range(assigner.regions + 1):
        low, high = assigner.starts[region], assigner.ends[region]
        while low < high:
            if assigner.order[(low + high) // 2] < row:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        if low < assigner.ends[region] and assigner.order[low] == row:
            break
    return low


cdef inline bint keeps_bounds(Assigner assigner) noexcept nogil:
    return assigner.purpose == REPEATED or assigner.purpose == MARGINS


cdef inline bint by_cells(Assigner assigner) noexcept nogil:
    return assigner.cells is not None and assigner.cells.block_size > 0


cdef inline bint regroups(Assigner assigner) noexcept nogil:
    return assigner.sweeps == assigner.regroup_at and assigner.tally is not None and assigner.groups.keep


cdef int choose_block_size(Assigner assigner) noexcept nogil:
    """Large enough to fill tiles and lists from the rows that a filter leaves, small enough to share out."""
    cdef int64_t d = assigner.rows.longest, threads = assigner.rows.run.threads
    cdef double cycles = tile_cycles(d, assigner.centers.k)
    cdef int64_t size = clamp(<int64_t>(CYCLES_PER_TASK / cycles), 512, 8192)
    if assigner.groups is not None:
        size = clamp(393216 // d, 128, 2048)  # the codes stay in the second-level cache while the groups pass
    if not assigner.rows.in_place and assigner.rows.column_stride > 8:
        size = min(size, max(128, 32768 // d))  # rows that share cache lines are read while those are in the cache
    size = min(size, <int64_t>(200 * CYCLES_PER_TASK / cycles) + 1)  # for Ctrl-C
    size = min(size, ceil_div(assigner.most_rows, 4 * threads if threads > 1 else 1))
    return round_up(size, min(<int>KM_TILE, assigner.rows.capacity))


cdef inline BlockState* state_of(Assigner assigner, int64_t index) noexcept nogil:
    """Tasks count blocks from the start of the region."""
    return &assigner.states[assigner.first_block + index]


cdef Block begin_block(Assigner assigner, int64_t index, int thread) noexcept nogil:
    cdef int64_t size = assigner.block_size, place = assigner.start + index * size
    cdef Block block = Block(thread=thread, index=assigner.first_block + index, start=assigner.first + place, fresh=True,
                             count=min(size, assigner.stop - place), unmeasurable=False, labels=NULL, bound=NULL)
    cdef int i
    if assigner.bound != NULL:
        block.bound = assigner.bound + (place if keeps_bounds(assigner) else thread * size)
    if assigner.order == NULL:
        block.labels = assigner.labels + place
    else:
        block.labels = assigner.changes[thread] + 3 * (size + KM_TILE)
        if assigner.sweeps > 0:
            for i in range(block.count):
                block.labels[i] = assigner.labels[assigner.order[place + i]]
    if assigner.tally is not None:
        if assigner.sweeps == 0:
            memset(assigner.changes[thread], -1, block.count * sizeof(int32_t))
        else:
            memcpy(assigner.changes[thread], block.labels, block.count * sizeof(int32_t))
    return block


cdef void finish_block(Assigner assigner, const Block* block) noexcept nogil:
    """Stores the labels, and tells the tally which differ from those that `begin_block` saw."""
    cdef int64_t size = assigner.block_size + KM_TILE
    cdef int32_t* before
    cdef Moves moves
    cdef int i
    if block.unmeasurable:
        raise_flag(&assigner.unmeasurable)
    elif assigner.tally is not None:
        before = assigner.changes[block.thread]
        moves = Moves(block.start, 0, row=before + size, left=before, joined=before + 2 * size)
        moves.count = assigner.rows.run.kernels.changes(before, block.labels, block.count, moves.row, moves.left,
                                                        moves.joined)
        if assigner.order != NULL:
            for i in range(moves.count):
                assigner.labels[assigner.order[block.start + moves.row[i]]] = moves.joined[i]
        assigner.tally.record(block.thread, moves)
    elif assigner.order != NULL:
        for i in range(block.count):
            assigner.labels[assigner.order[block.start + i]] = block.labels[i]


cdef void zero_rows_task(void* assigner, int64_t index, int thread) noexcept nogil:
    """Under cosine a zero row ties with all centers. No bound could say so, and the winner changes with their order."""
    cdef Block block = begin_block(<Assigner>assigner, index, thread)
    cdef int32_t first = (<Assigner>assigner).centers.order[0]
    cdef int i
    for i in range(block.count):
        block.labels[i] = first
    finish_block(<Assigner>assigner, &block)


cdef void groups_task(void* assigner, int64_t index, int thread) noexcept nogil:
    assign_by_groups(<Assigner>assigner, index, thread)


cdef void assign_by_groups(Assigner assigner, int64_t index, int thread) noexcept nogil:
    """A block for which int8 leaves too much in doubt goes to float32, and is tried again after twice as many sweeps.
    Once most blocks have been refused, the rest are not tried."""
    cdef BlockState* state = state_of(assigner, index)
    cdef Block block
    cdef int doubts
    state.waiting = True
    if assigner.sweeps < state.retry:
        return
    if state.by_groups or 2 * peek(&assigner.refused) <= peek(&assigner.tried) + 4:
        block = begin_block(assigner, index, thread)
        block.fresh = not state.by_groups or regroups(assigner)
        state.by_groups = True
        count_up(&assigner.tried)
        doubts = assigner.groups.assign(&block, assigner.tiles.scratch[thread].doubtful)
        if doubts < 0:
            count_up(&assigner.refused)
        else:
            state.waiting = False
            assigner.tiles.settle(&block, doubts)
            finish_block(assigner, &block)
            if 4 * doubts <= block.count:
                return
    state.retry = 2 * assigner.sweeps + 1


cdef void tiles_task(void* assigner, int64_t index, int thread) noexcept nogil:
    assign_by_tiles(<Assigner>assigner, index, thread)


cdef void assign_by_tiles(Assigner assigner, int64_t index, int thread) noexcept nogil:
    cdef BlockState* state = state_of(assigner, index)
    cdef Block block
    if assigner.groups is None or state.waiting:
        block = begin_block(assigner, index, thread)
        block.fresh = assigner.sweeps == 0 or state.by_groups
        state.by_groups = False
        assigner.tiles.assign(&block)
        finish_block(assigner, &block)


cdef void cells_task(void* assigner, int64_t index, int thread) noexcept nogil:
    assign_by_cells(<Assigner>assigner, index, thread)


cdef void assign_by_cells(Assigner assigner, int64_t index, int thread) noexcept nogil:
    cdef Block block = begin_block(assigner, index, thread)
    cdef BlockState* state = state_of(assigner, index)
    block.fresh, state.edited = assigner.sweeps == 0 or state.edited, False
    assigner.tiles.settle(&block, assigner.cells.assign(&block, assigner.tiles.scratch[thread].doubtful))
    finish_block(assigner, &block)
