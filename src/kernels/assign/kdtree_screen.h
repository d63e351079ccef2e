/* The cell screen: on the way down a tree, each cell's box rules centers out for all of its rows (Kanungo's filter).
 *
 * With u = 2^-24, packing changes a row's distance D by at most e + 4uD, where e = 8u|x| + blur. And 2eD is at most
 * 2^-14 D^2 + 2^14 e^2. So center z is farther than center w if their packed squared distances Z and W have
 *
 *     Z - W  >  2^-13 (Z + W) + slack,     slack = 2^16 e^2,
 *
 * which leaves room for the roundings here. Z - W is linear in the row, so within half-widths h of a box's middle it is
 * at least its value there less 2 sum(h |z - w|); and Z is at most twice its value there plus 2|h|^2.
 */

#define CELL_MARGIN 0x1p-13f
#define CELL_NEAR 0x1p100f /* a farther center may have been pulled in for packing, and bounds only from below */
enum { UNKNOWN = -1, MIXED = -2 }; /* as labels; a cell that is not MIXED speaks for all those inside it */

/* Some centers: a line for each column, and one of their numbers. */
typedef struct {
    const float *columns;
    int64_t pitch;
    int count;
} rivals;

typedef struct {
    km_kdtree tree;
    int32_t *rows, *labels; /* the news */
    int count;
} descent;

INLINE vf squares_from(const float *columns, int64_t pitch, const float *point, int64_t point_pitch, int d) {
    vf sum = {0};
    UNROLL for (int j = 0; j < d; j++) {
        const vf apart = load(columns + j * pitch) - point[j * point_pitch];
        sum = j ? madd(apart, apart, sum) : apart * apart;
    }
    return sum;
}

/* Copies to `out` the centers that may be nearest to some row of the cell. */
INLINE rivals sift(const km_kdnode *node, rivals all, float *out, int d) {
    vf best = splat(INFINITY), place = {0};
    for (int i = 0; i < all.count; i += LANES) {
        const vf estimate = squares_from(all.columns + i, all.pitch, node->middle, 1, d);
        const vi lower = (estimate < best) & first_lanes(all.count - i);
        best = choose(lower, estimate, best), place = choose(lower, (vf)splat_i(i), place);
    }
    vf nearest = best;
    REDUCE(nearest, least);
    const int lane = __builtin_ctz(bits_of(best == nearest));
    const float *winner = all.columns + ((vi)place)[lane] + lane;
    float width = 0;
    UNROLL for (int j = 0; j < d; j++) width += node->half[j] * node->half[j];
    const float limit = nearest[0] * (1 + 2 * CELL_MARGIN) + 4 * CELL_MARGIN * width + node->slack;
    rivals kept = {out, (all.count + LANES - 1) / LANES * LANES + LANES, 0};
    for (int i = 0; i < all.count; i += LANES) {
        vf value = squares_from(all.columns + i, all.pitch, node->middle, 1, d) * (1 - 2 * CELL_MARGIN);
        UNROLL for (int j = 0; j < d; j++) {
            const vf apart = load(all.columns + j * all.pitch + i) - winner[j * all.pitch];
            value = madd(magnitude(apart), splat(-2 * node->half[j]), value);
        }
        const uint32_t keep = ~below(splat(limit < CELL_NEAR ? limit : INFINITY), value) & first_bits(all.count - i);
        int added = 0;
        UNROLL for (int j = 0; j <= d; j++)
            added = compress((int32_t *)out + j * kept.pitch + kept.count, (vi)load(all.columns + j * all.pitch + i), keep);
        kept.count += added;
    }
    if (kept.count == 1 && !(limit < CELL_NEAR)) kept.count = 0; /* even a sole center may be too far to measure */
    return kept;
}

/* Lists those of `count` labels, from place `at` on, that differ from what the tree has noted. */
INLINE void note_labels(descent *state, int at, int count, vi label, int d) {
    int32_t *row = (int32_t *)state->tree.columns + d * state->tree.pitch + at, *noted = row + state->tree.pitch;
    const vi present = first_lanes(count), before = (vi)load(noted);
    const uint32_t news = bits_of(((label != before) | (label == UNKNOWN)) & present);
    store(noted, choose(present, (vf)label, (vf)before));
    compress(state->labels + state->count, label, news);
    state->count += compress(state->rows + state->count, (vi)load(row), news);
}

INLINE void label_leaf(descent *state, const km_kdnode *node, rivals near, int d) {
    const int64_t pitch = state->tree.pitch;
    const int end = node->start + node->count;
    const float *columns = state->tree.columns, *numbers = near.columns + d * near.pitch, slack = node->slack;
    for (int at = node->start; at < end; at += 2 * LANES) {
        vf best[2], second[2], label[2];
        UNROLL for (int h = 0; h < 2; h++) {
            best[h] = squares_from(columns + at + h * LANES, pitch, near.columns, near.pitch, d);
            second[h] = splat(INFINITY), label[h] = splat(numbers[0]);
        }
        for (int c = 1; c < near.count; c++)
            UNROLL for (int h = 0; h < 2; h++) {
                const vf estimate = squares_from(columns + at + h * LANES, pitch, near.columns + c, near.pitch, d);
                label[h] = choose(estimate < best[h], splat(numbers[c]), label[h]);
                second[h] = least(second[h], most(best[h], estimate)), best[h] = least(best[h], estimate);
            }
        UNROLL for (int h = 0; h < 2; h++) {
            const vf limit = madd(best[h], splat(1 + 3 * CELL_MARGIN), splat(slack));
            const vi sure = (limit < second[h]) & (limit < CELL_NEAR);
            note_labels(state, at + h * LANES, end - at - h * LANES, (vi)label[h] | ~sure, d);
        }
    }
}

INLINE void descend_as(descent *state, rivals all, float *scratch, int d) {
    struct { km_kdnode *node; rivals near; float *free; } waiting[KM_KDTREE_DEPTH + 1] = {{state->tree.nodes, all, scratch}};
    for (int top = 0; top >= 0; top--) {
        km_kdnode *node = waiting[top].node;
        rivals before = waiting[top].near;
        float *free = waiting[top].free;
        const rivals near = sift(node, before, free, d);
        if (near.count <= 1) {
            const int32_t label = near.count ? *(int32_t *)(near.columns + d * near.pitch) : UNKNOWN;
            for (int i = 0; i < node->count && (label != node->label || label == UNKNOWN); i += LANES)
                note_labels(state, node->start + i, node->count - i, splat_i(label), d);
            node->label = label;
            continue;
        }
        if (!node->children) {
            label_leaf(state, node, near, d);
        } else {
            /* A long list is passed on only if it is much shorter, so that all of them together stay short. */
            if (before.count <= KM_TILE || 4 * (int64_t)near.count <= 3 * (int64_t)before.count)
                before = near, free += (d + 1) * near.pitch;
            for (int h = 1; h >= 0; h--, top++) {
                km_kdnode *half = state->tree.nodes + node->children + h;
                if (node->label != MIXED) half->label = node->label;
                waiting[top].node = half, waiting[top].near = before, waiting[top].free = free;
            }
        }
        node->label = MIXED;
    }
}

/* Brings a block's labels up to date, but for the rows that it lists and counts as doubtful. With `fresh`, the labels
 * are not those of the last call. `centers` has lines as `rivals` says, `pitch` apart; cell_screen.pyx sizes `scratch`. */
static int kdtree_assign(const km_kdtree *tree, const float *centers, int64_t pitch, int k, int fresh, float *scratch,
                   int32_t *labels, int32_t *doubtful) {
    descent state = {*tree, doubtful, (int32_t *)scratch, 0};
    int doubts = 0;
    if (fresh) {
        memset(tree->columns + (tree->d + 1) * tree->pitch, UNKNOWN, (size_t)tree->nodes->count * sizeof(int32_t));
        tree->nodes->label = UNKNOWN;
    }
    FOR_COLUMNS(tree->d, descend_as, &state, ((rivals){centers, pitch, k}), scratch + tree->pitch);
    for (int i = 0; i < state.count; i++) {
        if (state.labels[i] == UNKNOWN) doubtful[doubts++] = state.rows[i];
        else labels[state.rows[i]] = state.labels[i];
    }
    return doubts;
}
