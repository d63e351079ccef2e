/* Quantization: rounding packed rows to small integers, called codes.
 *
 * A point's codes stand for a nearby point, at most a known error away. Distances between such nearby points can be
 * computed almost exactly, and by the triangle inequality the true distance differs by at most the two errors. */

/* A row's largest magnitude counts as at least this, so that a zero row has a scale with a finite inverse. */
#define MAX_ABS_FLOOR 0x1p-60f

/* The part of a point's error that grows with its length: 16u, for u = 2^-24. Packing accounts for 4u, and the rest is
 * ample for the few roundings in computing the residual. */
#define CODE_ROUNDING 0x1p-20f

/* Whether a float32 row's inverse norm is too small to use in float32. */
INLINE int underflows(double inv_norm, int float64) { return !float64 && inv_norm > 0 && inv_norm < MIN_INVERSE_NORM; }

/* Packs LANES values of a row from column j on. The lanes past the last column are junk. */
INLINE vf packed_at(const char *row, int64_t j, const km_centering *centering, double inv_norm, int float64) {
    if (!float64)
        return madd(load(row + 4 * j), splat((float)inv_norm), -load(centering->origin32 + j)) * load(centering->factor32 + j);
    vd half[2];
    UNROLL for (int h = 0; h < 2; h++) {
        int64_t at = j + h * LANES_D;
        half[h] = (load_d(row + 8 * at) * inv_norm - load_d(centering->origin + at)) * load_d(centering->factor + at);
    }
    return narrow(half[0], half[1]);
}

/* Quantizes each row with its own scale, so that its codes lie within +-max_code before `bias` is added. A row that
 * cannot be screened gets zero codes and an infinite error. */
INLINE void quantize_as(const km_batch *batch, const km_centering *shared, int max_code, int bias,
                        float *restrict packed, int8_t *codes, int64_t stride, km_code_info *info, int float64) {
    const km_centering centering = *shared;
    const int64_t d = batch->d, full = (d - 1) / LANES * LANES, width = full + LANES;
    const vi all = first_lanes(LANES), last = first_lanes(d - full);
    /* The work on a row is one long chain of dependent steps, so a few rows go through each stage together. */
    for (int first = 0; first < batch->count; first += KM_QUANTIZE_ROWS) {
        const int rows = batch->count - first < KM_QUANTIZE_ROWS ? batch->count - first : KM_QUANTIZE_ROWS;
        float scale[KM_QUANTIZE_ROWS], inverse[KM_QUANTIZE_ROWS];
        for (int r = 0; r < rows; r++) {
            const char *row = batch->row[first + r];
            const double inv_norm = INVERSE_NORM_OF(batch, first + r);
            vf max_abs = splat(MAX_ABS_FLOOR);
            for (int64_t j = 0; j < d; j += LANES) {
                vf x = (vf)((vi)packed_at(row, j, &centering, inv_norm, float64) & (j < full ? all : last));
                store(packed + r * width + j, x);
                max_abs = vmax(max_abs, vabs(x));
            }
            REDUCE(max_abs, vmax);
            scale[r] = max_abs[0] * (1.0f / (float)max_code);
            inverse[r] = underflows(inv_norm, float64) ? NAN : 1 / scale[r];
        }
        for (int r = 0; r < rows; r++) {
            int8_t *out = codes + (first + r) * stride;
            vf residual_norm = {0}, norm = {0}, total = {0};
            for (int64_t j = 0; j < d; j += LANES) {
                vf x = load(packed + r * width + j);
                vf shifted = madd(x, splat(inverse[r]), splat(ROUNDER)), code = shifted - ROUNDER;
                vf residual = madd(code, splat(-scale[r]), x);
                store_int8(out + j, (vi)shifted + bias);
                residual_norm = madd(residual, residual, residual_norm), norm = madd(code, code, norm), total += code;
            }
            REDUCE(residual_norm, PLUS);
            REDUCE(norm, PLUS);
            REDUCE(total, PLUS);
            const float nearby_norm = norm[0] * scale[r] * scale[r];
            /* The last term covers underflow in `residual_norm`. */
            const float error = __builtin_sqrtf(residual_norm[0]) * (1 + centering.relative_error) +
                                __builtin_sqrtf(nearby_norm) * CODE_ROUNDING + centering.abs_error;
            if (nearby_norm < SCREENABLE && error < SCREENABLE) {
                info[first + r] = (km_code_info){scale[r], nearby_norm, error, total[0]};
            } else {
                memset(out, bias, (size_t)width);
                info[first + r] = (km_code_info){0, 0, INFINITY, 0};
            }
        }
    }
}

/* Packs the rows and quantizes them to int8, with ROW_BIAS added for the dot product. km_quantize_scratch_size gives
 * the size of `scratch`. */
static void int8_quantize_rows(const km_batch *batch, const km_centering *centering, float *scratch, int8_t *codes,
                               int64_t stride, km_code_info *info) {
    SPECIALIZE(batch->float64, quantize_as, batch, centering, INT8_MAX, ROW_BIAS, scratch, codes, stride, info);
}

#ifdef KM_INT16
INLINE void int16_quantize_as(const km_batch *batch, const km_centering centering, float spacing, int16_t *codes,
                              int float64) {
    const int64_t d = batch->d, full = (d - 1) / LANES * LANES, stride = d + d % 2;
    const vi all = first_lanes(LANES), last = first_lanes(d - full);
    const float inverse = 1 / spacing;
    for (int i = 0; i < batch->count; i++, codes += stride) {
        const char *row = batch->row[i];
        const double inv_norm = INVERSE_NORM_OF(batch, i);
        vf norm = {0};
        for (int64_t j = 0; j < d; j += LANES) {
            vf x = (vf)((vi)packed_at(row, j, &centering, inv_norm, float64) & (j < full ? all : last)) * inverse;
            norm = madd(x, x, norm);
            store_int16(codes + j, (vi)(x + ROUNDER));
        }
        REDUCE(norm, PLUS);
        if (!(norm[0] < (float)KM_INT16_RADIUS * KM_INT16_RADIUS) || underflows(inv_norm, float64)) {
            memset(codes, 0, 2 * (size_t)stride);
            codes[0] = INT16_MAX; /* this is longer than any valid row, so int16_nearest leaves it in doubt */
        }
    }
}

/* Packs the rows and rounds them to int16 multiples of `spacing`. Each row is padded to an even number of codes. It
 * writes up to LANES codes past the last row. */
static void int16_quantize(const km_batch *batch, const km_centering *centering, float spacing, int16_t *codes) {
    SPECIALIZE(batch->float64, int16_quantize_as, batch, *centering, spacing, codes);
}
#endif
