/* The few-rows screen, for so few rows that packing the centers would not pay. The columns lie in the lanes, and the
 * centers are read where they are. */

/* Sets out[r * pitch + c] to the squared distance in float32 from row r to center c of a batch. The rows are float32,
 * padded with zeros to `width`. `scratch` has space for KM_FEW_ROWS_STEP such rows. It writes up to a multiple of
 * KM_FEW_ROWS_STEP centers. */
static void few_rows_distances(const km_batch *centers, const float *rows, int n_rows, int64_t width, float *scratch,
                               float *out, int64_t pitch) {
    const int64_t d = centers->d, full = (d - 1) / LANES * LANES;
    const vi last = first_lanes(d - full);
    for (int first = 0; first < centers->count; first += KM_FEW_ROWS_STEP) {
        const char *center[KM_FEW_ROWS_STEP];
        UNROLL for (int c = 0; c < KM_FEW_ROWS_STEP; c++) {
            const char *values = center[c] = centers->row[first + c];
            if (!centers->float64) continue;
            center[c] = (const char *)(scratch + c * width);
            for (int64_t j = 0; j < d; j += LANES)
                store(scratch + c * width + j, narrow(load_d(values + 8 * j), load_d(values + 8 * (j + LANES_D))));
        }
        for (int r = 0; r < n_rows; r++) {
            const float *row = rows + r * width;
            vf sum[KM_FEW_ROWS_STEP];
            UNROLL for (int c = 0; c < KM_FEW_ROWS_STEP; c++) {
                const vf diff = (vf)((vi)load(center[c] + 4 * full) & last) - load(row + full);
                sum[c] = diff * diff;
            }
            for (int64_t j = 0; j < full; j += LANES)
                UNROLL for (int c = 0; c < KM_FEW_ROWS_STEP; c++) {
                    const vf diff = load(center[c] + 4 * j) - load(row + j);
                    sum[c] = madd(diff, diff, sum[c]);
                }
            UNROLL for (int c = 0; c < KM_FEW_ROWS_STEP; c++) {
                REDUCE(sum[c], PLUS);
                out[r * pitch + first + c] = sum[c][0];
            }
        }
    }
}
