/* Sorting the referee's distances. Equal distances keep their order, and no branch depends on the values. */

/* Writes the position that each distance would have in ascending order. Touches both arrays up to a multiple of
 * LANES_D. */
static void sort_positions(const double *raw, int count, int64_t *position) {
    for (int i = 0; i < count; i += LANES_D) {
        const vd own = load_d(raw + i);
        const vl index = (vl){EACH_D(LANE, 0)} + i;
        vl before = {0};
        for (int64_t j = 0; j < count; j++) before -= (raw[j] < own) | ((raw[j] == own) & (j < index));
        store_d(position + i, (vd)before);
    }
}

/* Writes each row's n smallest distances and their centers, one row after another. table[c * KM_TILE + i] is the
 * distance from row i to center c. A row whose distances are NaN gets infinity. The table needs n * KM_TILE more
 * entries as scratch. */
static void select_nearest(double *table, int count, int k, int n, int32_t *labels, double *raw) {
    /* The n nearest so far, in order: for each, a vector of distances and a vector of centers. */
    double *nearest = table + (int64_t)k * KM_TILE;
    for (int i = 0; i < count; i += LANES_D) {
        for (int r = 0; r < 2 * n; r++) store_d(nearest + r * LANES_D, splat_d(r % 2 ? 0 : INFINITY));
        for (int64_t c = 0; c < k; c++) {
            const vd candidate = load_d(table + c * KM_TILE + i);
            /* Insert the candidate where it belongs, and move the later entries down by one. */
            vd value = candidate, center = splat_d((double)c);
            for (double *slot = nearest; slot < nearest + 2 * n * LANES_D; slot += 2 * LANES_D) {
                const vd old_value = load_d(slot), old_center = load_d(slot + LANES_D);
                const vl moves = candidate < old_value;
                store_d(slot, blend_d(moves, value, old_value));
                store_d(slot + LANES_D, blend_d(moves, center, old_center));
                value = blend_d(moves, old_value, value), center = blend_d(moves, old_center, center);
            }
        }
        for (int lane = 0; lane < LANES_D && i + lane < count; lane++)
            for (int r = 0; r < n; r++)
                *raw++ = nearest[2 * r * LANES_D + lane], *labels++ = (int32_t)nearest[(2 * r + 1) * LANES_D + lane];
    }
}
