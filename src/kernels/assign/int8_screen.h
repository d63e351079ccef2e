/* The int8 screen: bounds and candidates from a list of rows and a group of centers.
 *
 * Most visits of a row to a group only renew a lower bound, and the coarse layer is enough for that. The few that
 * decide a label add the fine layer. It removes nearly all of the centers' part of the error, and saves the referee
 * more than half of its work. */

/* Lane r of the result is the minimum of the lanes of vectors[r]. */
INLINE vf min_of_each(const vf *vectors) {
    vf v[LANES];
    UNROLL for (int r = 0; r < LANES; r++) v[r] = vectors[r];
    REDUCE_EACH(v, vmin);
    return v[0];
}

/* Loads the norms of LANES rows, and each row's error plus the layer's. It transposes the four floats of
 * km_code_info. */
INLINE void norms_and_errors(const km_int8_rows *block, const km_int8_centers *layer, const int32_t *rows, vf *norm,
                             vf *error) {
    const char *records[LANES];
    vf field[4];
    UNROLL for (int r = 0; r < LANES; r++) records[r] = (const char *)(block->info + rows[r]);
    four_columns(records, 0, field);
    *norm = field[1];
    *error = (field[2] + layer->error) * OUTWARD;
}

/* A lower bound on the true distance, from `value` = |c|^2 - 2 x.c between the quantized points and their error. */
INLINE vf int8_lower_bound(const km_centering *centering, vf value, vf norm, vf error) {
    /* The cap prevents an infinite error from being subtracted from an infinite length. */
    return (vmin(lower_bound(centering, value + norm, norm, 0), splat(MAX_BOUND)) - error) * INWARD;
}

/* Appends SPAN copies of the last row to a list. */
INLINE void pad_list(int32_t *rows, int count) {
    UNROLL for (int r = 0; r < SPAN; r += LANES) store(rows + count + r, (vf)splat_i(rows[count - 1]));
}

/* Where in `scratch` each row's vector of minima lies: after the estimates of SPAN rows. With only one panel, the
 * estimates are their own minima. */
INLINE vf *minima_in(const km_group *group, float *scratch) {
    return (vf *)scratch + (group->panels > 1 ? SPAN * group->panels : 0);
}

INLINE void scatter(float *restrict to, const int32_t *restrict rows, vf v, int count) {
    float lanes[LANES];
    store(lanes, v);
    __asm__("" : "+m"(lanes)); /* loading a lane is cheaper than extracting it */
    if (count >= LANES) UNROLL for (int r = 0; r < LANES; r++) to[rows[r]] = lanes[r];
    else for (int r = 0; r < count; r++) to[rows[r]] = lanes[r];
}

INLINE int renew_bounds_as(const km_int8_rows block, const km_group group, const km_centering centering, int32_t *rows,
                           int count, float *lower, float *scratch) {
    vf *best = minima_in(&group, scratch);
    int kept = 0;
    if (rows) pad_list(rows, count);
    for (int i = 0; i < count; i += SPAN) {
        int32_t all_rows[SPAN];
        if (!rows)
            UNROLL for (int r = 0; r < SPAN; r += LANES)
                store(all_rows + r, (vf)vmin_i(lane_numbers() + i + r, splat_i(count - 1)));
        const int32_t *span = rows ? rows + i : all_rows;
        estimate_span(&block, &group.coarse, group.panels, span, count - i, best, scratch);
        for (int first = 0; first < SPAN && i + first < count; first += LANES) {
            const int32_t *index = span + first;
            vf norm, error;
            norms_and_errors(&block, &group.coarse, index, &norm, &error);
            const vf renewed = with_stamp(int8_lower_bound(&centering, min_of_each(best + first), norm, error), group.stamp);
            if (!rows) {
                store(lower + i + first, renewed);
                continue;
            }
            const uint32_t keep = less_bits(renewed, (vf){EACH(GATHERED, block.upper)}) & first_bits(count - i - first);
            scatter(lower, index, renewed, count - i - first);
            kept += compress(rows + kept, (vi)load(index), keep);
        }
    }
    return kept;
}

/* Recomputes the lower bounds for a group: of the listed rows, or of all `count` rows if `rows` is NULL. Keeps in the
 * list the rows that the group may still win, and returns their count. */
static int int8_renew_bounds(const km_int8_rows *block, const km_group *group, const km_centering *centering,
                             int32_t *rows, int count, float *lower, float *scratch) {
    return renew_bounds_as(*block, *group, *centering, rows, count, lower, scratch);
}

/* Candidates are taken from this much beyond the upper bound. Otherwise rounding and stamping, which take about 2^-18
 * off a bound, could leave the bound on the group's other centers below it, and the row would be listed again. A wider
 * margin only adds candidates. */
#define CANDIDATE_MARGIN 0x1p-13f

INLINE void int8_candidates_as(const km_int8_rows block, const km_group group, const km_centering centering,
                               int32_t *rows, int count, float *lower, float *scratch, km_pairs *pairs, int panels) {
    vf *best = minima_in(&group, scratch);
    int32_t *pair_row = pairs->row, *pair_center = pairs->center;
    int64_t found = pairs->count;
    pad_list(rows, count);
    for (int i = 0; i < count && found <= pairs->capacity; i += SPAN) {
        vf *all = (vf *)scratch, *fine = all + SPAN * (panels + 1);
        estimate_span(&block, &group.coarse, panels, rows + i, count - i, best, scratch);
        estimate_span(&block, &group.fine, panels, rows + i, count - i, best, (float *)fine);
        for (int r = 0; r < SPAN && r < count - i; r++)
            for (int p = 0; p < panels; p++) {
                const vf value = all[r * panels + p] += fine[r * panels + p];
                best[r] = p ? vmin(best[r], value) : value;
            }
        for (int first = 0; first < SPAN && i + first < count; first += LANES) {
            const int32_t *index = rows + i + first;
            const int here = count - i - first < LANES ? count - i - first : LANES;
            vf norm, error, *rest = best + first;
            float limit[LANES];
            norms_and_errors(&block, &group.fine, index, &norm, &error);
            vf upper = (upper_bound(&centering, min_of_each(rest) + norm, norm, 0) + error) * OUTWARD;
            upper = vmin(upper, (vf){EACH(GATHERED, block.upper)});
            const vf reach = (upper + error) * (1 + CANDIDATE_MARGIN + centering.relative_error);
            store(limit, estimate_beyond(&centering, reach, norm, 0) - norm);
            for (int r = 0; r < here; r++) {
                vf others = splat(INFINITY);
                for (int p = 0; p < panels; p++) {
                    const vf value = load(scratch + ((first + r) * panels + p) * LANES);
                    store(pair_row + found, (vf)splat_i(index[r]));
                    found += compress(pair_center + found, (vi)load(group.center + p * LANES),
                                      less_bits(value, splat(limit[r])));
                    others = blend(value < limit[r], others, p ? vmin(others, value) : value);
                }
                rest[r] = others;
            }
            scatter(block.upper, index, upper, here);
            scatter(lower, index, with_stamp(int8_lower_bound(&centering, min_of_each(rest), norm, error), group.stamp),
                    here);
        }
    }
    pairs->count = found;
}

/* Lowers each listed row's upper bound to that of the group's best center, and appends to `pairs` the group's centers
 * that could be nearest. The row's bound in `lower` then covers the group's other centers. km_int8_scratch_size gives
 * the size of `scratch`. */
static void int8_candidates(const km_int8_rows *block, const km_group *group, const km_centering *centering,
                            int32_t *rows, int count, float *lower, float *scratch, km_pairs *pairs) {
    if (group->panels == GROUP_PANELS)
        int8_candidates_as(*block, *group, *centering, rows, count, lower, scratch, pairs, GROUP_PANELS);
    else
        int8_candidates_as(*block, *group, *centering, rows, count, lower, scratch, pairs, group->panels);
}
