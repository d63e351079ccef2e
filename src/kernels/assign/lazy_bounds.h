/* The group screen's lower bounds, which carry a stamp (see km_group).
 *
 * Centers wander, so the way from then to now is far shorter than the sum of the steps; that leaves a third fewer groups
 * to look at than taking each sweep's largest step off. */

/* Rounds down by more than the stamp can add. Capped, because a stamp would turn infinity into NaN. */
INLINE vf stamped(vf bound, int stamp) {
    return (vf)(((vi)(least(most(bound, splat(0)), splat(0x1p60f)) * (1 - 0x1p-19f) - 0x1p-100f) & -KM_STAMPS) | stamp);
}

INLINE vf decayed(vf bound, const float *decay) {
    const vi index = (vi)bound & (KM_STAMPS - 1);
#ifdef KM_PERMUTE
    return (bound - permute(load(decay), index)) * INWARD;
#else
    return (bound - (vf){EACH(GATHERED, decay)}) * INWARD;
#endif
}

/* Gives each row's least bound as it stands now. With `where`, the bounds are of this sweep, and that gets the group with
 * the least. Otherwise those whose stamp has come round again are renewed from what is left of them. */
static void age_bounds(const km_group *group, int groups, float *lower, int64_t pitch, int count, float *least_bound,
                int32_t *where) {
    for (int g = 0; g < groups; g++, lower += pitch) {
        const km_group own = group[g];
        const int renew = !where && own.decay[own.stamp] > 0;
        for (int i = 0; i < count; i += LANES) {
            const vf kept = load(lower + i), held = g ? load(least_bound + i) : splat(INFINITY);
            const vf bound = where ? kept : decayed(kept, own.decay);
            if (renew)
                store(lower + i, choose(((vi)kept & (KM_STAMPS - 1)) == own.stamp, stamped(bound, own.stamp), kept));
            if (where) store(where + i, choose((bound < held) | -!g, (vf)splat_i(g), load(where + i)));
            store(least_bound + i, least(bound, held));
        }
    }
    /* A row that this leaves out must not be listed by `expired`, or another group could win it without its own center
     * having been a candidate. Renewing a bound takes off less than 2^-18 of it, and 2^-100. */
    for (int i = 0; i < count; i += LANES) store(least_bound + i, load(least_bound + i) * (1 - 0x1p-17f) - 0x1p-99f);
}

/* After `age`: lists the rows whose bound for a group is below their upper bound. Reads up to a multiple of LANES. */
static int list_expired(const km_group *group, const float *lower, const float *upper, int count, int32_t *rows) {
    km_group own = *group;
    int found = 0, i = 0;
    vi index = lane_numbers();
    own.decay[own.stamp] = 0;
    for (; i + LANES <= count; i += LANES, index += LANES)
        found += compress(rows + found, index, below(decayed(load(lower + i), own.decay), load(upper + i)));
    for (int r = 0; i + r < count; r++)
        rows[found] = i + r, found += decayed(load(lower + i), own.decay)[r] < upper[i + r];
    return found;
}
