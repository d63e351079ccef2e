/* The float32 screen for dense rows, and the int16 screen, which runs the same loops on quantized rows.
 *
 * A tile of rows is packed and transposed, so that each lane holds one row. The centers are broadcast, STEP at a
 * time. */

enum {
    TILE = 2 * LANES,        /* the rows of a tile, in two halves of one vector each */
    STEP = KM_REGISTERS / 4, /* the centers taken at a time; their sums fill half of the registers */
    CHUNK = 256              /* the centers that an index in an estimate's low eight bits can tell apart */
};

/* The `kind` of sum that makes an estimate: products of float32 values, magnitudes of their differences (L1), or
 * products of int16 codes, two columns to a lane. The first two are 0 and 1, so an `l1` flag is also a kind. */
enum { PRODUCTS, MAGNITUDES, CODES };

INLINE vf add_product(vf sum, vf x, vf y, int kind) {
#ifdef KM_INT16
    if (kind == CODES) return dot_int16(sum, x, y);
#endif
    return (void)kind, madd(x, y, sum);
}

/* Stores column j of half a tile, and adds it to the rows' norms. */
INLINE void store_column(float *tile, int64_t j, vf x, vf *norm, int kind) {
    store(tile + j * TILE, x);
    *norm = kind == MAGNITUDES ? *norm + vabs(x) : add_product(*norm, x, x, kind);
}

/* Packs LANES rows from row i on into one half of a tile, and returns their norms. */
INLINE vf pack_rows(const km_batch *batch, int i, const km_centering *centering, float *restrict tile, int kind) {
    const char *const *row = batch->row + i;
    const int64_t d = batch->d;
    vd inv_norm[2] = {splat_d(1), splat_d(1)};
    vf norm[2] = {0};
    if (batch->inverse_norm)
        inv_norm[0] = load_d(batch->inverse_norm + i), inv_norm[1] = load_d(batch->inverse_norm + i + LANES_D);
    if (kind != CODES && batch->float64) {
        for (int64_t j = 0; j < d; j += 2) {
            vd low[2], high[2];
            two_columns(row, 8 * j, low);
            two_columns(row + LANES_D, 8 * j, high);
            UNROLL for (int c = 0; c < 2; c++) {
                if (j + c == d) break;
                double origin = centering->origin[j + c], factor = centering->factor[j + c];
                if (batch->inverse_norm) low[c] *= inv_norm[0], high[c] *= inv_norm[1];
                store_column(tile, j + c, narrow((low[c] - origin) * factor, (high[c] - origin) * factor), norm + c, kind);
            }
        }
    } else {
        vf inverse32 = narrow(inv_norm[0], inv_norm[1]);
        /* A NaN sends the row to the referee. */
        inverse32 = blend((inverse32 < MIN_INVERSE_NORM) & (inverse32 > 0), splat(NAN), inverse32);
        for (int64_t j = 0; j < d; j += 4) {
            vf column[4];
            four_columns(row, 4 * j, column);
            UNROLL for (int c = 0; c < 4; c++) {
                if (j + c == d) break;
                vf x = column[c];
                if (kind != CODES) x = madd(x, inverse32, splat(-centering->origin32[j + c])) * centering->factor32[j + c];
                store_column(tile, j + c, x, norm + c % 2, kind);
            }
        }
    }
    return kind == CODES ? (vf)((vi)norm[0] + (vi)norm[1]) : norm[0] + norm[1];
}

/* Computes the estimates from the rows of a tile to the STEP centers at `centers`. */
INLINE void estimate_step(const float *tile, const vf norm[2], const float *centers, int64_t d, vf sum[STEP][2],
                          int kind) {
    UNROLL for (int c = 0; c < STEP; c++)
        UNROLL for (int h = 0; h < 2; h++) sum[c][h] = kind == PRODUCTS ? norm[h] + centers[c] : splat(centers[c]);
    do {
        vf x[2] = {load(tile), load(tile + LANES)};
        tile += TILE, centers += STEP;
        UNROLL for (int c = 0; c < STEP; c++) {
            vf value = splat(centers[c]); /* for PRODUCTS, -2 times the coordinate */
            UNROLL for (int h = 0; h < 2; h++)
                sum[c][h] = kind == MAGNITUDES ? sum[c][h] + vabs(x[h] - value)
                                               : add_product(sum[c][h], x[h], value, kind);
        }
    } while (--d);
#ifdef KM_INT16
    if (kind == CODES) /* without this barrier, GCC copies the sums in the loop */
        UNROLL for (int c = 0; c < STEP; c++)
            __asm__("" : KM_VECTOR_REGISTER(sum[c][0]), KM_VECTOR_REGISTER(sum[c][1]));
#endif
}

/* Above every key, also when its bits are read as an int32: they are 2.1e9, and an int16 key is at most
 * 1.5 * KM_INT16_RADIUS^2 = 1.5e9. */
#define NO_KEY 0x1p127f

/* Makes a key: an estimate with a center's index in its low bits. Keys are compared as integers. That misorders
 * negative float32 estimates, but those are all 0 within their error. */
INLINE vi with_index(vi estimate, vi index) {
#ifdef KM_AVX512
    /* 0xea is the truth table of (a & b) | c. */
    return (vi)_mm512_ternarylogic_epi32((__m512i)estimate, _mm512_set1_epi32(-CHUNK), (__m512i)index, 0xea);
#else
    return (estimate & -CHUNK) | index;
#endif
}

/* Converts an int16 key, |c|^2 / 2 - x.c, to a packed length. The key is exact except that the index changes it by less
 * than CHUNK either way, and that halving each of the two norms rounds down by less than 1. So a `slack` of CHUNK + 2
 * gives an upper bound, and one of -CHUNK a lower bound. */
INLINE vf key_length(const km_packed_centers *centers, vf key, vf norm, int slack) {
    const vi half_raw = vmax_i((vi)key + ((vi)norm >> 1) + slack, splat_i(0));
    return vsqrt(2 * __builtin_convertvector(half_raw, vf)) * centers->spacing;
}

INLINE void nearest_as(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                       float *tile, int32_t *label, float *upper, float *lower, int kind) {
    const int64_t d = batch->d;
    const int k = centers->k, per_step = (TILE * STEP + k - 1) / k;
    int prefetched = 0;
    for (int i = 0; i < batch->count; i += TILE) {
        vf norm[2], best[2], second[2];
        vi chunk_of_best[2];
        prefetch_rows(batch, &prefetched, i + TILE + per_step / 2);
        UNROLL for (int h = 0; h < 2; h++) {
            norm[h] = pack_rows(batch, i + h * LANES, centering, tile + h * LANES, kind);
            best[h] = second[h] = splat(NO_KEY);
            chunk_of_best[h] = splat_i(0);
        }
        for (int chunk = 0; chunk < k; chunk += CHUNK) {
            const vf before[2] = {best[0], best[1]};
            const int end = k - chunk < CHUNK ? k - chunk : CHUNK;
            vi index = splat_i(0);
            for (int first = 0; first < end; first += STEP) {
                /* Prefetch the next tile's rows, a few in each step. */
                prefetch_rows(batch, &prefetched, prefetched + per_step);
                vf sum[STEP][2];
                estimate_step(tile, norm, centers->values + (chunk + first) * (d + 1), d, sum, kind);
                UNROLL for (int c = 0; c < STEP; c++, index += 1)
                    UNROLL for (int h = 0; h < 2; h++) {
                        vf key = (vf)with_index((vi)sum[c][h], index);
                        second[h] = (vf)vmin_i((vi)second[h], vmax_i((vi)best[h], (vi)key));
                        best[h] = (vf)vmin_i((vi)best[h], (vi)key);
                    }
            }
            UNROLL for (int h = 0; h < 2; h++)
                chunk_of_best[h] = (vi)blend((vi)best[h] < (vi)before[h], (vf)splat_i(chunk), (vf)chunk_of_best[h]);
        }
        UNROLL for (int h = 0; h < 2; h++) {
            const int at = i + h * LANES;
            vi valid;
            vf above, below;
            if (kind == CODES) {
                valid = (vi)norm[h] < INT16_MAX * INT16_MAX; /* see int16_quantize */
                above = (key_length(centers, best[h], norm[h], CHUNK + 2) + centers->error) * OUTWARD + centering->abs_error;
                below = (key_length(centers, second[h], norm[h], -CHUNK) - centers->error) * INWARD - centering->abs_error;
            } else {
                valid = (norm[h] < SCREENABLE) & (best[h] < REACHABLE);
                above = upper_bound(centering, best[h], norm[h], kind);
                below = lower_bound(centering, second[h], norm[h], kind);
            }
            store(label + at, (vf)(valid & (chunk_of_best[h] | ((vi)best[h] & (CHUNK - 1)))));
            store(upper + at, blend(valid, above, splat(INFINITY)));
            store(lower + at, blend(valid, below, splat(0)));
        }
    }
}

/* Writes for each row the center with the smallest estimate, an upper bound on the distance to it, and a lower bound on
 * the distance to all other centers. A row that cannot be screened gets the bounds infinity and 0. `tile` is
 * scratch. */
static void float32_nearest(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                            float *tile, int32_t *label, float *upper, float *lower) {
    if (batch->sparse) sparse_nearest(batch, centering, centers, tile, label, upper, lower);
    else SPECIALIZE(centering->l1, nearest_as, batch, centering, centers, tile, label, upper, lower);
}

#ifdef KM_INT16
/* `float32_nearest` for rows of int16 codes. The batch's `d` counts pairs of codes. There must be at least two
 * centers. */
static void int16_nearest(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                          float *tile, int32_t *label, float *upper, float *lower) {
    nearest_as(batch, centering, centers, tile, label, upper, lower, CODES);
}
#endif

INLINE void lower_bounds_as(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                            float *tile, float *lower, int l1) {
    int prefetched = 0;
    for (int i = 0; i < batch->count; i += TILE) {
        vf norm[2], best[2] = {splat(INFINITY), splat(INFINITY)}, sum[STEP][2];
        UNROLL for (int h = 0; h < 2; h++) {
            prefetch_rows(batch, &prefetched, i + (h + 2) * LANES);
            norm[h] = pack_rows(batch, i + h * LANES, centering, tile + h * LANES, l1);
        }
        for (int first = 0; first < centers->k; first += STEP) {
            estimate_step(tile, norm, centers->values + first * (batch->d + 1), batch->d, sum, l1);
            UNROLL for (int c = 0; c < STEP; c++)
                UNROLL for (int h = 0; h < 2; h++) best[h] = vmin(best[h], sum[c][h]);
        }
        UNROLL for (int h = 0; h < 2; h++)
            store(lower + i + h * LANES,
                  blend(norm[h] < SCREENABLE, lower_bound(centering, best[h], norm[h], l1), splat(0)));
    }
}

/* Writes for each row a lower bound on its distance to the nearest center. `tile` is scratch. */
static void float32_lower_bounds(const km_batch *batch, const km_centering *centering, const km_packed_centers *centers,
                                 float *tile, float *lower) {
    if (batch->sparse) sparse_nearest(batch, centering, centers, tile, NULL, NULL, lower);
    else SPECIALIZE(centering->l1, lower_bounds_as, batch, centering, centers, tile, lower);
}
