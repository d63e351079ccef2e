/* Rounding packed rows to small integers. A point's codes stand for a nearby point, at most a known error away. Distances
 * between such points are all but exact, and by the triangle inequality the real distance is within the two errors. */

#define ROUNDER 0x1.8p23f /* adding this leaves the nearest integer in the low bits */

/* Whether cosine's factor for a float32 row is so small that float32 would lose some of its digits. */
INLINE int too_few_digits(double factor, int float64) { return !float64 && factor > 0 && factor < 0x1p-120; }

/* LANES packed values of a row. Past the last column they are junk. */
INLINE vf packed_at(const char *row, int64_t j, const km_centering *centering, double inverse_norm, int float64) {
    if (!float64) return madd(load(row + 4 * j), splat((float)inverse_norm), -load(centering->origin32 + j)) * load(centering->factor32 + j);
    vd half[2];
    UNROLL for (int h = 0; h < 2; h++) {
        int64_t at = j + h * HALF;
        half[h] = (load_d(row + 8 * at) * inverse_norm - load_d(centering->origin + at)) * load_d(centering->factor + at);
    }
    return narrow(half[0], half[1]);
}

INLINE void quantize_as(const km_batch *batch, const km_centering *shared, int limit, int bias, float *restrict packed,
                        int8_t *codes, int64_t stride, km_code_info *info, int float64) {
    enum { TOGETHER = 4 }; /* a row is one long chain of dependent steps, so a few share each stage */
    const km_centering centering = *shared;
    const int64_t d = batch->d, full = (d - 1) / LANES * LANES, width = full + LANES;
    const vi all = first_lanes(LANES), last = first_lanes(d - full);
    for (int first = 0; first < batch->count; first += TOGETHER) {
        const int rows = batch->count - first < TOGETHER ? batch->count - first : TOGETHER;
        float scale[TOGETHER], inverse[TOGETHER];
        for (int r = 0; r < rows; r++) {
            const char *row = batch->row[first + r];
            const double inverse_norm = batch->inverse_norm ? batch->inverse_norm[first + r] : 1;
            vf top = splat(0x1p-60f);
            for (int64_t j = 0; j < d; j += LANES) {
                vf x = (vf)((vi)packed_at(row, j, &centering, inverse_norm, float64) & (j < full ? all : last));
                store(packed + r * width + j, x);
                top = most(top, magnitude(x));
            }
            REDUCE(top, most);
            scale[r] = top[0] * (1.0f / (float)limit);
            inverse[r] = too_few_digits(inverse_norm, float64) ? NAN : 1 / scale[r];
        }
        for (int r = 0; r < rows; r++) {
            int8_t *out = codes + (first + r) * stride;
            vf missed = {0}, norm = {0}, total = {0};
            for (int64_t j = 0; j < d; j += LANES) {
                const vf rounder = splat(ROUNDER);
                vf x = load(packed + r * width + j);
                vf shifted = madd(x, splat(inverse[r]), rounder), code = shifted - rounder;
                vf miss = madd(code, splat(-scale[r]), x);
                to_bytes(out + j, (vi)shifted + bias);
                missed = madd(miss, miss, missed), norm = madd(code, code, norm), total += code;
            }
            REDUCE(missed, PLUS);
            REDUCE(norm, PLUS);
            REDUCE(total, PLUS);
            const float length2 = norm[0] * scale[r] * scale[r];
            /* The second term is the rounding in packing (4u) and in `miss`; the third, underflow in `missed`. */
            const float error = __builtin_sqrtf(missed[0]) * (1 + centering.relative_error) +
                                __builtin_sqrtf(length2) * 0x1p-20f + centering.abs_error;
            if (length2 < SCREENABLE && error < SCREENABLE) {
                info[first + r] = (km_code_info){scale[r], length2, error, total[0]};
            } else {
                memset(out, bias, (size_t)width);
                info[first + r] = (km_code_info){0, 0, INFINITY, 0};
            }
        }
    }
}

/* Packs the rows and rounds them to bytes, biased for the dot product. `scratch` holds four padded rows. */
static void int8_quantize_rows(const km_batch *batch, const km_centering *centering, float *scratch, int8_t *codes, int64_t stride,
                     km_code_info *info) {
    SPECIALIZE(batch->float64, quantize_as, batch, centering, 127, ROW_BIAS, scratch, codes, stride, info);
}

#ifdef KM_INT16
INLINE void round_to_words_as(const km_batch *batch, const km_centering centering, float spacing, int16_t *codes, int float64) {
    const int64_t d = batch->d, full = (d - 1) / LANES * LANES, stride = d + d % 2;
    const vi all = first_lanes(LANES), last = first_lanes(d - full);
    const float inverse = 1 / spacing;
    for (int i = 0; i < batch->count; i++, codes += stride) {
        const char *row = batch->row[i];
        const double factor = batch->inverse_norm ? batch->inverse_norm[i] : 1;
        vf norm = {0};
        for (int64_t j = 0; j < d; j += LANES) {
            vf x = (vf)((vi)packed_at(row, j, &centering, factor, float64) & (j < full ? all : last)) * inverse;
            norm = madd(x, x, norm);
            to_words(codes + j, (vi)(x + ROUNDER));
        }
        REDUCE(norm, PLUS);
        if (!(norm[0] < (float)KM_INT16_RADIUS * KM_INT16_RADIUS) || too_few_digits(factor, float64)) {
            memset(codes, 0, 2 * (size_t)stride);
            codes[0] = INT16_MAX; /* longer than any real row, which sends it to the referee */
        }
    }
}

/* Packs the rows and rounds them to multiples of `unit`, an even number of int16 a row. Writes a vector past the end. */
static void int16_quantize(const km_batch *batch, const km_centering *centering, float spacing, int16_t *codes) {
    SPECIALIZE(batch->float64, round_to_words_as, batch, *centering, spacing, codes);
}
#endif
