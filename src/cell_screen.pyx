"""Labels for rows of a few columns, from a k-d tree over a float32 copy of each block. It needs no bounds on rows."""

cimport cython

from .arena cimport Memory, if_room, memory_of, take, zeros
from .centers cimport center_at
from .kernels cimport KM_CELL_DEPTH, KM_TILE, ceil_div, clamp, km_batch, km_cell, round_up
from .tuning cimport CELL_LEAF_ROWS, CELL_MOST_BLOCK, OTHER_ROW_BYTES, SPARE_BOUND_BYTES


@cython.final
@cython.no_gc
cdef class CellScreen:
    cdef int allocate(self, const Frame* frame, int64_t most_rows, int regions, int64_t sweeps) except -1 nogil:
        """For about so many `sweeps` of the same rows. Trees that cannot be kept are grown anew in each, if that pays."""
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(CellScreen))
        cdef int64_t k = self.centers.k, d = self.centers.rows.d, threads = self.centers.rows.run.threads
        # The more rows in a tree, the smaller its cells; but one sweep does not repay a deep tree.
        cdef int64_t most = CELL_MOST_BLOCK if sweeps > 1 else clamp(32 * k, 4096, CELL_MOST_BLOCK)
        most = clamp(1073741824 // k, KM_TILE, most)  # for Ctrl-C, should the boxes rule nothing out
        cdef int64_t parts = threads * min(regions * regions, 4)  # each region's blocks are shared out on their own
        cdef int64_t size = round_up(ceil_div(most_rows, round_up(ceil_div(most_rows, most), parts)), KM_TILE)
        cdef int64_t blocks = ceil_div(most_rows, size) + regions - 1, thread
        cdef int leaf = clamp(size // k, CELL_LEAF_ROWS // 4, CELL_LEAF_ROWS)
        self.frame, self.pitch = frame, round_up(k, KM_TILE)
        self.shape = km_tree(lines=NULL, cells=NULL, pitch=size + 80, d=d, leaf=leaf, room=1 + 6 * size // leaf)
        self.tree_bytes = round_up((d + 2) * self.shape.pitch * sizeof(float) + self.shape.room * sizeof(km_cell), 64)
        cdef double spare = 48 + 2 * d - OTHER_ROW_BYTES - 8 * self.centers.rows.metric.unit + SPARE_BOUND_BYTES / most_rows
        if sweeps > 1 and cells_pay(k, d, sweeps) and self.tree_bytes <= spare * size:
            self.shape.lines = <float*>if_room(memory, blocks, self.tree_bytes)
        if self.shape.lines != NULL:
            self.grown = <char*>zeros(memory, blocks, 1)
        elif cells_pay(k, d, 1):
            self.shape.lines = <float*>take(memory, threads, self.tree_bytes)
        else:
            return 0
        self.block_size = size
        self.lines = <float*>zeros(memory, (d + 1) * self.pitch, sizeof(float))
        # For growing a tree; or for new labels and a list of centers at each depth, a quarter shorter than the last.
        size = (d + 1) * (self.shape.pitch + 5 * k + 2 * KM_TILE * (KM_CELL_DEPTH + 2))
        self.scratch = <float**>take(memory, threads, sizeof(float*))
        for thread in range(threads):
            self.scratch[thread] = <float*>take(memory, size, sizeof(float))
        return 0

    cdef void refresh(self) noexcept nogil:
        """Packs the centers. One that is too far out is pulled in, which brings it nearer to every row."""
        cdef double value, farthest = 3e17
        cdef int64_t d = self.centers.rows.d, c, j
        for c in range(self.centers.k):
            for j in range(d):
                value = (center_at(self.centers, c)[j] - self.frame.packing.origin[j]) * self.frame.packing.gain[j]
                self.lines[j * self.pitch + c] = value if -farthest < value < farthest else farthest
            (<int32_t*>self.lines)[d * self.pitch + c] = c

    cdef int assign(self, const Block* block, int32_t* doubtful) noexcept nogil:
        """Labels a block, but for the rows that it lists and counts as in doubt."""
        cdef km_tree tree = self.shape
        cdef bint kept = self.grown != NULL
        cdef km_batch* batch
        cdef int done = 0
        tree.lines = <float*>(<char*>tree.lines + (block.index if kept else block.thread) * self.tree_bytes)
        tree.cells = <km_cell*>(tree.lines + (tree.d + 2) * tree.pitch)
        if not (kept and self.grown[block.index]):
            while done < block.count:
                batch = self.centers.rows.fetch(block.thread, block.start + done, NULL,
                                                min(self.centers.rows.capacity, block.count - done))
                self.centers.rows.run.kernels.plant(batch, &self.frame.packing, &tree, done)
                done += batch.count
            self.centers.rows.run.kernels.grow(&tree, block.count, &self.frame.packing, self.scratch[block.thread])
        if kept:
            self.grown[block.index] = True
        return self.centers.rows.run.kernels.descend(&tree, self.lines, self.pitch, self.centers.k, block.fresh or done,
                                                     self.scratch[block.thread], block.labels, doubtful)
