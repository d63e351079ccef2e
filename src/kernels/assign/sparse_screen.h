/* The tile screen for sparse rows: the centers lie in the lanes, and one row's stored values are broadcast.
 *
 * `centers->values` has the centers' norms and then, for each column, -2 times their coordinates; each is padded to a
 * multiple of KM_TILE. The frame's origin is zero but for a few centered columns, which every packed row has. The
 * bounds of assign/error_bounds.h hold with d as the most values in a packed row.
 */

enum { SPARSE_VECTORS = KM_TILE / LANES };

INLINE int64_t sparse_width(const km_packed_centers *centers) { return (centers->k + KM_TILE - 1) / KM_TILE * KM_TILE; }

/* Packs a row's stored values and the centered columns, merged in ascending order. Returns how many there are. */
static int64_t pack_centered(const km_batch *batch, int r, const km_centering *centering, float *packed, int32_t *columns) {
    const km_sparse_row sparse = batch->sparse[r];
    const double inverse_norm = batch->inverse_norm ? batch->inverse_norm[r] : 1;
    int64_t count = 0;
    for (int64_t e = 0, c = 0; e < sparse.count || c < centering->n_centered; count++) {
        const int32_t own = e < sparse.count ? sparse.column[e] : INT32_MAX;
        const int32_t centered = c < centering->n_centered ? centering->centered[c] : INT32_MAX;
        const int32_t j = columns[count] = own < centered ? own : centered;
        packed[count] = (float)(((j == own ? stored_at(batch, r, e) * inverse_norm : 0) - centering->origin[j]) * centering->factor[j]);
        e += j == own, c += j == centered;
    }
    return count;
}

/* Writes the estimates from row r to all centers, and returns its norm for the error bound. The packed row goes after
 * the estimates, and if some columns are centered, the list of its columns after that. */
static float sparse_estimates(const km_batch *batch, int r, const km_centering *centering, const km_packed_centers *centers, float *out) {
    km_sparse_row sparse = batch->sparse[r];
    const int64_t width = sparse_width(centers);
    const int centered = centering->n_centered > 0;
    float *packed = out + width, norm = 0;
    if (centered) {
        int32_t *columns = (int32_t *)packed + sparse.count + centering->n_centered;
        sparse = (km_sparse_row){columns, pack_centered(batch, r, centering, packed, columns)};
    }
    for (int64_t e = 0; e < sparse.count; e++) {
        const int32_t j = sparse.column[e];
        const float *column = centers->values + (j + (int64_t)1) * width;
        __builtin_prefetch(column), __builtin_prefetch(column + 16);
        if (!centered) packed[e] = (float)(stored_at(batch, r, e) * (batch->inverse_norm ? batch->inverse_norm[r] : 1) * centering->factor[j]);
        norm += packed[e] * packed[e];
    }
    for (int64_t first = 0; first < width; first += KM_TILE) {
        vf sum[SPARSE_VECTORS];
        UNROLL for (int v = 0; v < SPARSE_VECTORS; v++) sum[v] = load(centers->values + first + v * LANES) + norm;
        for (int64_t e = 0; e < sparse.count; e++) {
            const float *column = centers->values + (sparse.column[e] + (int64_t)1) * width + first;
            if (first + KM_TILE < width) __builtin_prefetch(column + KM_TILE), __builtin_prefetch(column + KM_TILE + 16);
            UNROLL for (int v = 0; v < SPARSE_VECTORS; v++) sum[v] = madd(load(column + v * LANES), splat(packed[e]), sum[v]);
        }
        UNROLL for (int v = 0; v < SPARSE_VECTORS; v++) store(out + first + v * LANES, sum[v]);
    }
    return norm + centering->extra_norm;
}

/* Keeps the n least estimates in `smallest`, ascending, and returns the place of the least. */
INLINE int32_t few_least(const float *estimates, int k, int n, float *smallest) {
    int32_t best = 0;
    for (int i = 0; i < n; i++) smallest[i] = 0x1p110f;
    for (int32_t c = 0; c < k; c++)
        if (estimates[c] < smallest[n - 1]) {
            int at = n - 1;
            for (; at && estimates[c] < smallest[at - 1]; at--) smallest[at] = smallest[at - 1];
            smallest[at] = estimates[c], best = at ? best : c;
        }
    return best;
}

/* As `rank`; or without `label`, as `floors`. */
static void sparse_rank(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, float *scratch,
                        int32_t *label, float *upper, float *lower) {
    for (int r = 0; r < batch->count; r++) {
        float two[2];
        const float norm = sparse_estimates(batch, r, centering, centers, scratch);
        const int32_t best = few_least(scratch, centers->k, 2, two);
        const int sound = norm < SCREENABLE && two[0] < REACHABLE;
        lower[r] = sound ? lower_bound(centering, splat(two[label != NULL]), splat(norm), 0)[0] : 0;
        if (label) label[r] = best, upper[r] = sound ? upper_bound(centering, splat(two[0]), splat(norm), 0)[0] : INFINITY;
    }
}

static void sparse_shortlist(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, int n, float *scratch,
                             int32_t *lists, int *lengths) {
    const int64_t k = centers->k;
    float *estimates = scratch + n;
    for (int r = 0; r < batch->count; r++) {
        const vf norm = splat(sparse_estimates(batch, r, centering, centers, estimates));
        few_least(estimates, centers->k, n, scratch);
        const int sound = norm[0] < SCREENABLE && scratch[n - 1] < REACHABLE;
        const float limit = estimate_beyond(centering, upper_bound(centering, splat(scratch[n - 1]), norm, 0), norm, 0)[0];
        lengths[r] = 0;
        for (int32_t c = 0; c < k; c++)
            if (!sound || estimates[c] < limit) lists[r * (k | 1) + lengths[r]++] = c;
    }
}
