/* The update of a center by one row, for online k-means and for Hartigan's moves. */

/* Does mean += weight * (point - mean) / count. Returns the raw distance from the point `since` to the new mean, or 0
 * if `since` is NULL. */
static double update_mean(double *mean, const double *point, double weight, double count, const km_points *space,
                          const double *since) {
    const int64_t stride = space->stride;
    vd sum[PART_VECTORS] = {0};
    for (int64_t j = 0; j < stride; j += LANES_D) {
        vd value = load_d(mean + j) + weight * (load_d(point + j) - load_d(mean + j)) / count;
        store_d(mean + j, value);
        if (since) {
            value -= load_d(since + j);
            sum[0] += term(space->scale ? value * load_d(space->scale + j) : value, space->l1);
        }
    }
    return since ? combine_parts(sum) : 0;
}
