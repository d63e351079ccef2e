/* Building a k-d tree over a block of packed rows. Each node is split at the mean of its widest column. */

/* A row with a larger value, or NaN, is left to the referee: the value is stored as twice this, which gives its node an
 * infinite slack. This is the square root of SCREENABLE. */
#define KD_MAX_VALUE 0x1p40f

/* 8u, and the slack for a packing error e. Both are derived in assign/kdtree_screen.h. */
#define KD_PACKING_ERROR 0x1p-21f
#define KD_SLACK(e) (0x1p16f * (e) * (e))

/* Calls `kernel(args..., d)` with a constant d. */
#define FOR_COLUMNS(d, kernel, ...)        \
    ((d) == 1   ? kernel(__VA_ARGS__, 1)   \
     : (d) == 2 ? kernel(__VA_ARGS__, 2)   \
     : (d) == 3 ? kernel(__VA_ARGS__, 3)   \
                : kernel(__VA_ARGS__, 4))

/* Packs a batch into the tree's columns from position `at` on, and numbers its rows. It writes whole vectors. */
static void kdtree_add_rows(const km_batch *batch, const km_centering *centering, const km_kdtree *tree, int at) {
    float tile[KM_KDTREE_COLUMNS * TILE];
    for (int i = 0; i < batch->count; i += LANES) {
        pack_rows(batch, i, centering, tile, PRODUCTS);
        for (int j = 0; j < tree->d; j++) {
            const vf x = load(tile + j * TILE);
            store(tree->columns + j * tree->pitch + at + i, blend(vabs(x) < KD_MAX_VALUE, x, splat(2 * KD_MAX_VALUE)));
        }
        store(tree->columns + tree->d * tree->pitch + at + i, (vf)(lane_numbers() + at + i));
    }
}

/* Sets a node's bounding box and slack. Returns its widest column, or -1 if all its rows are equal. Sets *split to a
 * value in that column that some of the rows are below and some are not. */
INLINE int fit_box(const km_kdtree *tree, km_kdnode *node, float abs_error, float *split, int d) {
    const int full = (node->count - 1) / LANES * LANES;
    const vi last = first_lanes(node->count - full);
    float max_length = 0, widest = 0;
    int column = -1;
    UNROLL for (int j = 0; j < d; j++) {
        const float *values = tree->columns + j * tree->pitch + node->start;
        vf low = blend(last, load(values + full), splat(values[0])), high = low, sum = (vf)((vi)low & last);
        int i = 0;
        for (; i + LANES < full; i += 2 * LANES) {
            const vf a = load(values + i), b = load(values + i + LANES);
            low = vmin(low, vmin(a, b)), high = vmax(high, vmax(a, b)), sum += a + b;
        }
        if (i < full) low = vmin(low, load(values + i)), high = vmax(high, load(values + i)), sum += load(values + i);
        REDUCE(low, vmin);
        REDUCE(high, vmax);
        REDUCE(sum, PLUS);
        const float middle = (low[0] + high[0]) / 2, mean = sum[0] / (float)node->count;
        node->middle[j] = middle;
        node->half_width[j] = (high[0] - middle > middle - low[0] ? high[0] - middle : middle - low[0]) * OUTWARD;
        max_length += __builtin_fabsf(middle) + node->half_width[j];
        if (high[0] - low[0] > widest)
            widest = high[0] - low[0], column = j, *split = mean > low[0] && mean < high[0] ? mean : high[0];
    }
    node->slack = max_length < KD_MAX_VALUE ? KD_SLACK(KD_PACKING_ERROR * max_length + abs_error) : INFINITY;
    return column;
}

/* Moves a node's rows that are below `split` to its front, and returns their count. The other rows wait in `scratch`,
 * which is laid out like the tree's columns. */
INLINE int partition(const km_kdtree *tree, const km_kdnode *node, int column, float split, float *scratch, int d) {
    const int64_t pitch = tree->pitch;
    const int count = node->count;
    float *columns = tree->columns + node->start;
    vf after[KM_KDTREE_COLUMNS + 1]; /* the next node's first rows, which whole-vector stores overwrite */
    int front = 0, back = 0;
    UNROLL for (int j = 0; j <= d; j++) after[j] = load(columns + j * pitch + count);
    for (int i = 0; i < count; i += LANES) {
        const uint32_t present = first_bits(count - i);
        const uint32_t in_front = less_bits(load(columns + column * pitch + i), splat(split)) & present;
        int ahead = 0, behind = 0;
        UNROLL for (int j = 0; j <= d; j++) {
            const vi values = (vi)load(columns + j * pitch + i);
            ahead = compress((int32_t *)columns + j * pitch + front, values, in_front);
            behind = compress((int32_t *)scratch + j * pitch + back, values, in_front ^ present);
        }
        front += ahead, back += behind;
    }
    for (int i = 0; i < back; i += LANES)
        UNROLL for (int j = 0; j <= d; j++) store(columns + j * pitch + front + i, load(scratch + j * pitch + i));
    UNROLL for (int j = 0; j <= d; j++) store(columns + j * pitch + count, after[j]);
    return front;
}

INLINE void build_as(const km_kdtree tree, int count, float abs_error, float *scratch, int d) {
    struct { int node, depth; } stack[KM_KDTREE_DEPTH + 1] = {{0, 0}};
    int used = 1;
    tree.nodes[0] = (km_kdnode){.count = count};
    for (int top = 0; top >= 0;) {
        km_kdnode *node = tree.nodes + stack[top].node;
        const int depth = stack[top--].depth;
        float split = 0;
        const int column = fit_box(&tree, node, abs_error, &split, d);
        if (column < 0 || node->count <= tree.leaf_size || depth == KM_KDTREE_DEPTH || used + 2 > tree.max_nodes) continue;
        const int front = partition(&tree, node, column, split, scratch, d);
        node->children = used, used += 2;
        tree.nodes[node->children] = (km_kdnode){.start = node->start, .count = front};
        tree.nodes[node->children + 1] = (km_kdnode){.start = node->start + front, .count = node->count - front};
        for (int h = 1; h >= 0; h--) stack[++top].node = node->children + h, stack[top].depth = depth + 1;
    }
}

/* Builds the nodes over the first `count` rows that were added, reordering the rows. `scratch` holds (d + 1) * pitch
 * floats. */
static void kdtree_build(const km_kdtree *tree, int count, const km_centering *centering, float *scratch) {
    FOR_COLUMNS(tree->d, build_as, *tree, count, centering->abs_error, scratch);
}
