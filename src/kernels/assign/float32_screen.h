/* The tile screen: a tile of rows lies in the lanes, and the centers are broadcast STEP at a time. */

enum {
    TILE = 2 * LANES,
    STEP = KM_REGISTERS / 4, /* half the registers accumulate */
    CHUNK = 256              /* centers that an estimate's low eight bits can tell apart */
};

/* What a lane holds and adds up: float32 products or magnitudes, or products of int16 codes, two columns at a time. */
enum { PRODUCTS, MAGNITUDES, WORDS };

INLINE vf add_product(vf sum, vf x, vf y, int kind) {
#ifdef KM_INT16
    if (kind == WORDS) return dot_words(sum, x, y);
#endif
    return (void)kind, madd(x, y, sum);
}

INLINE void keep_column(float *tile, int64_t j, vf x, vf *norm, int kind) {
    store(tile + j * TILE, x);
    *norm = kind == MAGNITUDES ? *norm + magnitude(x) : add_product(*norm, x, x, kind);
}

/* Packs LANES rows from row i on into one half of a tile, and returns their norms. */
INLINE vf pack(const km_batch *batch, int i, const km_centering *centering, float *restrict tile, int kind) {
    const char *const *row = batch->row + i;
    const int64_t d = batch->d;
    vd inverse_norm[2] = {splat_d(1), splat_d(1)};
    vf norm[2] = {0};
    if (batch->inverse_norm) inverse_norm[0] = load_d(batch->inverse_norm + i), inverse_norm[1] = load_d(batch->inverse_norm + i + HALF);
    if (kind != WORDS && batch->float64) {
        for (int64_t j = 0; j < d; j += 2) {
            vd low[2], high[2];
            two_columns(row, 8 * j, low);
            two_columns(row + HALF, 8 * j, high);
            UNROLL for (int c = 0; c < 2; c++) {
                if (j + c == d) break;
                double origin = centering->origin[j + c], factor = centering->factor[j + c];
                if (batch->inverse_norm) low[c] *= inverse_norm[0], high[c] *= inverse_norm[1];
                keep_column(tile, j + c, narrow((low[c] - origin) * factor, (high[c] - origin) * factor), norm + c, kind);
            }
        }
    } else {
        vf factor = narrow(inverse_norm[0], inverse_norm[1]);
        factor = choose((factor < 0x1p-120f) & (factor > 0), splat(NAN), factor); /* too few digits left */
        for (int64_t j = 0; j < d; j += 4) {
            vf column[4];
            four_columns(row, 4 * j, column);
            UNROLL for (int c = 0; c < 4; c++) {
                if (j + c == d) break;
                vf x = column[c];
                if (kind != WORDS) x = madd(x, factor, splat(-centering->origin32[j + c])) * centering->factor32[j + c];
                keep_column(tile, j + c, x, norm + c % 2, kind);
            }
        }
    }
    return kind == WORDS ? (vf)((vi)norm[0] + (vi)norm[1]) : norm[0] + norm[1];
}

/* The estimates from a tile to the STEP centers at `centers`. */
INLINE void estimate(const float *tile, const vf norm[2], const float *centers, int64_t d, vf sum[STEP][2], int kind) {
    UNROLL for (int c = 0; c < STEP; c++)
        UNROLL for (int h = 0; h < 2; h++) sum[c][h] = kind == PRODUCTS ? norm[h] + centers[c] : splat(centers[c]);
    do {
        vf x[2] = {load(tile), load(tile + LANES)};
        tile += TILE, centers += STEP;
        UNROLL for (int c = 0; c < STEP; c++) {
            vf value = splat(centers[c]); /* for PRODUCTS, -2 times the coordinate */
            UNROLL for (int h = 0; h < 2; h++)
                sum[c][h] = kind == MAGNITUDES ? sum[c][h] + magnitude(x[h] - value)
                                               : add_product(sum[c][h], x[h], value, kind);
        }
    } while (--d);
#ifdef KM_INT16
    if (kind == WORDS) /* or GCC copies them in the loop */
        UNROLL for (int c = 0; c < STEP; c++)
            __asm__("" : KM_VECTOR_REGISTER(sum[c][0]), KM_VECTOR_REGISTER(sum[c][1]));
#endif
}

/* Keys are compared as integers. That misorders negative estimates, but those are all 0 within their error. */
INLINE vi with_index(vi estimate, vi index) {
#ifdef KM_AVX512
    return (vi)_mm512_ternarylogic_epi32((__m512i)estimate, _mm512_set1_epi32(-CHUNK), (__m512i)index, 0xea);
#else
    return (estimate & -CHUNK) | index;
#endif
}

/* In int16 a key is |c|^2 / 2 - x.c, exact but for the index in its low bits and the halving; `slack` covers both. */
INLINE vf length_of_key(const km_packed_centers *centers, vf key, vf norm, int slack) {
    const vi half = most_i((vi)key + ((vi)norm >> 1) + slack, splat_i(0));
    return root(2 * __builtin_convertvector(half, vf)) * centers->spacing;
}

INLINE void rank_as(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, float *tile, int32_t *label,
                    float *upper, float *lower, int kind) {
    const int64_t d = batch->d;
    const int k = centers->k, per_step = (TILE * STEP + k - 1) / k;
    int asked = 0;
    for (int i = 0; i < batch->count; i += TILE) {
        vf norm[2], best[2], second[2];
        vi chunk_of_best[2];
        prefetch_rows(batch, &asked, i + TILE + per_step / 2);
        UNROLL for (int h = 0; h < 2; h++) {
            norm[h] = pack(batch, i + h * LANES, centering, tile + h * LANES, kind);
            best[h] = second[h] = splat(0x1p127f); /* as an integer, too, above every key */
            chunk_of_best[h] = splat_i(0);
        }
        for (int chunk = 0; chunk < k; chunk += CHUNK) {
            const vf before[2] = {best[0], best[1]};
            const int end = k - chunk < CHUNK ? k - chunk : CHUNK;
            vi index = splat_i(0);
            for (int first = 0; first < end; first += STEP) {
                prefetch_rows(batch, &asked, asked + per_step); /* the next tile's, a few at a time */
                vf sum[STEP][2];
                estimate(tile, norm, centers->values + (chunk + first) * (d + 1), d, sum, kind);
                UNROLL for (int c = 0; c < STEP; c++, index += 1)
                    UNROLL for (int h = 0; h < 2; h++) {
                        vf key = (vf)with_index((vi)sum[c][h], index);
                        second[h] = (vf)least_i((vi)second[h], most_i((vi)best[h], (vi)key));
                        best[h] = (vf)least_i((vi)best[h], (vi)key);
                    }
            }
            UNROLL for (int h = 0; h < 2; h++)
                chunk_of_best[h] = (vi)choose((vi)best[h] < (vi)before[h], (vf)splat_i(chunk), (vf)chunk_of_best[h]);
        }
        UNROLL for (int h = 0; h < 2; h++) {
            const int at = i + h * LANES;
            vi sound;
            vf above, beneath;
            if (kind == WORDS) {
                sound = (vi)norm[h] < INT16_MAX * INT16_MAX;
                above = (length_of_key(centers, best[h], norm[h], CHUNK + 2) + centers->error) * OUTWARD + centering->abs_error;
                beneath = (length_of_key(centers, second[h], norm[h], -CHUNK) - centers->error) * INWARD - centering->abs_error;
            } else {
                sound = (norm[h] < SCREENABLE) & (best[h] < REACHABLE);
                above = upper_bound(centering, best[h], norm[h], kind);
                beneath = lower_bound(centering, second[h], norm[h], kind);
            }
            store(label + at, (vf)(sound & (chunk_of_best[h] | ((vi)best[h] & (CHUNK - 1)))));
            store(upper + at, choose(sound, above, splat(INFINITY)));
            store(lower + at, choose(sound, beneath, splat(0)));
        }
    }
}

/* For each row: the center that seems nearest, a bound above its distance, and a bound below that of all others. */
static void float32_nearest(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, float *tile, int32_t *label,
                 float *upper, float *lower) {
    if (batch->sparse) sparse_rank(batch, centering, centers, tile, label, upper, lower);
    else SPECIALIZE(centering->l1, rank_as, batch, centering, centers, tile, label, upper, lower);
}

#ifdef KM_INT16
/* The same for rows of int16 codes; the batch's `d` counts pairs of them. There are two centers or more. */
static void int16_nearest(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, float *tile,
                       int32_t *label, float *upper, float *lower) {
    rank_as(batch, centering, centers, tile, label, upper, lower, WORDS);
}
#endif

INLINE void floors_as(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, float *tile, float *lower,
                      int l1) {
    int asked = 0;
    for (int i = 0; i < batch->count; i += TILE) {
        vf norm[2], best[2] = {splat(INFINITY), splat(INFINITY)}, sum[STEP][2];
        UNROLL for (int h = 0; h < 2; h++) {
            prefetch_rows(batch, &asked, i + (h + 2) * LANES);
            norm[h] = pack(batch, i + h * LANES, centering, tile + h * LANES, l1);
        }
        for (int first = 0; first < centers->k; first += STEP) {
            estimate(tile, norm, centers->values + first * (batch->d + 1), batch->d, sum, l1);
            UNROLL for (int c = 0; c < STEP; c++)
                UNROLL for (int h = 0; h < 2; h++) best[h] = least(best[h], sum[c][h]);
        }
        UNROLL for (int h = 0; h < 2; h++)
            store(lower + i + h * LANES,
                  choose(norm[h] < SCREENABLE, lower_bound(centering, best[h], norm[h], l1), splat(0)));
    }
}

/* For each row, a bound below its distance to any center. */
static void float32_lower_bounds(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, float *tile, float *lower) {
    if (batch->sparse) sparse_rank(batch, centering, centers, tile, NULL, NULL, lower);
    else SPECIALIZE(centering->l1, floors_as, batch, centering, centers, tile, lower);
}

/* At least the n-th smallest of k estimates: the n-th smallest among the minima of about 4n runs of them. */
INLINE vf nth_smallest(const float *estimates, int k, int n, float *smallest) {
    const int run = k / n / 4 > 1 ? k / n / 4 : 1;
    for (int r = 0; r < n; r++) store(smallest + r * LANES, splat(INFINITY));
    for (int first = 0; first < k; first += run) {
        vf value = splat(INFINITY);
        for (int64_t c = first; c < first + run && c < k; c++) value = least(value, load(estimates + c * TILE));
        for (int r = 0; r < n; r++) {
            vf held = load(smallest + r * LANES);
            store(smallest + r * LANES, least(held, value));
            value = most(held, value);
        }
    }
    return load(smallest + (n - 1) * LANES);
}

INLINE void shortlist_as(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, int n, float *tile,
                         int32_t *lists, int *lengths, int l1) {
    const int64_t d = batch->d, k = centers->k;
    float *estimates = tile + d * TILE, *smallest = estimates + (k + STEP) * TILE;
    vf norm[2], limit[2];
    UNROLL for (int h = 0; h < 2; h++) norm[h] = pack(batch, h * LANES, centering, tile + h * LANES, l1);
    for (int64_t first = 0; first < k; first += STEP) {
        vf sum[STEP][2];
        estimate(tile, norm, centers->values + first * (d + 1), d, sum, l1);
        UNROLL for (int c = 0; c < STEP; c++)
            UNROLL for (int h = 0; h < 2; h++) store(estimates + (first + c) * TILE + h * LANES, sum[c][h]);
    }
    uint32_t sound = 0;
    UNROLL for (int h = 0; h < 2; h++) {
        vf nth = nth_smallest(estimates + h * LANES, centers->k, n, smallest);
        limit[h] = estimate_beyond(centering, upper_bound(centering, nth, norm[h], l1), norm[h], l1);
        sound |= (below(norm[h], splat(SCREENABLE)) & below(nth, splat(REACHABLE))) << h * LANES;
    }
    const uint32_t present = (uint32_t)((1ull << batch->count) - 1);
    for (int r = 0; r < batch->count; r++) lengths[r] = 0;
    for (int32_t c = 0; c < k; c++) {
        const float *at = estimates + (int64_t)c * TILE;
        uint32_t rows = (below(load(at), limit[0]) | below(load(at + LANES), limit[1]) << LANES | ~sound) & present;
        for (; rows; rows &= rows - 1) {
            const int r = __builtin_ctz(rows);
            lists[r * (k | 1) + lengths[r]++] = c;
        }
    }
}

/* For one tile of rows: lists the centers that could be among row r's n nearest, in order, from lists[r * (k | 1)] on.
 * `scratch` holds d + k + STEP + n tile columns. */
static void float32_candidates(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers, int n, float *scratch,
                      int32_t *lists, int *lengths) {
    if (batch->sparse) sparse_shortlist(batch, centering, centers, n, scratch, lists, lengths);
    else SPECIALIZE(centering->l1, shortlist_as, batch, centering, centers, n, scratch, lists, lengths);
}
