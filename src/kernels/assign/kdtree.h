/* Building a k-d tree over a block of packed rows, by cutting each cell at the mean of its widest column. */

#define CELL_REACH 0x1p40f /* a row with a larger value, or NaN, is left to the referee */

/* Calls `kernel(args..., d)` with a constant d. */
#define FOR_COLUMNS(d, kernel, ...)        \
    ((d) == 1   ? kernel(__VA_ARGS__, 1)   \
     : (d) == 2 ? kernel(__VA_ARGS__, 2)   \
     : (d) == 3 ? kernel(__VA_ARGS__, 3)   \
                : kernel(__VA_ARGS__, 4))

/* Packs a batch into the tree's lines, from place `at` on. Writes up to a whole vector. */
static void kdtree_add_rows(const km_batch *batch, const km_centering *centering, const km_kdtree *tree, int at) {
    float tile[KM_KDTREE_COLUMNS * TILE];
    for (int i = 0; i < batch->count; i += LANES) {
        pack(batch, i, centering, tile, PRODUCTS);
        for (int j = 0; j < tree->d; j++) {
            const vf x = load(tile + j * TILE);
            store(tree->columns + j * tree->pitch + at + i, choose(magnitude(x) < CELL_REACH, x, splat(2 * CELL_REACH)));
        }
        store(tree->columns + tree->d * tree->pitch + at + i, (vf)(lane_numbers() + at + i));
    }
}

/* Gives a cell its box and its slack (see assign/kdtree_screen.h). Returns the widest column, or -1 if the rows are all alike,
 * and a value that leaves some rows below it and some not. */
INLINE int enclose(const km_kdtree *tree, km_kdnode *node, float abs_error, float *cut, int d) {
    const int full = (node->count - 1) / LANES * LANES;
    const vi last = first_lanes(node->count - full);
    float reach = 0, widest = 0;
    int column = -1;
    UNROLL for (int j = 0; j < d; j++) {
        const float *line = tree->columns + j * tree->pitch + node->start;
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
        const float middle = (low[0] + high[0]) / 2, mean = sum[0] / (float)node->count;
        node->middle[j] = middle;
        node->half[j] = (high[0] - middle > middle - low[0] ? high[0] - middle : middle - low[0]) * OUTWARD;
        reach += __builtin_fabsf(middle) + node->half[j];
        if (high[0] - low[0] > widest)
            widest = high[0] - low[0], column = j, *cut = mean > low[0] && mean < high[0] ? mean : high[0];
    }
    node->slack = reach < CELL_REACH ? 0x1p16f * (0x1p-21f * reach + abs_error) * (0x1p-21f * reach + abs_error) : INFINITY;
    return column;
}

/* Moves a cell's rows that are below the cut to its front, and counts them. `spare` has lines like the tree's. */
INLINE int divide_cell(const km_kdtree *tree, const km_kdnode *node, int column, float cut, float *spare, int d) {
    const int64_t pitch = tree->pitch;
    const int count = node->count;
    float *columns = tree->columns + node->start;
    vf after[KM_KDTREE_COLUMNS + 1]; /* the next cell's, which whole vectors overwrite */
    int front = 0, back = 0;
    UNROLL for (int j = 0; j <= d; j++) after[j] = load(columns + j * pitch + count);
    for (int i = 0; i < count; i += LANES) {
        const uint32_t present = first_bits(count - i);
        const uint32_t lower = below(load(columns + column * pitch + i), splat(cut)) & present;
        int ahead = 0, behind = 0;
        UNROLL for (int j = 0; j <= d; j++) {
            const vi values = (vi)load(columns + j * pitch + i);
            ahead = compress((int32_t *)columns + j * pitch + front, values, lower);
            behind = compress((int32_t *)spare + j * pitch + back, values, lower ^ present);
        }
        front += ahead, back += behind;
    }
    for (int i = 0; i < back; i += LANES)
        UNROLL for (int j = 0; j <= d; j++) store(columns + j * pitch + front + i, load(spare + j * pitch + i));
    UNROLL for (int j = 0; j <= d; j++) store(columns + j * pitch + count, after[j]);
    return front;
}

INLINE void grow_as(const km_kdtree tree, int count, float abs_error, float *spare, int d) {
    struct { int node, depth; } waiting[KM_KDTREE_DEPTH + 1] = {{0, 0}};
    int used = 1;
    tree.nodes[0] = (km_kdnode){.count = count};
    for (int top = 0; top >= 0;) {
        km_kdnode *node = tree.nodes + waiting[top].node;
        const int depth = waiting[top--].depth;
        float cut = 0;
        const int column = enclose(&tree, node, abs_error, &cut, d);
        if (column < 0 || node->count <= tree.leaf_size || depth == KM_KDTREE_DEPTH || used + 2 > tree.max_nodes) continue;
        const int front = divide_cell(&tree, node, column, cut, spare, d);
        node->children = used, used += 2;
        tree.nodes[node->children] = (km_kdnode){.start = node->start, .count = front};
        tree.nodes[node->children + 1] = (km_kdnode){.start = node->start + front, .count = node->count - front};
        for (int h = 1; h >= 0; h--) waiting[++top].node = node->children + h, waiting[top].depth = depth + 1;
    }
}

/* Sorts the first `count` planted rows into cells. `spare` has d + 1 lines. */
static void kdtree_build(const km_kdtree *tree, int count, const km_centering *centering, float *spare) {
    FOR_COLUMNS(tree->d, grow_as, *tree, count, centering->abs_error, spare);
}
