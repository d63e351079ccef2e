/* Putting the referee's distances in order. Equal ones stay as they stand, and no branch depends on the values. */

/* Each distance's place in ascending order. Touches both arrays up to a multiple of HALF. */
static void sort_positions(const double *raw, int count, int64_t *place) {
    for (int i = 0; i < count; i += HALF) {
        const vd own = load_d(raw + i);
        const vl position = (vl){EACH_HALF(LANE, 0)} + i;
        vl before = {0};
        for (int64_t j = 0; j < count; j++) before -= (raw[j] < own) | ((raw[j] == own) & (j < position));
        store_d(place + i, (vd)before);
    }
}

/* From table[c * KM_TILE + i], each row's n least distances and their centers, one row after another. A row with NaN
 * gets infinity. The table has room for n more lines. */
static void select_nearest(double *table, int count, int k, int n, int32_t *labels, double *raw) {
    double *held = table + (int64_t)k * KM_TILE; /* for each place, a vector of distances and one of centers */
    for (int i = 0; i < count; i += HALF) {
        for (int r = 0; r < 2 * n; r++) store_d(held + r * HALF, splat_d(r % 2 ? 0 : INFINITY));
        for (int64_t c = 0; c < k; c++) {
            const vd offered = load_d(table + c * KM_TILE + i);
            vd value = offered, center = splat_d((double)c); /* from the place where it belongs, all move down */
            for (double *place = held; place < held + 2 * n * HALF; place += 2 * HALF) {
                const vd old_value = load_d(place), old_center = load_d(place + HALF);
                const vl moves = offered < old_value;
                store_d(place, choose_d(moves, value, old_value));
                store_d(place + HALF, choose_d(moves, center, old_center));
                value = choose_d(moves, old_value, value), center = choose_d(moves, old_center, center);
            }
        }
        for (int lane = 0; lane < HALF && i + lane < count; lane++)
            for (int r = 0; r < n; r++)
                *raw++ = held[2 * r * HALF + lane], *labels++ = (int32_t)held[(2 * r + 1) * HALF + lane];
    }
}
