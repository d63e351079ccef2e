/* The k-d tree screen, after Kanungo's filtering algorithm. On the way down the tree, each node's bounding box rules
 * centers out for all of the node's rows.
 *
 * With u = 2^-24, packing changes a row's distance D by at most e + 4uD, where e = 8u|x| + abs_error. The cross term
 * 2eD in the squared distance is at most 2^-14 D^2 + 2^14 e^2. So center z is farther than center w if their packed
 * squared distances Z and W satisfy
 *
 *     Z - W  >  m (Z + W) + slack,     m = KD_MARGIN = 2^-13,     slack = 2^16 e^2.
 *
 * Both terms are about twice what packing needs, which leaves room for the roundings in this file.
 *
 * Now take a box with half-widths h, and let Z' and W' be the values at its middle. Z - W is linear in the row, so in
 * the box it is at least Z' - W' - 2 sum(h |z - w|). Also Z <= 2Z' + 2|h|^2, and likewise W. So z is ruled out for the
 * whole box if
 *
 *     (1 - 2m) Z' - 2 sum(h |z - w|)  >  (1 + 2m) W' + 4m |h|^2 + slack.
 *
 * For a single row the test is Z > (1 + 3m) W + slack, because (1 + m) / (1 - m) < 1 + 3m. */

#define KD_MARGIN 0x1p-13f

/* A larger estimate may belong to a center that the caller moved closer so that float32 could hold it. It gives only a
 * lower bound. */
#define KD_MAX_ESTIMATE 0x1p100f

/* Special labels. UNKNOWN leaves a row to the referee. A node is MIXED if its rows were labeled separately; any other
 * label of a node holds for all its descendants, whatever their own fields say. */
enum { UNKNOWN = -1, MIXED = -2 };

/* Some centers, as d + 1 arrays that are `pitch` apart: one for each column, and then the centers' numbers as int32. */
typedef struct {
    const float *columns;
    int64_t pitch;
    int count;
} center_list;

typedef struct {
    km_kdtree tree;
    int32_t *rows, *labels; /* the rows whose label has changed or is UNKNOWN, and those labels */
    int count;
} traversal;

/* The squared distances from LANES points, stored column by column, to one point. */
INLINE vf raw_distances(const float *columns, int64_t pitch, const float *point, int64_t point_pitch, int d) {
    vf sum = {0};
    UNROLL for (int j = 0; j < d; j++) {
        const vf diff = load(columns + j * pitch) - point[j * point_pitch];
        sum = j ? madd(diff, diff, sum) : diff * diff;
    }
    return sum;
}

/* Copies to `out` the centers that may be nearest to some row of the node. Each center is tested against the one that
 * is nearest to the middle of the box. */
INLINE center_list prune_centers(const km_kdnode *node, center_list all, float *out, int d) {
    vf best = splat(INFINITY), best_at = {0};
    for (int i = 0; i < all.count; i += LANES) {
        const vf estimate = raw_distances(all.columns + i, all.pitch, node->middle, 1, d);
        const vi smaller = (estimate < best) & first_lanes(all.count - i);
        best = blend(smaller, estimate, best), best_at = blend(smaller, (vf)splat_i(i), best_at);
    }
    vf nearest = best;
    REDUCE(nearest, vmin);
    const int lane = __builtin_ctz(mask_bits(best == nearest));
    const float *winner = all.columns + ((vi)best_at)[lane] + lane;
    float radius2 = 0;
    UNROLL for (int j = 0; j < d; j++) radius2 += node->half_width[j] * node->half_width[j];
    const float limit = nearest[0] * (1 + 2 * KD_MARGIN) + 4 * KD_MARGIN * radius2 + node->slack;
    center_list kept = {out, KM_ROUND_UP(all.count, LANES) + LANES, 0};
    for (int i = 0; i < all.count; i += LANES) {
        vf value = raw_distances(all.columns + i, all.pitch, node->middle, 1, d) * (1 - 2 * KD_MARGIN);
        UNROLL for (int j = 0; j < d; j++) {
            const vf diff = load(all.columns + j * all.pitch + i) - winner[j * all.pitch];
            value = madd(vabs(diff), splat(-2 * node->half_width[j]), value);
        }
        const uint32_t keep = ~less_bits(splat(limit < KD_MAX_ESTIMATE ? limit : INFINITY), value) & first_bits(all.count - i);
        int added = 0;
        UNROLL for (int j = 0; j <= d; j++)
            added = compress((int32_t *)out + j * kept.pitch + kept.count, (vi)load(all.columns + j * all.pitch + i), keep);
        kept.count += added;
    }
    /* Even the only candidate may be too far away to measure. An empty list leaves the rows to the referee. */
    if (kept.count == 1 && !(limit < KD_MAX_ESTIMATE)) kept.count = 0;
    return kept;
}

/* Records the labels of up to LANES rows from position `at` on, and lists the rows whose label has changed or is
 * UNKNOWN. */
INLINE void record_labels(traversal *state, int at, int count, vi label, int d) {
    int32_t *row = (int32_t *)state->tree.columns + d * state->tree.pitch + at, *recorded = row + state->tree.pitch;
    const vi present = first_lanes(count), before = (vi)load(recorded);
    const uint32_t changed = mask_bits(((label != before) | (label == UNKNOWN)) & present);
    store(recorded, blend(present, (vf)label, (vf)before));
    compress(state->labels + state->count, label, changed);
    state->count += compress(state->rows + state->count, (vi)load(row), changed);
}

/* Labels each row of a leaf with its nearest candidate, or with UNKNOWN if the second nearest is too close to tell. */
INLINE void label_leaf(traversal *state, const km_kdnode *node, center_list centers, int d) {
    const int64_t pitch = state->tree.pitch;
    const int end = node->start + node->count;
    const float *columns = state->tree.columns, *numbers = centers.columns + d * centers.pitch, slack = node->slack;
    for (int at = node->start; at < end; at += 2 * LANES) {
        vf best[2], second[2], label[2];
        UNROLL for (int h = 0; h < 2; h++) {
            best[h] = raw_distances(columns + at + h * LANES, pitch, centers.columns, centers.pitch, d);
            second[h] = splat(INFINITY), label[h] = splat(numbers[0]);
        }
        for (int c = 1; c < centers.count; c++)
            UNROLL for (int h = 0; h < 2; h++) {
                const vf estimate = raw_distances(columns + at + h * LANES, pitch, centers.columns + c, centers.pitch, d);
                label[h] = blend(estimate < best[h], splat(numbers[c]), label[h]);
                second[h] = vmin(second[h], vmax(best[h], estimate)), best[h] = vmin(best[h], estimate);
            }
        UNROLL for (int h = 0; h < 2; h++) {
            const vf limit = madd(best[h], splat(1 + 3 * KD_MARGIN), splat(slack));
            const vi sure = (limit < second[h]) & (limit < KD_MAX_ESTIMATE);
            record_labels(state, at + h * LANES, end - at - h * LANES, (vi)label[h] | ~sure, d);
        }
    }
}

INLINE void traverse_as(traversal *state, center_list all, float *scratch, int d) {
    struct { km_kdnode *node; center_list centers; float *unused; } stack[KM_KDTREE_DEPTH + 1] = {
        {state->tree.nodes, all, scratch}};
    for (int top = 0; top >= 0; top--) {
        km_kdnode *node = stack[top].node;
        center_list parent = stack[top].centers;
        float *unused = stack[top].unused;
        const center_list centers = prune_centers(node, parent, unused, d);
        if (centers.count <= 1) {
            const int32_t label = centers.count ? *(int32_t *)(centers.columns + d * centers.pitch) : UNKNOWN;
            if (label != node->label || label == UNKNOWN)
                for (int i = 0; i < node->count; i += LANES)
                    record_labels(state, node->start + i, node->count - i, splat_i(label), d);
            node->label = label;
            continue;
        }
        if (!node->children) {
            label_leaf(state, node, centers, d);
        } else {
            /* The children get the pruned form of a long list only if it is much shorter. This bounds the memory that
             * the lists on the stack take; see km_kdtree_scratch_size. */
            if (parent.count <= KM_TILE ||
                KM_KDTREE_SHRINK * (int64_t)centers.count <= (KM_KDTREE_SHRINK - 1) * (int64_t)parent.count)
                parent = centers, unused += (d + 1) * centers.pitch;
            for (int h = 1; h >= 0; h--, top++) {
                km_kdnode *child = state->tree.nodes + node->children + h;
                if (node->label != MIXED) child->label = node->label;
                stack[top].node = child, stack[top].centers = parent, stack[top].unused = unused;
            }
        }
        node->label = MIXED;
    }
}

/* Updates the labels of a tree's rows. Lists in `doubtful` the rows that it cannot decide, and returns their count. Set
 * `fresh` unless `labels` still holds the result of the last call on this tree. `centers` and `pitch` are as in
 * center_list. km_kdtree_scratch_size gives the size of `scratch`. */
static int kdtree_assign(const km_kdtree *tree, const float *centers, int64_t pitch, int k, int fresh, float *scratch,
                         int32_t *labels, int32_t *doubtful) {
    traversal state = {*tree, doubtful, (int32_t *)scratch, 0};
    int n_doubtful = 0;
    if (fresh) {
        memset(tree->columns + (tree->d + 1) * tree->pitch, UNKNOWN, (size_t)tree->nodes->count * sizeof(int32_t));
        tree->nodes->label = UNKNOWN;
    }
    FOR_COLUMNS(tree->d, traverse_as, &state, ((center_list){centers, pitch, k}), scratch + tree->pitch);
    for (int i = 0; i < state.count; i++) {
        if (state.labels[i] == UNKNOWN) doubtful[n_doubtful++] = state.rows[i];
        else labels[state.rows[i]] = state.labels[i];
    }
    return n_doubtful;
}
