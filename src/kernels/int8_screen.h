/* The int8 screen: a panel of centers lies in the lanes, and rows are broadcast four columns at a time, so any list of
 * rows can meet any group of centers without being packed again.
 *
 * Quantising replaces a point by a nearby one, `error` away at most. The dot product between two such points is exact,
 * their squared distance has fewer roundings than bounds.h allows for, and by the triangle inequality the real distance
 * is within the two errors of theirs.
 */

enum {
    DOTS = 8,                        /* rows in flight: enough to hide the latency of two dot-product units */
    SPAN = LANES > DOTS ? LANES : DOTS /* rows whose bounds are worked out together */
};

#define OUTWARD (1 + 0x1p-21f) /* undoes a few float32 roundings */
#define INWARD (1 - 0x1p-21f)

/* LANES packed values of a row. Past the last column they are junk. */
INLINE vf packed_at(const char *row, int64_t j, const km_frame *frame, double unit, int wide) {
    if (!wide) return madd(load(row + 4 * j), splat((float)unit), -load(frame->origin32 + j)) * load(frame->gain32 + j);
    vd half[2];
    UNROLL for (int h = 0; h < 2; h++) {
        int64_t at = j + h * HALF;
        half[h] = (load_d(row + 8 * at) * unit - load_d(frame->origin + at)) * load_d(frame->gain + at);
    }
    return narrow(half[0], half[1]);
}

INLINE void quantize_as(const km_batch *batch, const km_frame *shared, int limit, float *restrict packed, int8_t *codes,
                        int64_t stride, km_quantum *quanta, int wide) {
    enum { TOGETHER = 4 }; /* a row is one long chain of dependent steps, so a few share each stage */
    const km_frame frame = *shared;
    const int64_t d = batch->d, full = (d - 1) / LANES * LANES, width = full + LANES;
    const vi all = first_lanes(LANES), last = first_lanes(d - full);
    for (int first = 0; first < batch->count; first += TOGETHER) {
        const int rows = batch->count - first < TOGETHER ? batch->count - first : TOGETHER;
        float scale[TOGETHER], inverse[TOGETHER];
        for (int r = 0; r < rows; r++) {
            const char *row = batch->row[first + r];
            const double unit = batch->unit ? batch->unit[first + r] : 1;
            vf top = splat(0x1p-60f);
            for (int64_t j = 0; j < d; j += LANES) {
                vf x = (vf)((vi)packed_at(row, j, &frame, unit, wide) & (j < full ? all : last));
                store(packed + r * width + j, x);
                top = most(top, magnitude(x));
            }
            REDUCE(top, most);
            scale[r] = top[0] * (1.0f / (float)limit);
            inverse[r] = !wide && unit > 0 && unit < 0x1p-120 ? NAN : 1 / scale[r];
        }
        for (int r = 0; r < rows; r++) {
            int8_t *out = codes + (first + r) * stride;
            vf missed = {0}, norm = {0}, total = {0};
            for (int64_t j = 0; j < d; j += LANES) {
                const vf rounder = splat(0x1.8p23f); /* leaves the nearest integer in the low bits */
                vf x = load(packed + r * width + j), shifted = madd(x, splat(inverse[r]), rounder), code = shifted - rounder;
                vf miss = madd(code, splat(-scale[r]), x);
                to_bytes(out + j, (vi)shifted - (vi)rounder);
                missed = madd(miss, miss, missed), norm = madd(code, code, norm), total += code;
            }
            REDUCE(missed, PLUS);
            REDUCE(norm, PLUS);
            REDUCE(total, PLUS);
            const float length2 = norm[0] * scale[r] * scale[r];
            /* The second term is the rounding in packing (4u) and in `miss`; the third, underflow in `missed`. */
            const float error = __builtin_sqrtf(missed[0]) * (1 + frame.relative_error) +
                                __builtin_sqrtf(length2) * 0x1p-20f + frame.blur;
            if (length2 < SCREENABLE && error < SCREENABLE) {
                quanta[first + r] = (km_quantum){scale[r], length2, error, -CENTER_BIAS * (int32_t)total[0]};
            } else {
                memset(out, 0, (size_t)width);
                quanta[first + r] = (km_quantum){0, 0, INFINITY, 0};
            }
        }
    }
}

/* Packs the rows and rounds them to integers within `limit`. `scratch` holds four padded rows. */
static void quantize(const km_batch *batch, const km_frame *frame, int limit, float *scratch, int8_t *codes,
                     int64_t stride, km_quantum *quanta) {
    SPECIALIZE(batch->wide, quantize_as, batch, frame, limit, scratch, codes, stride, quanta);
}

/* Takes each group's drift off its lower bounds; gives each row's least bound and the group that has it. */
static void loosen(float *lower, int64_t stride, const float *drift, int groups, int count, float *least_bound,
                   int32_t *where) {
    for (int g = 0; g < groups; g++, lower += stride) {
        const float moved = drift ? drift[g] : 0;
        for (int i = 0; i < count; i += LANES) {
            vf bound = load(lower + i), held = g ? load(least_bound + i) : splat(INFINITY);
            if (moved > 0) store(lower + i, bound = (bound - moved) * INWARD);
            if (where) store(where + i, choose((bound < held) | -!g, (vf)splat_i(g), load(where + i)));
            store(least_bound + i, least(bound, held));
        }
    }
}

/* Lists the rows whose lower bound is below their upper bound. */
static int overlaps(const float *lower, const float *upper, int count, int32_t *rows) {
    int found = 0, i = 0;
    vi index = lane_numbers();
    for (; i + LANES <= count; i += LANES, index += LANES)
        found += compress(rows + found, index, below(load(lower + i), load(upper + i)));
    for (; i < count; i++) rows[found] = i, found += lower[i] < upper[i];
    return found;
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

/* |c|^2 - 2 x.c from DOTS rows to a group. best[r] gets the least over the panels, and `all`, if given, every one. */
INLINE void estimate_group(const km_block *block, const km_group *group, const int32_t *rows, vf *best, float *all) {
    const int quads = block->quads;
    const uint8_t *centers = group->codes;
    for (int p = 0; p < group->panels; p++) {
        const int8_t *codes[DOTS];
        vi sum[DOTS];
        UNROLL for (int r = 0; r < DOTS; r++) {
            codes[r] = block->codes + rows[r] * block->stride;
            sum[r] = splat_i(CENTER_BIAS ? block->quanta[rows[r]].offset : 0);
        }
        int64_t at = 0;
        do {
            vi panel = (vi)load(centers);
            UNROLL for (int r = 0; r < DOTS; r++) {
                int32_t four;
                memcpy(&four, codes[r] + at, 4);
                sum[r] = dot(sum[r], panel, splat_i(four));
            }
            centers += KM_BYTES;
        } while ((at += 4) < 4 * (int64_t)quads);
        const vf scale = load(group->scale + p * LANES), norm = load(group->norm + p * LANES);
        UNROLL for (int r = 0; r < DOTS; r++) {
            vf value = madd(__builtin_convertvector(sum[r], vf) * scale, splat(block->quanta[rows[r]].scale), norm);
            if (all) store(all + (r * group->panels + p) * LANES, value);
            best[r] = p ? least(best[r], value) : value;
        }
    }
}

/* The same for SPAN rows, of which the first `count` matter. */
INLINE void estimate_span(const km_block *block, const km_group *group, const int32_t *rows, int count, vf *best, float *all) {
    _Pragma("GCC unroll 1") for (int r = 0; r < SPAN && r < count; r += DOTS)
        estimate_group(block, group, rows + r, best + r, all ? all + r * group->panels * LANES : NULL);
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

/* Renews the listed rows' lower bounds for a group. Keeps those rows in the list that it may still win, and counts them. */
static int bound(const km_block *block, const km_group *group, const km_frame *frame, int32_t *rows, int count,
                 float *restrict lower) {
    vf best[SPAN] = {0};
    const float *upper = block->upper;
    int kept = 0;
    pad_list(rows, count);
    for (int i = 0; i < count; i += SPAN) {
        estimate_span(block, group, rows + i, count - i, best, NULL);
        for (int first = i; first < i + SPAN && first < count; first += LANES) {
            vf norm, error;
            float fresh[LANES];
            norms_and_errors(block, group, rows + first, &norm, &error);
            store(fresh, group_lower_bound(frame, least_of_each(best + first - i), norm, error));
            const int here = count - first < LANES ? count - first : LANES;
            for (int r = 0; r < here; r++) {
                int32_t row = rows[first + r];
                lower[row] = fresh[r];
                rows[kept] = row;
                kept += fresh[r] < upper[row];
            }
        }
    }
    return kept;
}

/* Lowers the listed rows' upper bounds to a group's best center, and adds the centers that could be nearest to `pairs`.
 * `lower` then covers the rest of the group. `scratch` holds SPAN estimates for each slot of the group. */
static void collect(const km_block *block, const km_group *group, const km_frame *frame, int32_t *rows, int count,
                    float *lower, float *scratch, km_pairs *pairs) {
    vf best[SPAN] = {0};
    const int panels = group->panels;
    int32_t *pair_row = pairs->row, *pair_center = pairs->center;
    int64_t found = pairs->count;
    pad_list(rows, count);
    for (int i = 0; i < count && found <= pairs->room; i += SPAN) {
        estimate_span(block, group, rows + i, count - i, best, scratch);
        for (int first = i; first < i + SPAN && first < count; first += LANES) {
            const int32_t *row = rows + first;
            const int here = count - first < LANES ? count - first : LANES;
            vf norm, error, *rest = best + first - i;
            float limit[LANES], new_upper[LANES], new_lower[LANES];
            norms_and_errors(block, group, row, &norm, &error);
#define UPPER_OF(r, unused) block->upper[row[r]]
            vf upper = (upper_bound(frame, least_of_each(rest) + norm, norm, 0) + error) * OUTWARD;
            upper = least(upper, (vf){EACH(UPPER_OF, 0)});
            store(limit, estimate_beyond(frame, (upper + error) * OUTWARD, norm, 0) - norm);
            for (int r = 0; r < here; r++) {
                vf others = splat(INFINITY);
                for (int p = 0; p < panels; p++) {
                    vf value = load(scratch + ((first - i + r) * panels + p) * LANES);
                    store(pair_row + found, (vf)splat_i(row[r]));
                    found += compress(pair_center + found, (vi)load(group->center + p * LANES), below(value, splat(limit[r])));
                    others = choose(value < limit[r], others, least(others, value));
                }
                rest[r] = others;
            }
            store(new_upper, upper);
            store(new_lower, most(group_lower_bound(frame, least_of_each(rest), norm, error), upper));
            for (int r = 0; r < here; r++) block->upper[row[r]] = new_upper[r], lower[row[r]] = new_lower[r];
        }
    }
    pairs->count = found;
}
