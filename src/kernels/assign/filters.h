/* The filters' passes over a block of rows. They loosen each row's bounds by how far the centers have moved, and list
 * the rows whose label may have changed. Every list needs space for one vector past its end. */

/* Hamerly's filter. A row's margin is a lower bound on how much farther its second nearest center is than its own.
 * Subtracts shrink[label] from each margin, lists the rows whose margin is no longer positive, and returns their
 * count. */
static int shrink_margins(float *margin, const int32_t *labels, const float *shrink, int k, int count, int32_t *rows) {
    int found = 0, i = 0;
    for (vi index = lane_numbers(); i + LANES <= count; i += LANES, index += LANES) {
        vf remaining = load(margin + i) * INWARD - look_up(shrink, k, labels + i);
        store(margin + i, remaining);
        found += compress(rows + found, index, less_bits(splat(0), remaining) ^ first_bits(LANES));
    }
    for (; i < count; i++) {
        margin[i] = margin[i] * INWARD - shrink[labels[i]];
        rows[found] = i, found += !(margin[i] > 0);
    }
    return found;
}

/* Adds drift[label] to each upper bound. */
static void raise_upper_bounds(float *upper, const int32_t *labels, const float *drift, int k, int count) {
    int i = 0;
    for (; i + LANES <= count; i += LANES)
        store(upper + i, (load(upper + i) + look_up(drift, k, labels + i)) * OUTWARD);
    for (; i < count; i++) upper[i] = (upper[i] + drift[labels[i]]) * OUTWARD;
}

/* Lists the rows whose lower bound is below their upper bound, and returns their count. */
static int list_overlaps(const float *lower, const float *upper, int count, int32_t *rows) {
    int found = 0, i = 0;
    vi index = lane_numbers();
    for (; i + LANES <= count; i += LANES, index += LANES)
        found += compress(rows + found, index, less_bits(load(lower + i), load(upper + i)));
    for (; i < count; i++) rows[found] = i, found += lower[i] < upper[i];
    return found;
}
