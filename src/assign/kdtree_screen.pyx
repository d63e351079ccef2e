"""The k-d tree screen, for rows of a few columns. Each block has a tree over a float32 copy, and rows need no bounds."""

cimport cython
from libc.stdint cimport int32_t

from ..data.centers cimport center_at
from ..data.metric cimport norm_bytes
from ..data.reader cimport fetch
from ..runtime.arena cimport Memory, alloc, alloc_each, alloc_optional, alloc_zeroed, memory_of
from ..runtime.arithmetic cimport ceil_div, round_up
from ..runtime.kernels cimport (KM_CACHE_LINE, KM_TILE, km_batch, km_kdnode, km_kdtree_max_nodes, km_kdtree_pitch,
                                km_kdtree_scratch_size)
from ..runtime.tuning cimport BYTES_PER_VALUE, KDTREE_LEAF_ROWS, KDTREE_MAX_ROWS, SCREEN_BYTES_PER_ROW, SCREEN_FIXED_BYTES
from .centering cimport Centering
from .screen cimport Block, SweepPlan, set_block_size

cdef enum:
    # For a single sweep a deep tree does not pay, so it has only this many rows for each center, or MIN_TREE_ROWS.
    SINGLE_SWEEP_ROWS = 32
    MIN_TREE_ROWS = 4096
    MAX_PAIRS = 1073741824  # rows times centers in a block, which bounds the wait for Ctrl-C if the boxes rule nothing out
    REGION_BLOCKS = 4  # the fewest blocks a thread if there are several regions, since each region is shared out on its own

cdef extern from *:
    const double MAX_COORDINATE "3e17"  # of a packed center; the squares of four such still add up within float32


@cython.no_gc
cdef class KdTreeScreen(FastScreen):
    cdef int allocate(self, SweepPlan* plan, const Centering* centering) except -1 nogil:
        """If the trees cannot be kept, they are built anew in each sweep, as long as that still pays."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(KdTreeScreen))
        cdef int64_t k = self.centers.k, d = self.rows.d, threads = self.context.threads, n = plan.max_rows
        cdef int64_t size = clamp(SINGLE_SWEEP_ROWS * k, MIN_TREE_ROWS, KDTREE_MAX_ROWS)
        size = clamp(MAX_PAIRS // k, KM_TILE, KDTREE_MAX_ROWS if plan.expected_sweeps > 1 else size)
        cdef int64_t parts = threads * (<int>REGION_BLOCKS if plan.regions > 1 else 1)
        # The blocks are made equal, and their number a multiple of `parts`, so that the threads finish together.
        size = round_up(ceil_div(n, round_up(ceil_div(n, size), parts)), KM_TILE)
        cdef int64_t blocks = ceil_div(n, size) + plan.regions - 1  # each region may end in a partly filled block
        cdef int leaf_size = clamp(size // k, KDTREE_LEAF_ROWS // 4, KDTREE_LEAF_ROWS)
        self.shape = km_kdtree(NULL, NULL, km_kdtree_pitch(size), d, leaf_size, km_kdtree_max_nodes(size, leaf_size))
        self.tree_bytes = round_up(column_count(&self.shape) * self.shape.pitch * sizeof(float)
                                   + self.shape.max_nodes * sizeof(km_kdnode), KM_CACHE_LINE)
        cdef double row_bytes = SCREEN_BYTES_PER_ROW + BYTES_PER_VALUE * d - norm_bytes(self.rows.metric)
        if plan.expected_sweeps > 1 and self.tree_bytes <= (row_bytes + SCREEN_FIXED_BYTES / n) * size:
            self.shape.columns = <float*>alloc_optional(memory, blocks, self.tree_bytes)
        self.keeps_trees = self.shape.columns != NULL
        if not self.keeps_trees:
            if not kdtree_pays(k, d, 1):
                return False
            self.shape.columns = <float*>alloc(memory, threads, self.tree_bytes)
        set_block_size(plan, size)
        plan.no_row_bounds, self.pitch = True, round_up(k, KM_TILE)
        self.built = <char*>alloc_zeroed(memory, plan.blocks, 1)
        self.packed = <float*>alloc_zeroed(memory, (d + 1) * self.pitch, sizeof(float))
        self.scratch = <float**>alloc_each(memory, threads, km_kdtree_scratch_size(d, self.shape.pitch, k), sizeof(float))
        return True

    cdef int prepare(self, const Centering* centering, bint new_sweep) except -1 nogil:
        """Packs the centers. A coordinate that is too large, of either sign, is replaced by MAX_COORDINATE.

        That is safe, because the kernel decides a row only in favor of a center within 2^50, which is far nearer.
        """
        cdef int64_t d = self.rows.d, c, j
        cdef double value
        self.centering = centering
        for c in range(self.centers.k):
            for j in range(d):
                value = (center_at(self.centers, c)[j] - centering.packing.origin[j]) * centering.packing.factor[j]
                self.packed[j * self.pitch + c] = value if -MAX_COORDINATE < value < MAX_COORDINATE else MAX_COORDINATE
            (<int32_t*>self.packed)[d * self.pitch + c] = c
        return self.fallback.prepare(centering, new_sweep)

    cdef bint assign(self, Block* block) noexcept nogil:
        cdef km_kdtree tree = self.shape
        cdef bint new_tree = not self.built[block.index]
        cdef km_batch* batch
        cdef int done = 0
        tree.columns = <float*>(<char*>tree.columns + (block.index if self.keeps_trees else block.thread) * self.tree_bytes)
        tree.nodes = <km_kdnode*>(tree.columns + column_count(&tree) * tree.pitch)
        if new_tree:
            while done < block.count:
                batch = fetch(self.context, block.rows, block.thread, block.start + done, NULL, block.count - done)
                self.context.kernels.kdtree_add_rows(batch, &self.centering.packing, &tree, done)
                done += batch.count
            self.context.kernels.kdtree_build(&tree, block.count, &self.centering.packing, self.scratch[block.thread])
            self.built[block.index] = self.keeps_trees
        self.fallback.settle(block, self.context.kernels.kdtree_assign(
            &tree, self.packed, self.pitch, self.centers.k, block.fresh or new_tree, self.scratch[block.thread],
            block.labels, self.fallback.scratch[block.thread].doubtful))
        return True


cdef inline int64_t column_count(const km_kdtree* tree) noexcept nogil:
    """A tree holds the rows' d columns, their numbers and their last labels."""
    return tree.d + 2
