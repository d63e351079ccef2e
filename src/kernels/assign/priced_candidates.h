/* The lists of candidates under prices, where a row's value for a center is its raw distance plus the center's price over the
 * row's weight.
 *
 * A price is added to a squared distance, so the bounds of assign/error_bounds.h are first put in that form. Let e be
 * relative_error and a be abs_error. For any length L, 2aL <= e L^2 + a^2 / e. So the raw distance is within
 *
 *     4e |estimate| + A,   with   A = (1 + 4e) norm_error |x|^2 + 3a^2 / e,
 *
 * of the estimate. Under L1 the last term of A is a. The room in e covers the roundings here, except those of a price,
 * for which the caller gives a lower and an upper bound. */

/* Each center goes to one of this many buckets. The n-th smallest of their minima is an upper bound on the n-th
 * smallest value. Neighboring centers are often close together, so they go to different buckets. */
enum { PRICE_BUCKETS = 16 };

/* The value below which a center is a candidate, from upper bounds on the best value and on the n-th best. */
INLINE vf priced_limit(const km_centering *centering, vf best, vf nth, vf reach, vf norm) {
    const float a = centering->abs_error, e = centering->relative_error;
    const vf limit = vmin(nth, best + reach + (vabs(best) + reach) * 0x1p-20f);
    /* The last term covers underflow, in a price or in the square of a. */
    const vf error = norm * (centering->norm_error * (1 + 4 * e)) + ((centering->l1 ? a : 3 * a / e * a) + 0x1p-90f);
    return limit + (vabs(limit) * 0x1p-20f + 2 * error);
}

/* Whether the limit can be trusted. Prices cannot take a far center's stand-in below REACHABLE. */
INLINE uint32_t priced_validity(vf norm, vf limit, vf inverse_weight) {
    return less_bits(norm, splat(SCREENABLE)) & less_bits(limit, splat(REACHABLE)) &
           less_bits(inverse_weight, splat(KM_MAX_INVERSE_WEIGHT));
}

INLINE void priced_candidates_as(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                                 const km_pricing *pricing, int n, float *tile, int32_t *lists, int *lengths, int kind) {
    const int64_t d = batch->d, k = centers->k;
    ranked_tile packed = pack_tile(batch, centering, centers, tile, kind);
    /* Any larger e will do as well. The grid's large a needs one, or a^2 / e would be most of the error. */
    if (kind == CODES) packed.centering.relative_error += __builtin_fminf(packed.centering.abs_error, 0.1f);
    const float less = 1 - 4 * packed.centering.relative_error, more = 1 + 4 * packed.centering.relative_error;
    float *lows = tile + d * TILE, buckets[PRICE_BUCKETS * TILE], smallest[KM_MAX_CHOICES * LANES];
    vf inverse[2] = {load(pricing->inverse_weight), load(pricing->inverse_weight + LANES)}, limit[2];
    for (int b = 0; b < 2 * PRICE_BUCKETS; b++) store(buckets + b * LANES, splat(INFINITY));
    for (int64_t first = 0; first < k; first += STEP) {
        vf sum[STEP][2];
        estimate_tile(tile, &packed, centers, first, d, sum, kind);
        UNROLL for (int c = 0; c < STEP; c++)
            UNROLL for (int h = 0; h < 2; h++) {
                float *bucket = buckets + (first % PRICE_BUCKETS + c) * TILE + h * LANES;
                store(bucket, vmin(load(bucket), madd(inverse[h], splat(pricing->high[first + c]), sum[c][h] * more)));
                store(lows + (first + c) * TILE + h * LANES,
                      madd(inverse[h], splat(pricing->low[first + c]), sum[c][h] * less));
            }
    }
    uint32_t valid = 0;
    UNROLL for (int h = 0; h < 2; h++) {
        const vf nth = nth_smallest(buckets + h * LANES, k < PRICE_BUCKETS ? (int)k : PRICE_BUCKETS, n, smallest);
        limit[h] = priced_limit(&packed.centering, load(smallest), nth, inverse[h] * pricing->reach, packed.norm[h]);
        valid |= priced_validity(packed.norm[h], limit[h], inverse[h]) << h * LANES;
    }
    list_below(lows, k, limit, valid, batch->count, lists, lengths);
}

static void sparse_priced_candidates(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                                     const km_pricing *pricing, int n, float *scratch, int32_t *lists, int *lengths) {
    const int64_t k = centers->k;
    const float less = 1 - 4 * centering->relative_error, more = 1 + 4 * centering->relative_error;
    float *highs = scratch, *lows = scratch + KM_ROUND_UP(k, KM_TILE), smallest[KM_MAX_CHOICES];
    for (int r = 0; r < batch->count; r++) {
        const vf norm = splat(sparse_estimates(batch, r, centering, centers, lows));
        const vf inverse = splat(pricing->inverse_weight[r]);
        for (int64_t c = 0; c < k; c += LANES) {
            const vf estimate = load(lows + c);
            store(highs + c, madd(inverse, load(pricing->high + c), estimate * more));
            store(lows + c, madd(inverse, load(pricing->low + c), estimate * less));
        }
        keep_smallest(highs, centers->k, n, smallest);
        const vf limit = priced_limit(centering, splat(smallest[0]), splat(smallest[n - 1]), inverse * pricing->reach, norm);
        lengths[r] = list_row_below(lows, k, limit[0], priced_validity(norm, limit, inverse) & 1,
                                    lists + r * km_candidates_pitch(k));
    }
}

/* For at most one tile of rows, lists the centers that could be among each row's n nearest, in ascending order. Row r's
 * list starts at lists[r * km_candidates_pitch(k)] and has lengths[r] entries. km_float32_scratch_size gives the size
 * of `scratch`.
 *
 * Unless `pricing` is NULL, it lists those that could be among the n cheapest and within reach of the cheapest. n is then at
 * most KM_MAX_CHOICES. */
static void float32_candidates(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                               const km_pricing *pricing, int n, float *scratch, int32_t *lists, int *lengths) {
    if (batch->sparse && pricing) sparse_priced_candidates(batch, centering, centers, pricing, n, scratch, lists, lengths);
    else if (batch->sparse) sparse_candidates(batch, centering, centers, n, scratch, lists, lengths);
    else if (pricing)
        SPECIALIZE(centering->l1, priced_candidates_as, batch, centering, centers, pricing, n, scratch, lists, lengths);
    else SPECIALIZE(centering->l1, candidates_as, batch, centering, centers, n, scratch, lists, lengths);
}

#ifdef KM_INT16
/* The same for rows of int16 codes, as `int16_nearest` takes them. No center may lie beyond the grid. */
static void int16_candidates(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                             const km_pricing *pricing, int n, float *scratch, int32_t *lists, int *lengths) {
    if (pricing) priced_candidates_as(batch, centering, centers, pricing, n, scratch, lists, lengths, CODES);
    else candidates_as(batch, centering, centers, n, scratch, lists, lengths, CODES);
}
#endif
