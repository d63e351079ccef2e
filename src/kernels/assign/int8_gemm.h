/* The int8 matrix multiplication between rows and centers, and the layout of the centers for it.
 *
 * A panel of LANES centers lies in the lanes and the rows are broadcast, so any list of rows can be multiplied with any
 * group of centers without being packed again. The products are exact, and the squared distances made from them have
 * fewer roundings than assign/error_bounds.h allows for. */

enum {
    GROUP_PANELS = KM_GROUP / LANES,           /* the usual panels in a group, compiled on its own */
    DOT_ROWS = KM_REGISTERS / 4,               /* the rows multiplied at a time, with two accumulators each */
    SPAN = LANES > DOT_ROWS ? LANES : DOT_ROWS /* the rows whose bounds are computed together */
};

/* A panel is a sequence of pairs of vectors. Each pair holds one octet (eight columns) of all the panel's centers.
 * Broadcasting eight bytes of a row, not four, halves the loads, which would otherwise limit the speed. A center then
 * has two neighboring lanes of one vector, placed so that the shuffle that adds them stays within 16 bytes. The first
 * pair holds the starting values of the sums, which cancel ROW_BIAS.
 *
 * NEIGHBOR(i, 0) and NEIGHBOR(i, 1) are the two lanes of center i, counted across the pair. */
#define NEIGHBOR(i, odd) (((i) & ~3) + ((i) & 1) * 2 + ((i) >> 1 & 1) * LANES + (odd))

/* Writes a center's codes and scale into its slot of a layer. */
static void store_center(km_int8_centers *layer, int slot, const int8_t *codes, int64_t octets, km_code_info info) {
    int8_t *out = layer->codes + slot / LANES * (octets + 1) * 2 * KM_BYTES + 4 * NEIGHBOR(slot % LANES, 0);
    const int32_t start[2] = {-ROW_BIAS * (int32_t)info.total, 0};
    memcpy(out, start, KM_OCTET);
    for (int64_t o = 0; o < octets; o++) memcpy(out + (o + 1) * 2 * KM_BYTES, codes + KM_OCTET * o, KM_OCTET);
    layer->scale[slot] = -2 * info.scale;
}

#ifdef KM_CHAIN
/* Without a dot-product instruction, the products of KM_CHAIN octets are added in int16 before they are widened, which
 * saves three multiplications in eight. Such a sum has 2 * KM_CHAIN products. A row's biased code is at most UINT8_MAX,
 * so the sum fits if the center's positive codes in it add up to at most MAX_CODE_SUM, and likewise its negative codes.
 * Codes of at most MAX_FINE_CODE always fit. */
enum { MAX_CODE_SUM = INT16_MAX / UINT8_MAX, MAX_FINE_CODE = MAX_CODE_SUM / (2 * KM_CHAIN) };

/* The largest code that this center can be scaled to without overflowing any of the int16 sums. */
static int max_coarse_code(const char *center, int64_t d, const km_centering *centering) {
    _Static_assert((int)LANES == KM_OCTET, "a vector holds one octet");
    vf max_abs = {0}, max_sum = {0};
    for (int64_t first = 0; first < d; first += KM_OCTET * KM_CHAIN) {
        vf sums[2] = {0};
        for (int64_t j = first; j < d && j < first + KM_OCTET * KM_CHAIN; j += LANES) {
            const vf x = (vf)((vi)packed_at(center, j, centering, 1, 1) & first_lanes(d - j));
            max_abs = vmax(max_abs, vabs(x));
            sums[0] += vmax(x, splat(0)), sums[1] += vmax(-x, splat(0));
        }
        UNROLL for (int s = 0; s < 2; s++) max_sum = vmax(max_sum, sums[s] + SHUFFLE(sums[s], sums[s], SWAPPED, 1));
    }
    REDUCE(max_abs, vmax);
    REDUCE(max_sum, vmax);
    /* Rounding adds up to 1/2 to each of the 2 * KM_CHAIN codes. The 0.1 allows for float32 rounding above. */
    const float limit = (MAX_CODE_SUM - 0.1f - KM_CHAIN) * max_abs[0] / max_sum[0];
    return limit >= MAX_CENTER_CODE ? MAX_CENTER_CODE : limit > MAX_FINE_CODE ? (int)limit : MAX_FINE_CODE;
}
#else
enum { MAX_FINE_CODE = MAX_CENTER_CODE };
#define max_coarse_code(center, d, centering) MAX_CENTER_CODE
#endif

/* The most that rounding to a code moves a value, in steps. The excess over 1/2 covers float32's error in scaling a
 * value to at most 127 steps, which is a few times 127 * 2^-24. */
#define HALF_STEP 0.501f

/* Quantizes a center into its slot of both layers of a group. errors[0] gets its error with the coarse layer alone, and
 * errors[1] with both. km_quantize_scratch_size gives the size of `scratch`. */
static void int8_quantize_center(const double *center, int64_t d, const km_centering *centering, float *scratch,
                                 km_group *group, int slot, float errors[2]) {
    const km_batch batch = {.row = (const char **)&center, .count = 1, .float64 = 1, .d = d};
    const int64_t octets = (d + KM_OCTET - 1) / KM_OCTET, width = KM_ROUND_UP(d, KM_PAD);
    int8_t *codes = (int8_t *)(scratch + width);
    km_code_info coarse;
    memset(codes, 0, (size_t)width);
    quantize_as(&batch, centering, max_coarse_code(batch.row[0], d, centering), 0, scratch, codes, 0, &coarse, 1);
    store_center(&group->coarse, slot, codes, octets, coarse);
    group->coarse.norm[slot] = coarse.norm;
    errors[0] = errors[1] = coarse.error;

    /* The coarse residual is within half a step, so the fine layer's steps can be 2 * MAX_FINE_CODE times smaller. */
    km_code_info fine = {.scale = coarse.scale * (HALF_STEP / MAX_FINE_CODE)};
    vf norm = {0}, total = {0};
    if (coarse.scale > 0) /* otherwise the center is too far away to quantize */
        for (int64_t j = 0; j < d; j += LANES) {
            const vf x = load(scratch + j);
            const vf coarse_point = (madd(x, splat(1 / coarse.scale), splat(ROUNDER)) - ROUNDER) * coarse.scale;
            const vf shifted = madd(x - coarse_point, splat(1 / fine.scale), splat(ROUNDER)), code = shifted - ROUNDER;
            const vf fine_point = madd(code, splat(fine.scale), coarse_point);
            store_int8(codes + j, (vi)shifted);
            norm = madd(fine_point, fine_point, norm), total += code;
        }
    REDUCE(norm, PLUS);
    REDUCE(total, PLUS);
    fine.total = total[0];
    store_center(&group->fine, slot, codes, octets, fine);
    group->fine.norm[slot] = norm[0] - coarse.norm;
    if (coarse.scale > 0)
        errors[1] = HALF_STEP * fine.scale * __builtin_sqrtf((float)d) + __builtin_sqrtf(norm[0]) * CODE_ROUNDING +
                    centering->abs_error;
}

/* Broadcasts eight of a row's codes. */
INLINE vi octet_at(const int8_t *codes) {
    int64_t eight;
    memcpy(&eight, codes, KM_OCTET);
    return (vi)(vl){EACH_D(SAME, eight)};
}

/* Computes |c|^2 - 2 x.c from DOT_ROWS rows to all centers of a layer, and stores the values in `all`, row after row.
 * If there are several panels, best[r] gets row r's minimum over them, lane by lane. */
INLINE void estimate_layer(const km_int8_rows *block, const km_int8_centers *layer, int panels, const int32_t *rows,
                           vf *restrict best, float *restrict all) {
    const int64_t bytes = KM_OCTET * (int64_t)block->octets;
    const int8_t *centers = layer->codes, *codes[DOT_ROWS];
    UNROLL for (int r = 0; r < DOT_ROWS; r++) codes[r] = block->codes + rows[r] * block->stride;
    for (int p = 0; p < panels; p++) {
        vi sum[DOT_ROWS][2];
        UNROLL for (int r = 0; r < DOT_ROWS; r++) sum[r][0] = (vi)load(centers), sum[r][1] = (vi)load(centers + KM_BYTES);
        centers += 2 * KM_BYTES;
        int64_t at = 0;
#ifdef KM_CHAIN
        for (; at + KM_OCTET * KM_CHAIN <= bytes; at += KM_OCTET * KM_CHAIN) {
            vi pairs[DOT_ROWS][2];
            UNROLL for (int o = 0; o < KM_CHAIN; o++, centers += 2 * KM_BYTES) {
                const vi panel[2] = {(vi)load(centers), (vi)load(centers + KM_BYTES)};
                UNROLL for (int r = 0; r < DOT_ROWS; r++) {
                    const vi row = octet_at(codes[r] + at + KM_OCTET * o);
                    UNROLL for (int h = 0; h < 2; h++)
                        pairs[r][h] = o ? add_pair_sums(pairs[r][h], row, panel[h]) : pair_sums(row, panel[h]);
                }
            }
            UNROLL for (int r = 0; r < DOT_ROWS; r++)
                UNROLL for (int h = 0; h < 2; h++) sum[r][h] += widen_pair_sums(pairs[r][h]);
        }
        if (at < bytes)
#endif
        do { /* if this is a `for` loop, GCC copies the sums in it */
            const vi panel[2] = {(vi)load(centers), (vi)load(centers + KM_BYTES)};
            UNROLL for (int r = 0; r < DOT_ROWS; r++) {
                const vi row = octet_at(codes[r] + at);
                UNROLL for (int h = 0; h < 2; h++) sum[r][h] = dot_int8(sum[r][h], row, panel[h]);
            }
            centers += 2 * KM_BYTES;
        } while ((at += KM_OCTET) < bytes);
        const vf scale = load(layer->scale + p * LANES), norm = load(layer->norm + p * LANES);
        UNROLL for (int r = 0; r < DOT_ROWS; r++) {
            /* Without this barrier, GCC copies the sums in the loop above. */
            __asm__("" : KM_VECTOR_REGISTER(sum[r][0]), KM_VECTOR_REGISTER(sum[r][1]));
            const vf a = (vf)sum[r][0], b = (vf)sum[r][1];
            const vi product = (vi)SHUFFLE(a, b, NEIGHBOR, 0) + (vi)SHUFFLE(a, b, NEIGHBOR, 1);
            vf value = madd(__builtin_convertvector(product, vf) * scale, splat(block->info[rows[r]].scale), norm);
            store(all + (r * panels + p) * LANES, value);
            if (panels > 1) best[r] = p ? vmin(best[r], value) : value;
        }
    }
}

/* The same for SPAN rows, of which only the first `count` matter. Inlining it would make GCC spill registers in the
 * loop. */
static __attribute__((noinline)) void estimate_span(const km_int8_rows *block, const km_int8_centers *layer, int panels,
                                                    const int32_t *rows, int count, vf *best, float *all) {
    _Pragma("GCC unroll 1") for (int r = 0; r < SPAN && r < count; r += DOT_ROWS) {
        if (panels == GROUP_PANELS) estimate_layer(block, layer, GROUP_PANELS, rows + r, best + r, all + r * KM_GROUP);
        else estimate_layer(block, layer, panels, rows + r, best + r, all + r * panels * LANES);
    }
}
