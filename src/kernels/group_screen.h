/* The group screen, in int8: a panel of centers lies in the lanes, and rows are broadcast eight columns at a time, so any
 * list of rows can meet any group of centers without being packed again. The dot products are exact, and the squared
 * distances made from them have fewer roundings than bounds.h allows for. */

enum {
    GROUP_PANELS = KM_GROUP / LANES,   /* the usual number, compiled on its own */
    DOTS = KM_REGISTERS / 4,           /* rows in flight, with two accumulators each */
    SPAN = LANES > DOTS ? LANES : DOTS /* rows whose bounds are worked out together */
};

/* A panel is a run of pairs of vectors, each pair with eight columns of all its centers. Broadcasting eight bytes of a
 * row, not four, halves the loads, which would otherwise be the limit. A center then has two neighbouring lanes of one
 * vector, placed so that adding them up stays within 16 bytes. The first pair starts the sums, and cancels the bias. */
#define NEIGHBOUR(i, odd) (((i) & ~3) + ((i) & 1) * 2 + ((i) >> 1 & 1) * LANES + (odd))

/* Quantises a center into its slot of a group, and returns its error. */
static float interleave(const double *center, int64_t d, const km_frame *frame, float *scratch, km_group *group, int slot) {
    const km_batch batch = {.row = (const char **)&center, .count = 1, .wide = 1, .d = d};
    const int64_t octets = (d + 7) / 8;
    int8_t *codes = (int8_t *)(scratch + d + KM_PAD);
    int8_t *out = group->codes + slot / LANES * (octets + 1) * 2 * KM_BYTES + 4 * NEIGHBOUR(slot % LANES, 0);
    km_quantum quantum;
    memset(codes + 8 * (octets - 1), 0, 8);
    quantize_as(&batch, frame, CENTER_LIMIT, 0, scratch, codes, 0, &quantum, 1);
    const int32_t start[2] = {-ROW_BIAS * (int32_t)quantum.total, 0};
    memcpy(out, start, 8);
    for (int64_t o = 0; o < octets; o++) memcpy(out + (o + 1) * 2 * KM_BYTES, codes + 8 * o, 8);
    group->scale[slot] = -2 * quantum.scale, group->norm[slot] = quantum.norm;
    return quantum.error;
}

#define OWN_HALF(i, width) ((i) & (width) % LANES ? (i) + LANES : (i))
#define OTHER_HALF(i, width) ((i) & (width) % LANES ? ((i) ^ (width) % LANES) + LANES : (i) ^ (width) % LANES)
#define FOLD(v, width)                            \
    UNROLL for (int r = 0; r < (width); r++)      \
        v[r] = least(SHUFFLE(v[r], v[r + (width) % LANES], OWN_HALF, width), SHUFFLE(v[r], v[r + (width) % LANES], OTHER_HALF, width))

/* Lane r gets the least lane of vectors[r]. */
INLINE vf least_of_each(const vf *vectors) {
    vf v[LANES];
    UNROLL for (int r = 0; r < LANES; r++) v[r] = vectors[r];
    if (LANES > 8) FOLD(v, 8 % LANES);
    if (LANES > 4) FOLD(v, 4 % LANES);
    FOLD(v, 2);
    FOLD(v, 1);
    return v[0];
}

/* |c|^2 - 2 x.c from DOTS rows to a group. `all` gets every one and, if there are several panels, best[r] their least. */
INLINE void estimate_group(const km_block *block, const km_group *group, int panels, const int32_t *rows, vf *restrict best,
                           float *restrict all) {
    const int64_t bytes = 8 * (int64_t)block->octets;
    const int8_t *centers = group->codes, *codes[DOTS];
    UNROLL for (int r = 0; r < DOTS; r++) codes[r] = block->codes + rows[r] * block->stride;
    for (int p = 0; p < panels; p++) {
        vi sum[DOTS][2];
        UNROLL for (int r = 0; r < DOTS; r++) sum[r][0] = (vi)load(centers), sum[r][1] = (vi)load(centers + KM_BYTES);
        centers += 2 * KM_BYTES;
        int64_t at = 0;
        do {
            const vi panel[2] = {(vi)load(centers), (vi)load(centers + KM_BYTES)};
            UNROLL for (int r = 0; r < DOTS; r++) {
                int64_t eight;
                memcpy(&eight, codes[r] + at, 8);
                UNROLL for (int h = 0; h < 2; h++) sum[r][h] = dot(sum[r][h], (vi)(vl){EACH_HALF(SAME, eight)}, panel[h]);
            }
            centers += 2 * KM_BYTES;
        } while ((at += 8) < bytes);
        const vf scale = load(group->scale + p * LANES), norm = load(group->norm + p * LANES);
        UNROLL for (int r = 0; r < DOTS; r++) {
            __asm__("" : KM_VECTOR_REGISTER(sum[r][0]), KM_VECTOR_REGISTER(sum[r][1])); /* or GCC copies them in the loop */
            const vf a = (vf)sum[r][0], b = (vf)sum[r][1];
            const vi product = (vi)SHUFFLE(a, b, NEIGHBOUR, 0) + (vi)SHUFFLE(a, b, NEIGHBOUR, 1);
            vf value = madd(__builtin_convertvector(product, vf) * scale, splat(block->quanta[rows[r]].scale), norm);
            store(all + (r * panels + p) * LANES, value);
            if (panels > 1) best[r] = p ? least(best[r], value) : value;
        }
    }
}

/* The same for SPAN rows, of which the first `count` matter. Not inlined: among other work, GCC spills in the loop. */
static __attribute__((noinline)) void estimate_span(const km_block *block, const km_group *group, const int32_t *rows,
                                                    int count, vf *best, float *all) {
    const int panels = group->panels;
    _Pragma("GCC unroll 1") for (int r = 0; r < SPAN && r < count; r += DOTS) {
        if (panels == GROUP_PANELS) estimate_group(block, group, GROUP_PANELS, rows + r, best + r, all + r * KM_GROUP);
        else estimate_group(block, group, panels, rows + r, best + r, all + r * panels * LANES);
    }
}

/* The norms of LANES rows, and the sum of their errors and the group's. */
INLINE void norms_and_errors(const km_block *block, const km_group *group, const int32_t *rows, vf *norm, vf *error) {
    const char *records[LANES];
    vf field[4];
    UNROLL for (int r = 0; r < LANES; r++) records[r] = (const char *)(block->quanta + rows[r]);
    four_columns(records, 0, field);
    *norm = field[1];
    *error = (field[2] + group->error) * OUTWARD;
}

INLINE vf group_lower_bound(const km_frame *frame, vf value, vf norm, vf error) {
    /* Capped so that an infinite error is never taken from an infinite length. */
    return (least(lower_bound(frame, value + norm, norm, 0), splat(0x1p60f)) - error) * INWARD;
}

INLINE void pad_list(int32_t *rows, int count) {
    UNROLL for (int r = 0; r < SPAN; r += LANES) store(rows + count + r, (vf)splat_i(rows[count - 1]));
}

/* Where `estimate_span` leaves each row's least estimates, given room for all of them and as many vectors again. */
INLINE vf *least_in(const km_group *group, float *scratch) {
    return (vf *)scratch + (group->panels > 1 ? SPAN * group->panels : 0);
}

INLINE void scatter(float *restrict to, const int32_t *restrict rows, vf v, int count) {
    float lanes[LANES];
    store(lanes, v);
    __asm__("" : "+m"(lanes)); /* loading a lane is cheaper than extracting it */
    if (count >= LANES) UNROLL for (int r = 0; r < LANES; r++) to[rows[r]] = lanes[r];
    else for (int r = 0; r < count; r++) to[rows[r]] = lanes[r];
}

INLINE int bound_as(const km_block block, const km_group group, const km_frame frame, int32_t *rows, int count,
                    float *lower, float *scratch) {
    vf *best = least_in(&group, scratch);
    int kept = 0;
    if (rows) pad_list(rows, count);
    for (int i = 0; i < count; i += SPAN) {
        int32_t all_rows[SPAN];
        if (!rows)
            UNROLL for (int r = 0; r < SPAN; r += LANES) store(all_rows + r, (vf)least_i(lane_numbers() + i + r, splat_i(count - 1)));
        const int32_t *span = rows ? rows + i : all_rows;
        estimate_span(&block, &group, span, count - i, best, scratch);
        for (int first = 0; first < SPAN && i + first < count; first += LANES) {
            const int32_t *index = span + first;
            vf norm, error;
            norms_and_errors(&block, &group, index, &norm, &error);
            const vf fresh = group_lower_bound(&frame, least_of_each(best + first), norm, error);
            if (!rows) {
                store(lower + i + first, fresh);
                continue;
            }
            const uint32_t keep = below(fresh, (vf){EACH(GATHERED, block.upper)}) & first_bits(count - i - first);
            scatter(lower, index, fresh, count - i - first);
            kept += compress(rows + kept, (vi)load(index), keep);
        }
    }
    return kept;
}

/* Renews the lower bounds for a group: of all rows, or of those listed. Of these it keeps in the list, and counts, the
 * ones that the group may still win. */
static int bound(const km_block *block, const km_group *group, const km_frame *frame, int32_t *rows, int count,
                 float *lower, float *scratch) {
    return bound_as(*block, *group, *frame, rows, count, lower, scratch);
}

INLINE void collect_as(const km_block block, const km_group group, const km_frame frame, int32_t *rows, int count,
                       float *lower, float *scratch, km_pairs *pairs, int panels) {
    vf *best = least_in(&group, scratch);
    int32_t *pair_row = pairs->row, *pair_center = pairs->center;
    int64_t found = pairs->count;
    pad_list(rows, count);
    for (int i = 0; i < count && found <= pairs->room; i += SPAN) {
        estimate_span(&block, &group, rows + i, count - i, best, scratch);
        for (int first = 0; first < SPAN && i + first < count; first += LANES) {
            const int32_t *index = rows + i + first;
            const int here = count - i - first < LANES ? count - i - first : LANES;
            vf norm, error, *rest = best + first;
            float limit[LANES];
            norms_and_errors(&block, &group, index, &norm, &error);
            vf upper = (upper_bound(&frame, least_of_each(rest) + norm, norm, 0) + error) * OUTWARD;
            upper = least(upper, (vf){EACH(GATHERED, block.upper)});
            store(limit, estimate_beyond(&frame, (upper + error) * OUTWARD, norm, 0) - norm);
            for (int r = 0; r < here; r++) {
                vf others = splat(INFINITY);
                for (int p = 0; p < panels; p++) {
                    const vf value = load(scratch + ((first + r) * panels + p) * LANES);
                    store(pair_row + found, (vf)splat_i(index[r]));
                    found += compress(pair_center + found, (vi)load(group.center + p * LANES), below(value, splat(limit[r])));
                    others = choose(value < limit[r], others, p ? least(others, value) : value);
                }
                rest[r] = others;
            }
            scatter(block.upper, index, upper, here);
            scatter(lower, index, most(group_lower_bound(&frame, least_of_each(rest), norm, error), upper), here);
        }
    }
    pairs->count = found;
}

/* Lowers the listed rows' upper bounds to a group's best center, and adds the centers that could be nearest to `pairs`.
 * `lower` then covers the rest of the group. `scratch` holds SPAN estimates for each slot of the group. */
static void collect(const km_block *block, const km_group *group, const km_frame *frame, int32_t *rows, int count,
                    float *lower, float *scratch, km_pairs *pairs) {
    if (group->panels == GROUP_PANELS) collect_as(*block, *group, *frame, rows, count, lower, scratch, pairs, GROUP_PANELS);
    else collect_as(*block, *group, *frame, rows, count, lower, scratch, pairs, group->panels);
}
