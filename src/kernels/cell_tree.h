/* Building a k-d tree over a block of packed rows, by cutting each cell at the mean of its widest column. */

#define CELL_REACH 0x1p40f /* a row with a larger value, or NaN, is left to the referee */

/* Calls `kernel(args..., d)` with a constant d. */
#define FOR_COLUMNS(d, kernel, ...)        \
    ((d) == 1   ? kernel(__VA_ARGS__, 1)   \
     : (d) == 2 ? kernel(__VA_ARGS__, 2)   \
     : (d) == 3 ? kernel(__VA_ARGS__, 3)   \
                : kernel(__VA_ARGS__, 4))

/* Packs a batch into the tree's lines, from place `at` on. Writes up to a whole vector. */
static void plant(const km_batch *batch, const km_frame *frame, const km_tree *tree, int at) {
    float tile[KM_CELL_COLUMNS * TILE];
    for (int i = 0; i < batch->count; i += LANES) {
        pack(batch, i, frame, tile, PRODUCTS);
        for (int j = 0; j < tree->d; j++) {
            const vf x = load(tile + j * TILE);
            store(tree->lines + j * tree->pitch + at + i, choose(magnitude(x) < CELL_REACH, x, splat(2 * CELL_REACH)));
        }
        store(tree->lines + tree->d * tree->pitch + at + i, (vf)(lane_numbers() + at + i));
    }
}

/* Gives a cell its box and its slack (see cell_screen.h). Returns the widest column, or -1 if the rows are all alike,
 * and a value that leaves some rows below it and some not. */
INLINE int enclose(const km_tree *tree, km_cell *cell, float blur, float *cut, int d) {
    const int full = (cell->count - 1) / LANES * LANES;
    const vi last = first_lanes(cell->count - full);
    float reach = 0, widest = 0;
    int column = -1;
    UNROLL for (int j = 0; j < d; j++) {
        const float *line = tree->lines + j * tree->pitch + cell->start;
        vf low = choose(last, load(line + full), splat(line[0])), high = low, sum = (vf)((vi)low & last);
        int i = 0;
        for (; i + LANES < full; i += 2 * LANES) {
            const vf a = load(line + i), b = load(line + i + LANES);
            low = least(low, least(a, b)), high = most(high, most(a, b)), sum += a + b;
        }
        if (i < full) low = least(low, load(line + i)), high = most(high, load(line + i)), sum += load(line + i);
        REDUCE(low, least);
        REDUCE(high, most);
        REDUCE(sum, PLUS);
        const float middle = (low[0] + high[0]) / 2, mean = sum[0] / (float)cell->count;
        cell->middle[j] = middle;
        cell->half[j] = (high[0] - middle > middle - low[0] ? high[0] - middle : middle - low[0]) * OUTWARD;
        reach += __builtin_fabsf(middle) + cell->half[j];
        if (high[0] - low[0] > widest)
            widest = high[0] - low[0], column = j, *cut = mean > low[0] && mean < high[0] ? mean : high[0];
    }
    cell->slack = reach < CELL_REACH ? 0x1p16f * (0x1p-21f * reach + blur) * (0x1p-21f * reach + blur) : INFINITY;
    return column;
}

/* Moves a cell's rows that are below the cut to its front, and counts them. `spare` has lines like the tree's. */
INLINE int divide_cell(const km_tree *tree, const km_cell *cell, int column, float cut, float *spare, int d) {
    const int64_t pitch = tree->pitch;
    const int count = cell->count;
    float *lines = tree->lines + cell->start;
    vf after[KM_CELL_COLUMNS + 1]; /* the next cell's, which whole vectors overwrite */
    int front = 0, back = 0;
    UNROLL for (int j = 0; j <= d; j++) after[j] = load(lines + j * pitch + count);
    for (int i = 0; i < count; i += LANES) {
        const uint32_t present = first_bits(count - i);
        const uint32_t lower = below(load(lines + column * pitch + i), splat(cut)) & present;
        int ahead = 0, behind = 0;
        UNROLL for (int j = 0; j <= d; j++) {
            const vi values = (vi)load(lines + j * pitch + i);
            ahead = compress((int32_t *)lines + j * pitch + front, values, lower);
            behind = compress((int32_t *)spare + j * pitch + back, values, lower ^ present);
        }
        front += ahead, back += behind;
    }
    for (int i = 0; i < back; i += LANES)
        UNROLL for (int j = 0; j <= d; j++) store(lines + j * pitch + front + i, load(spare + j * pitch + i));
    UNROLL for (int j = 0; j <= d; j++) store(lines + j * pitch + count, after[j]);
    return front;
}

INLINE void grow_as(const km_tree tree, int count, float blur, float *spare, int d) {
    struct { int cell, depth; } waiting[KM_CELL_DEPTH + 1] = {{0, 0}};
    int used = 1;
    tree.cells[0] = (km_cell){.count = count};
    for (int top = 0; top >= 0;) {
        km_cell *cell = tree.cells + waiting[top].cell;
        const int depth = waiting[top--].depth;
        float cut = 0;
        const int column = enclose(&tree, cell, blur, &cut, d);
        if (column < 0 || cell->count <= tree.leaf || depth == KM_CELL_DEPTH || used + 2 > tree.room) continue;
        const int front = divide_cell(&tree, cell, column, cut, spare, d);
        cell->halves = used, used += 2;
        tree.cells[cell->halves] = (km_cell){.start = cell->start, .count = front};
        tree.cells[cell->halves + 1] = (km_cell){.start = cell->start + front, .count = cell->count - front};
        for (int h = 1; h >= 0; h--) waiting[++top].cell = cell->halves + h, waiting[top].depth = depth + 1;
    }
}

/* Sorts the first `count` planted rows into cells. `spare` has d + 1 lines. */
static void grow(const km_tree *tree, int count, const km_frame *frame, float *spare) {
    FOR_COLUMNS(tree->d, grow_as, *tree, count, frame->blur, spare);
}
