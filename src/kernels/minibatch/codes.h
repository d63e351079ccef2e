/* The codes of the mini-batch search: one byte for each value, and a scale for each point.
 *
 * Unlike a screen's codes, these steer the result, so every target must make the same ones and get the same products.
 * The kernels of this folder therefore fuse no multiplication with an addition, and add floats in a fixed order.
 *
 * Some targets add the products of a whole row in int16. Columns 2i and 2i + 1 of every STRAND_PERIOD share one such sum,
 * and are called a strand. A point is scaled so that none of its strands is longer than a limit. By the Cauchy-Schwarz
 * inequality the sum of a strand's products then fits, whatever wraps around on the way. */

enum {
    STRAND_PERIOD = 32,
    PERIOD_VECTORS = STRAND_PERIOD / LANES,
    ROW_STRAND = 216,
    CENTER_STRAND = 151,
    /* A center's codes have seven bits. With this added they are valid as signed and as unsigned bytes. */
    CENTER_BIAS = 64
};
_Static_assert(ROW_STRAND * CENTER_STRAND <= INT16_MAX, "a strand's products fit in int16");

/* The columns that the kernels read of a point. The rest of its padding is there to align the next. */
INLINE int64_t coded_width(const km_codes *codes) { return KM_ROUND_UP(codes->d, STRAND_PERIOD); }

/* Adds up STRAND_PERIOD partial sums, of which number i holds the terms of the columns i modulo STRAND_PERIOD. */
INLINE float add_period(vf sum[PERIOD_VECTORS]) {
    UNROLL for (int width = PERIOD_VECTORS / 2; width; width /= 2)
        UNROLL for (int p = 0; p < width; p++) sum[p] += sum[p + width];
    REDUCE(sum[0], PLUS);
    return sum[0][0];
}

/* The dot product of two points that are padded with zeros to a multiple of STRAND_PERIOD. */
static inline float dot_floats(const float *a, const float *b, int64_t width) {
    vf sum[PERIOD_VECTORS] = {0};
    for (int64_t j = 0; j < width; j += STRAND_PERIOD)
        UNROLL for (int p = 0; p < PERIOD_VECTORS; p++) sum[p] += load(a + j + p * LANES) * load(b + j + p * LANES);
    return add_period(sum);
}

/* The smallest scale at which a point's codes keep within both limits. */
INLINE float code_scale(const float *point, int64_t width, int max_code, int max_strand) {
    vf squares[PERIOD_VECTORS] = {0}, largest[PERIOD_VECTORS] = {0}, max_abs = {0}, longest = {0};
    for (int64_t j = 0; j < width; j += STRAND_PERIOD)
        UNROLL for (int p = 0; p < PERIOD_VECTORS; p++) {
            const vf x = load(point + j + p * LANES);
            squares[p] += x * x, largest[p] = vmax(largest[p], vabs(x));
        }
    UNROLL for (int p = 0; p < PERIOD_VECTORS; p++) {
        longest = vmax(longest, squares[p] + SHUFFLE(squares[p], squares[p], SWAPPED, 1));
        max_abs = vmax(max_abs, largest[p]);
    }
    REDUCE(longest, vmax);
    REDUCE(max_abs, vmax);
    /* Rounding adds up to 1/2 to each of a strand's codes. The 0.1 allows for float32's errors in its length. */
    const float room = (float)max_strand - 0.1f - 0.5f * __builtin_sqrtf((float)(2 * width / STRAND_PERIOD));
    const float by_strand = __builtin_sqrtf(longest[0]) / room, by_code = max_abs[0] / (float)max_code;
    /* With this floor, a square that has underflowed belongs to a code of zero. */
    return __builtin_fmaxf(__builtin_fmaxf(by_strand, by_code), 0x1p-50f);
}

/* Encodes a padded point as number `at`. If it is too long for float32, its norm comes out infinite or NaN. */
static void encode_point(const float *point, int as_center, const km_codes *codes, int64_t at) {
    const int64_t width = coded_width(codes);
    const int bias = as_center ? CENTER_BIAS : 0;
    const float scale = code_scale(point, width, INT8_MAX - bias, as_center ? CENTER_STRAND : ROW_STRAND);
    const float inverse = 1 / scale;
    int8_t *out = codes->values + at * codes->stride;
    vf norm[PERIOD_VECTORS] = {0}, error[PERIOD_VECTORS] = {0};
    for (int64_t j = 0; j < width; j += STRAND_PERIOD)
        UNROLL for (int p = 0; p < PERIOD_VECTORS; p++) {
            const vf x = load(point + j + p * LANES), shifted = x * inverse + ROUNDER;
            const vf nearby = (shifted - ROUNDER) * scale;
            store_int8(out + j + p * LANES, (vi)shifted + bias);
            norm[p] += nearby * nearby, error[p] += (x - nearby) * (x - nearby);
        }
    if (width < codes->stride) memset(out + width, bias, KM_CODE_PAD - STRAND_PERIOD);
    codes->scale[at] = scale, codes->norm[at] = add_period(norm), codes->error[at] = add_period(error);
}

INLINE void pack_row_as(const char *row, int64_t d, double inv_norm, const double *origin, const double *factor,
                        float *packed, int float64) {
    for (int64_t j = 0; j < d; j += LANES) {
        vd half[2];
        UNROLL for (int h = 0; h < 2; h++) {
            const int64_t at = j + h * LANES_D;
            half[h] = (values_at(row, at, float64) * inv_norm - load_d(origin + at)) * load_d(factor + at);
        }
        store(packed + j, (vf)((vi)narrow(half[0], half[1]) & first_lanes(d - j)));
    }
}

/* Encodes (x - origin) * factor for one row x of a batch. `scratch` is a point whose padding is zero. */
static void encode_row(const km_batch *batch, int row, const double *origin, const double *factor, float *scratch,
                       const km_codes *codes, int64_t at) {
    if (row + 1 < batch->count) prefetch_row(batch->row[row + 1], row_bytes(batch));
    prefetch_row((const char *)codes->values + at * codes->stride, codes->stride);
    SPECIALIZE(batch->float64, pack_row_as, batch->row[row], batch->d, INVERSE_NORM_OF(batch, row), origin, factor, scratch);
    encode_point(scratch, 0, codes, at);
}
