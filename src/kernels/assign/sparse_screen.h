/* The float32 screen for sparse rows. The centers lie in the lanes, and one row's stored values are broadcast.
 *
 * `centers->values` holds the centers' norms and then, for each column, -2 times their coordinates. Each of these
 * arrays is padded to a multiple of KM_TILE. The origin of the centering is zero except in a few centered columns, and
 * every packed row includes those. The bounds of assign/error_bounds.h hold with d as the largest number of values in a
 * packed row. */

enum { TILE_VECTORS = KM_TILE / LANES };

/* Stands for the estimate of a missing center. It is above that of any real center or stand-in, and finite. */
#define NO_ESTIMATE 0x1p110f

/* Prefetches KM_TILE floats, which are two cache lines. */
INLINE void prefetch_tile(const float *p) { __builtin_prefetch(p), __builtin_prefetch(p + KM_CACHE_LINE / 4); }

/* Packs a row's stored values and the centered columns, merged in ascending order. Returns how many there are. */
static int64_t pack_centered(const km_batch *batch, int r, const km_centering *centering, float *packed,
                             int32_t *columns) {
    const km_sparse_row sparse = batch->sparse[r];
    const double inv_norm = INVERSE_NORM_OF(batch, r);
    int64_t count = 0;
    for (int64_t e = 0, c = 0; e < sparse.count || c < centering->n_centered; count++) {
        const int32_t stored = e < sparse.count ? sparse.column[e] : INT32_MAX;
        const int32_t centered = c < centering->n_centered ? centering->centered[c] : INT32_MAX;
        const int32_t j = columns[count] = stored < centered ? stored : centered;
        const double x = j == stored ? stored_value(batch, r, e) * inv_norm : 0;
        packed[count] = (float)((x - centering->origin[j]) * centering->factor[j]);
        e += j == stored, c += j == centered;
    }
    return count;
}

/* Writes the estimates from row r to all centers, and returns the row's norm for the error bound. It uses the space
 * after the estimates for the packed row and, if some columns are centered, for the list of its columns. */
static float sparse_estimates(const km_batch *batch, int r, const km_centering *centering,
                              const km_packed_centers *centers, float *out) {
    km_sparse_row sparse = batch->sparse[r];
    const int64_t width = KM_ROUND_UP(centers->k, KM_TILE);
    const int centered = centering->n_centered > 0;
    float *packed = out + width, norm = 0;
    if (centered) {
        int32_t *columns = (int32_t *)packed + sparse.count + centering->n_centered;
        sparse = (km_sparse_row){columns, pack_centered(batch, r, centering, packed, columns)};
    }
    for (int64_t e = 0; e < sparse.count; e++) {
        const int32_t j = sparse.column[e];
        const float *column = centers->values + (j + (int64_t)1) * width;
        prefetch_tile(column);
        if (!centered) packed[e] = (float)(stored_value(batch, r, e) * INVERSE_NORM_OF(batch, r) * centering->factor[j]);
        norm += packed[e] * packed[e];
    }
    for (int64_t first = 0; first < width; first += KM_TILE) {
        vf sum[TILE_VECTORS];
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) sum[v] = load(centers->values + first + v * LANES) + norm;
        for (int64_t e = 0; e < sparse.count; e++) {
            const float *column = centers->values + (sparse.column[e] + (int64_t)1) * width + first;
            if (first + KM_TILE < width) prefetch_tile(column + KM_TILE);
            UNROLL for (int v = 0; v < TILE_VECTORS; v++) sum[v] = madd(load(column + v * LANES), splat(packed[e]), sum[v]);
        }
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) store(out + first + v * LANES, sum[v]);
    }
    return norm + centering->extra_norm;
}

/* Writes the n smallest estimates to `smallest` in ascending order, and returns the center with the smallest. */
INLINE int32_t keep_smallest(const float *estimates, int k, int n, float *smallest) {
    int32_t best = 0;
    for (int i = 0; i < n; i++) smallest[i] = NO_ESTIMATE;
    for (int32_t c = 0; c < k; c++)
        if (estimates[c] < smallest[n - 1]) {
            int at = n - 1;
            for (; at && estimates[c] < smallest[at - 1]; at--) smallest[at] = smallest[at - 1];
            smallest[at] = estimates[c], best = at ? best : c;
        }
    return best;
}

/* `float32_nearest` for sparse rows; or, if `label` is NULL, `float32_lower_bounds`. */
static void sparse_nearest(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                           float *scratch, int32_t *label, float *upper, float *lower) {
    for (int r = 0; r < batch->count; r++) {
        float top2[2];
        const float norm = sparse_estimates(batch, r, centering, centers, scratch);
        const int32_t best = keep_smallest(scratch, centers->k, 2, top2);
        const int valid = norm < SCREENABLE && top2[0] < REACHABLE;
        lower[r] = valid ? lower_bound(centering, splat(top2[label != NULL]), splat(norm), 0)[0] : 0;
        if (label) label[r] = best, upper[r] = valid ? upper_bound(centering, splat(top2[0]), splat(norm), 0)[0] : INFINITY;
    }
}

/* Lists the centers whose estimate is below the limit, or all if that is not `valid`. Returns their count. */
INLINE int list_row_below(const float *estimates, int64_t k, float limit, int valid, int32_t *list) {
    int count = 0;
    for (int32_t c = 0; c < k; c++)
        if (!valid || estimates[c] < limit) list[count++] = c;
    return count;
}

/* `float32_candidates` for sparse rows. */
static void sparse_candidates(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                              int n, float *scratch, int32_t *lists, int *lengths) {
    const int64_t k = centers->k;
    float *estimates = scratch + n;
    for (int r = 0; r < batch->count; r++) {
        const vf norm = splat(sparse_estimates(batch, r, centering, centers, estimates));
        keep_smallest(estimates, centers->k, n, scratch);
        const int valid = norm[0] < SCREENABLE && scratch[n - 1] < REACHABLE;
        const float limit = estimate_beyond(centering, upper_bound(centering, splat(scratch[n - 1]), norm, 0), norm, 0)[0];
        lengths[r] = list_row_below(estimates, k, limit, valid, lists + r * km_candidates_pitch(k));
    }
}
