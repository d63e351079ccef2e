/* Listing the centers that could be among a row's nearest few, for one tile of dense rows in float32 or int16. */

/* The norms of a tile's rows and their estimates, both in packed units whatever the kind. */
typedef struct {
    vf norm[2], own[2]; /* `own` has the norms as `estimate_step` takes them */
    km_centering centering;
    float unit; /* for CODES: the square of the spacing */
} ranked_tile;

/* Packs a tile. Rounding to the grid becomes part of the absolute error, so that int16 has the bounds of float32. */
INLINE ranked_tile pack_tile(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                             float *tile, int kind) {
    ranked_tile packed = {.centering = *centering, .unit = centers->spacing * centers->spacing};
    UNROLL for (int h = 0; h < 2; h++) {
        packed.norm[h] = packed.own[h] = pack_rows(batch, h * LANES, centering, tile + h * LANES, kind);
        if (kind == CODES) /* see int16_quantize for the rows beyond the grid */
            packed.norm[h] = blend((vi)packed.own[h] < INT16_MAX * INT16_MAX,
                                   __builtin_convertvector((vi)packed.own[h], vf) * packed.unit, splat(INFINITY));
    }
    /* Halving a center's norm takes up to 1 from a squared distance, and so up to one spacing from a distance. */
    if (kind == CODES) packed.centering.abs_error += (centers->error + centers->spacing) * OUTWARD;
    return packed;
}

/* Writes the estimates from a tile's rows to the STEP centers from `first` on. */
INLINE void estimate_tile(const float *tile, const ranked_tile *packed, const km_packed_centers *centers, int64_t first,
                          int64_t d, vf sum[STEP][2], int kind) {
    estimate_step(tile, packed->own, centers->values + first * (d + 1), d, sum, kind);
    if (kind == CODES)
        UNROLL for (int c = 0; c < STEP; c++)
            UNROLL for (int h = 0; h < 2; h++)
                sum[c][h] = madd(__builtin_convertvector((vi)sum[c][h], vf), splat(2 * packed->unit), packed->norm[h]);
}

/* Returns an upper bound on the n-th smallest of k estimates. It splits them into about RUNS * n runs, and takes the
 * n-th smallest of the minima of the runs. */
INLINE vf nth_smallest(const float *estimates, int k, int n, float *smallest) {
    enum { RUNS = 4 }; /* more runs make the bound tighter, but each costs n more steps */
    const int run = k / n / RUNS > 1 ? k / n / RUNS : 1;
    for (int r = 0; r < n; r++) store(smallest + r * LANES, splat(INFINITY));
    for (int first = 0; first < k; first += run) {
        vf value = splat(INFINITY);
        for (int64_t c = first; c < first + run && c < k; c++) value = vmin(value, load(estimates + c * TILE));
        for (int r = 0; r < n; r++) {
            vf held = load(smallest + r * LANES);
            store(smallest + r * LANES, vmin(held, value));
            value = vmax(held, value);
        }
    }
    return load(smallest + (n - 1) * LANES);
}

/* Lists for each of a tile's `count` rows the centers whose estimate is below its limit; or all, if its bit in `valid` is
 * not set. */
INLINE void list_below(const float *estimates, int64_t k, const vf limit[2], uint32_t valid, int count, int32_t *lists,
                       int *lengths) {
    const uint32_t present = (uint32_t)((1ull << count) - 1);
    for (int r = 0; r < count; r++) lengths[r] = 0;
    for (int32_t c = 0; c < k; c++) {
        const float *at = estimates + (int64_t)c * TILE;
        uint32_t rows = (less_bits(load(at), limit[0]) | less_bits(load(at + LANES), limit[1]) << LANES | ~valid) & present;
        for (; rows; rows &= rows - 1) {
            const int r = __builtin_ctz(rows);
            lists[r * km_candidates_pitch(k) + lengths[r]++] = c;
        }
    }
}

INLINE void candidates_as(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, int n,
                          float *tile, int32_t *lists, int *lengths, int kind) {
    const int64_t d = batch->d, k = centers->k;
    const int l1 = kind == MAGNITUDES;
    const ranked_tile packed = pack_tile(batch, centering, centers, tile, kind);
    float *estimates = tile + d * TILE, *smallest = estimates + (k + STEP) * TILE;
    for (int64_t first = 0; first < k; first += STEP) {
        vf sum[STEP][2];
        estimate_tile(tile, &packed, centers, first, d, sum, kind);
        UNROLL for (int c = 0; c < STEP; c++)
            UNROLL for (int h = 0; h < 2; h++) store(estimates + (first + c) * TILE + h * LANES, sum[c][h]);
    }
    vf limit[2];
    uint32_t valid = 0;
    UNROLL for (int h = 0; h < 2; h++) {
        const vf nth = nth_smallest(estimates + h * LANES, centers->k, n, smallest), norm = packed.norm[h];
        limit[h] = estimate_beyond(&packed.centering, upper_bound(&packed.centering, nth, norm, l1), norm, l1);
        valid |= (less_bits(norm, splat(SCREENABLE)) & less_bits(nth, splat(REACHABLE))) << h * LANES;
    }
    list_below(estimates, k, limit, valid, batch->count, lists, lengths);
}
