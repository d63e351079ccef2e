/* The group screen: bounds and candidates from a list of rows and a group of centers.
 *
 * Most meetings only renew a lower bound, for which the coarse layer will do. The few that decide a label add the fine
 * one, which all but removes the centers' part of the error and spares the referee more than half of its work. */

#define OWN_HALF(i, width) ((i) & (width) % LANES ? (i) + LANES : (i))
#define OTHER_HALF(i, width) ((i) & (width) % LANES ? ((i) ^ (width) % LANES) + LANES : (i) ^ (width) % LANES)
#define FOLD(v, width)                                                          \
    UNROLL for (int r = 0; r < (width); r++) {                                  \
        const vf a = v[r], b = v[r + (width) % LANES];                          \
        v[r] = least(SHUFFLE(a, b, OWN_HALF, width), SHUFFLE(a, b, OTHER_HALF, width)); \
    }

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

/* The norms of LANES rows, and the sum of their errors and the layer's. */
INLINE void norms_and_errors(const km_int8_rows *block, const km_int8_centers *layer, const int32_t *rows, vf *norm, vf *error) {
    const char *records[LANES];
    vf field[4];
    UNROLL for (int r = 0; r < LANES; r++) records[r] = (const char *)(block->info + rows[r]);
    four_columns(records, 0, field);
    *norm = field[1];
    *error = (field[2] + layer->error) * OUTWARD;
}

INLINE vf group_lower_bound(const km_centering *centering, vf value, vf norm, vf error) {
    /* Capped so that an infinite error is never taken from an infinite length. */
    return (least(lower_bound(centering, value + norm, norm, 0), splat(0x1p60f)) - error) * INWARD;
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

INLINE int bound_as(const km_int8_rows block, const km_group group, const km_centering centering, int32_t *rows, int count,
                    float *lower, float *scratch) {
    vf *best = least_in(&group, scratch);
    int kept = 0;
    if (rows) pad_list(rows, count);
    for (int i = 0; i < count; i += SPAN) {
        int32_t all_rows[SPAN];
        if (!rows)
            UNROLL for (int r = 0; r < SPAN; r += LANES)
                store(all_rows + r, (vf)least_i(lane_numbers() + i + r, splat_i(count - 1)));
        const int32_t *span = rows ? rows + i : all_rows;
        estimate_span(&block, &group.coarse, group.panels, span, count - i, best, scratch);
        for (int first = 0; first < SPAN && i + first < count; first += LANES) {
            const int32_t *index = span + first;
            vf norm, error;
            norms_and_errors(&block, &group.coarse, index, &norm, &error);
            const vf fresh = stamped(group_lower_bound(&centering, least_of_each(best + first), norm, error), group.stamp);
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
static int int8_renew_bounds(const km_int8_rows *block, const km_group *group, const km_centering *centering, int32_t *rows, int count,
                 float *lower, float *scratch) {
    return bound_as(*block, *group, *centering, rows, count, lower, scratch);
}

INLINE void collect_as(const km_int8_rows block, const km_group group, const km_centering centering, int32_t *rows, int count,
                       float *lower, float *scratch, km_pairs *pairs, int panels) {
    vf *best = least_in(&group, scratch);
    int32_t *pair_row = pairs->row, *pair_center = pairs->center;
    int64_t found = pairs->count;
    pad_list(rows, count);
    for (int i = 0; i < count && found <= pairs->capacity; i += SPAN) {
        vf *all = (vf *)scratch, *more = all + SPAN * (panels + 1);
        estimate_span(&block, &group.coarse, panels, rows + i, count - i, best, scratch);
        estimate_span(&block, &group.fine, panels, rows + i, count - i, best, (float *)more);
        for (int r = 0; r < SPAN && r < count - i; r++)
            for (int p = 0; p < panels; p++) {
                const vf value = all[r * panels + p] += more[r * panels + p];
                best[r] = p ? least(best[r], value) : value;
            }
        for (int first = 0; first < SPAN && i + first < count; first += LANES) {
            const int32_t *index = rows + i + first;
            const int here = count - i - first < LANES ? count - i - first : LANES;
            vf norm, error, *rest = best + first;
            float limit[LANES];
            norms_and_errors(&block, &group.fine, index, &norm, &error);
            vf upper = (upper_bound(&centering, least_of_each(rest) + norm, norm, 0) + error) * OUTWARD;
            upper = least(upper, (vf){EACH(GATHERED, block.upper)});
            /* With room to spare, or rounding could leave the rest's bound below `upper`, and the row be listed again. */
            store(limit,
                  estimate_beyond(&centering, (upper + error) * (1 + 0x1p-13f + centering.relative_error), norm, 0) - norm);
            for (int r = 0; r < here; r++) {
                vf others = splat(INFINITY);
                for (int p = 0; p < panels; p++) {
                    const vf value = load(scratch + ((first + r) * panels + p) * LANES);
                    store(pair_row + found, (vf)splat_i(index[r]));
                    found += compress(pair_center + found, (vi)load(group.center + p * LANES),
                                      below(value, splat(limit[r])));
                    others = choose(value < limit[r], others, p ? least(others, value) : value);
                }
                rest[r] = others;
            }
            scatter(block.upper, index, upper, here);
            scatter(lower, index, stamped(group_lower_bound(&centering, least_of_each(rest), norm, error), group.stamp),
                    here);
        }
    }
    pairs->count = found;
}

/* Lowers the listed rows' upper bounds to a group's best center, and adds the centers that could be nearest to `pairs`.
 * `lower` then covers the rest of the group. `scratch` holds 3 * SPAN estimates for each slot of the group. */
static void int8_candidates(const km_int8_rows *block, const km_group *group, const km_centering *centering, int32_t *rows, int count,
                    float *lower, float *scratch, km_pairs *pairs) {
    if (group->panels == GROUP_PANELS)
        collect_as(*block, *group, *centering, rows, count, lower, scratch, pairs, GROUP_PANELS);
    else
        collect_as(*block, *group, *centering, rows, count, lower, scratch, pairs, group->panels);
}
