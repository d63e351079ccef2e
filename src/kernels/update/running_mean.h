/* The update of a center by one row, for online k-means and for Hartigan's moves. */

INLINE double update_mean_as(double *mean, const double *point, double weight, double count, int64_t stride,
                             const double *scale, int l1, const double *since, double *gap) {
    vd drift[PART_VECTORS] = {0}, sum[PART_VECTORS] = {0};
    for (int64_t first = 0; first < stride; first += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++) {
            const int64_t j = first + p * LANES_D;
            const vd offset = load_d(point + j) - load_d(mean + j), value = load_d(mean + j) + weight * offset / count;
            store_d(mean + j, value);
            if (gap) sum[p] += term(scale ? offset * load_d(scale + j) : offset, l1);
            if (since) drift[p] += term((value - load_d(since + j)) * (scale ? load_d(scale + j) : splat_d(1)), l1);
        }
    if (gap) *gap = combine_parts(sum);
    return since ? combine_parts(drift) : 0;
}

/* Does mean += weight * (point - mean) / count. Returns the raw distance from the point `since` to the new mean, or 0
 * if `since` is NULL. Unless `gap` is NULL, it gets the referee's distance from the point to the old mean. */
static double update_mean(double *mean, const double *point, double weight, double count, const km_points *space,
                          const double *since, double *gap) {
    if (space->scale || space->l1)
        return update_mean_as(mean, point, weight, count, space->stride, space->scale, space->l1, since, gap);
    return update_mean_as(mean, point, weight, count, space->stride, NULL, 0, since, gap);
}
