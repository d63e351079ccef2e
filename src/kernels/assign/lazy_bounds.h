/* The int8 screen's lower bounds, which are updated lazily.
 *
 * A bound carries in its low bits the stamp of the sweep that computed it, and later sweeps do not rewrite it. Whoever
 * reads it subtracts the group's decay for that stamp: the farthest that any of the group's centers now is from where
 * it was then. Centers wander, so this is far less than the sum of their steps. It leaves a third fewer groups to visit
 * than subtracting each sweep's largest step would. */

/* Bounds are capped at this, far above any screened distance, because a stamp would turn infinity into NaN. */
#define MAX_BOUND 0x1p60f

/* A stamp replaces the low three bits of a bound, which can raise it by almost 2^-20 of its value. The bound is first
 * lowered by twice that fraction, and by a tiny amount so that a bound of 0 does not become positive. */
#define STAMP_RELATIVE 0x1p-19f
#define STAMP_ABSOLUTE 0x1p-100f

/* Puts a stamp into lower bounds, without raising them. */
INLINE vf with_stamp(vf bound, int stamp) {
    const vf lowered = vmin(vmax(bound, splat(0)), splat(MAX_BOUND)) * (1 - STAMP_RELATIVE) - STAMP_ABSOLUTE;
    return (vf)(((vi)lowered & -KM_STAMPS) | stamp);
}

/* The present value of stamped bounds. */
INLINE vf decayed(vf bound, const float *decay) {
    const vi index = (vi)bound & (KM_STAMPS - 1);
#ifdef KM_PERMUTE
    return (bound - permute(load(decay), index)) * INWARD;
#else
    return (bound - (vf){EACH(GATHERED, decay)}) * INWARD;
#endif
}

/* Writes to `min_bound` the minimum of each row's bounds for all groups, as they stand now. Group g's bounds start at
 * lower[g * pitch].
 *
 * If `best_group` is not NULL, all bounds must be from this sweep, and it receives the group with the minimum.
 * Otherwise, old bounds that carry the stamp which this sweep reuses are decayed and stamped again. */
static void age_bounds(const km_group *group, int groups, float *lower, int64_t pitch, int count, float *min_bound,
                       int32_t *best_group) {
    for (int g = 0; g < groups; g++, lower += pitch) {
        const km_group own = group[g];
        const int renew = !best_group && own.decay[own.stamp] > 0;
        for (int i = 0; i < count; i += LANES) {
            const vf stored = load(lower + i), min_so_far = g ? load(min_bound + i) : splat(INFINITY);
            const vf bound = best_group ? stored : decayed(stored, own.decay);
            if (renew)
                store(lower + i, blend(((vi)stored & (KM_STAMPS - 1)) == own.stamp, with_stamp(bound, own.stamp), stored));
            if (best_group) store(best_group + i, blend((bound < min_so_far) | -!g, (vf)splat_i(g), load(best_group + i)));
            store(min_bound + i, vmin(bound, min_so_far));
        }
    }
    /* A row that `min_bound` shows to be safe must not be listed by `list_expired`, or another group could win it
     * without its own center having been a candidate. A bound that is stamped again and then read loses a fraction
     * below 2 * STAMP_RELATIVE, plus STAMP_ABSOLUTE. The minimum is lowered by twice as much. */
    for (int i = 0; i < count; i += LANES)
        store(min_bound + i, load(min_bound + i) * (1 - 4 * STAMP_RELATIVE) - 2 * STAMP_ABSOLUTE);
}

/* Lists the rows whose bound for a group is below their upper bound, and returns their count. Call `age_bounds` first
 * in each sweep. It reads `lower` up to a multiple of LANES. */
static int list_expired(const km_group *group, const float *lower, const float *upper, int count, int32_t *rows) {
    km_group own = *group;
    int found = 0, i = 0;
    vi index = lane_numbers();
    own.decay[own.stamp] = 0;
    for (; i + LANES <= count; i += LANES, index += LANES)
        found += compress(rows + found, index, less_bits(decayed(load(lower + i), own.decay), load(upper + i)));
    for (int r = 0; i + r < count; r++)
        rows[found] = i + r, found += decayed(load(lower + i), own.decay)[r] < upper[i + r];
    return found;
}
