/* Dot products in int8: a panel of centers lies in the lanes, and rows are broadcast, so any list of rows can meet any
 * group of centers without being packed again. The products are exact, and the squared distances made from them have
 * fewer roundings than assign/error_bounds.h allows for. */

enum {
    GROUP_PANELS = KM_GROUP / LANES,   /* the usual number, compiled on its own */
    DOTS = KM_REGISTERS / 4,           /* rows in flight, with two accumulators each */
    SPAN = LANES > DOTS ? LANES : DOTS /* rows whose bounds are worked out together */
};

/* A panel is a run of pairs of vectors, each pair with eight columns of all its centers. Broadcasting eight bytes of a
 * row, not four, halves the loads, which would otherwise be the limit. A center then has two neighbouring lanes of one
 * vector, placed so that adding them up stays within 16 bytes. The first pair starts the sums, and cancels the bias. */
#define NEIGHBOUR(i, odd) (((i) & ~3) + ((i) & 1) * 2 + ((i) >> 1 & 1) * LANES + (odd))

static void put_codes(km_int8_centers *layer, int slot, const int8_t *codes, int64_t octets, km_code_info quantum) {
    int8_t *out = layer->codes + slot / LANES * (octets + 1) * 2 * KM_BYTES + 4 * NEIGHBOUR(slot % LANES, 0);
    const int32_t start[2] = {-ROW_BIAS * (int32_t)quantum.total, 0};
    memcpy(out, start, 8);
    for (int64_t o = 0; o < octets; o++) memcpy(out + (o + 1) * 2 * KM_BYTES, codes + 8 * o, 8);
    layer->scale[slot] = -2 * quantum.scale;
}

#ifdef KM_CHAIN
/* Without a dot-product instruction, the products of KM_CHAIN octets are added in int16 before they are widened, which
 * saves three multiplications in eight. A row's biased code is at most 255, so such a sum fits if the center's positive
 * codes in it add up to no more than 128, and likewise the negative ones. Rounding adds up to a half to each code. */
enum { FINE_LIMIT = 128 / (2 * KM_CHAIN) };

static int coarse_limit(const char *center, int64_t d, const km_centering *centering) {
    _Static_assert(LANES == 8, "a vector holds one octet");
    vf top = {0}, heaviest = {0};
    for (int64_t first = 0; first < d; first += 8 * KM_CHAIN) {
        vf side[2] = {0};
        for (int64_t j = first; j < d && j < first + 8 * KM_CHAIN; j += LANES) {
            const vf x = (vf)((vi)packed_at(center, j, centering, 1, 1) & first_lanes(d - j));
            top = most(top, magnitude(x));
            side[0] += most(x, splat(0)), side[1] += most(-x, splat(0));
        }
        UNROLL for (int s = 0; s < 2; s++) heaviest = most(heaviest, side[s] + SHUFFLE(side[s], side[s], SWAPPED, 1));
    }
    REDUCE(top, most);
    REDUCE(heaviest, most);
    const float limit = (127.9f - KM_CHAIN) * top[0] / heaviest[0];
    return limit >= CENTER_LIMIT ? CENTER_LIMIT : limit > FINE_LIMIT ? (int)limit : FINE_LIMIT;
}
#else
enum { FINE_LIMIT = CENTER_LIMIT };
#define coarse_limit(center, d, centering) CENTER_LIMIT
#endif

/* Quantises a center into its slot of both layers, and gives the error after each. `scratch` holds four padded rows. */
static void int8_quantize_center(const double *center, int64_t d, const km_centering *centering, float *scratch, km_group *group,
                       int slot, float errors[2]) {
    const km_batch batch = {.row = (const char **)&center, .count = 1, .float64 = 1, .d = d};
    const int64_t octets = (d + 7) / 8, width = (d + KM_PAD - 1) / KM_PAD * KM_PAD;
    int8_t *codes = (int8_t *)(scratch + width);
    km_code_info coarse;
    memset(codes, 0, (size_t)width);
    quantize_as(&batch, centering, coarse_limit(batch.row[0], d, centering), 0, scratch, codes, 0, &coarse, 1);
    put_codes(&group->coarse, slot, codes, octets, coarse);
    group->coarse.norm[slot] = coarse.norm;
    errors[0] = errors[1] = coarse.error;

    /* What is missed is within half a step, so its own steps can be 2 * FINE_LIMIT times finer. */
    km_code_info fine = {.scale = coarse.scale * (0.501f / FINE_LIMIT)};
    vf norm = {0}, total = {0};
    for (int64_t j = 0; j < d && coarse.scale > 0; j += LANES) {
        const vf x = load(scratch + j);
        const vf near = (madd(x, splat(1 / coarse.scale), splat(ROUNDER)) - ROUNDER) * coarse.scale;
        const vf shifted = madd(x - near, splat(1 / fine.scale), splat(ROUNDER)), code = shifted - ROUNDER;
        const vf nearer = madd(code, splat(fine.scale), near);
        to_bytes(codes + j, (vi)shifted);
        norm = madd(nearer, nearer, norm), total += code;
    }
    REDUCE(norm, PLUS);
    REDUCE(total, PLUS);
    fine.total = total[0];
    put_codes(&group->fine, slot, codes, octets, fine);
    group->fine.norm[slot] = norm[0] - coarse.norm;
    if (coarse.scale > 0)
        errors[1] = 0.501f * fine.scale * __builtin_sqrtf((float)d) + __builtin_sqrtf(norm[0]) * 0x1p-20f + centering->abs_error;
}

INLINE vi octet_at(const int8_t *codes) {
    int64_t eight;
    memcpy(&eight, codes, 8);
    return (vi)(vl){EACH_HALF(SAME, eight)};
}

/* |c|^2 - 2 x.c from DOTS rows to a group. `all` gets every one and, if there are several panels, best[r] their least. */
INLINE void estimate_layer(const km_int8_rows *block, const km_int8_centers *layer, int panels, const int32_t *rows,
                           vf *restrict best, float *restrict all) {
    const int64_t bytes = 8 * (int64_t)block->octets;
    const int8_t *centers = layer->codes, *codes[DOTS];
    UNROLL for (int r = 0; r < DOTS; r++) codes[r] = block->codes + rows[r] * block->stride;
    for (int p = 0; p < panels; p++) {
        vi sum[DOTS][2];
        UNROLL for (int r = 0; r < DOTS; r++) sum[r][0] = (vi)load(centers), sum[r][1] = (vi)load(centers + KM_BYTES);
        centers += 2 * KM_BYTES;
        int64_t at = 0;
#ifdef KM_CHAIN
        for (; at + 8 * KM_CHAIN <= bytes; at += 8 * KM_CHAIN) {
            vi pairs[DOTS][2];
            UNROLL for (int o = 0; o < KM_CHAIN; o++, centers += 2 * KM_BYTES) {
                const vi panel[2] = {(vi)load(centers), (vi)load(centers + KM_BYTES)};
                UNROLL for (int r = 0; r < DOTS; r++) {
                    const vi row = octet_at(codes[r] + at + 8 * o);
                    UNROLL for (int h = 0; h < 2; h++)
                        pairs[r][h] = o ? add_pairs(pairs[r][h], row, panel[h]) : pairs_of(row, panel[h]);
                }
            }
            UNROLL for (int r = 0; r < DOTS; r++) UNROLL for (int h = 0; h < 2; h++) sum[r][h] += joined(pairs[r][h]);
        }
        if (at < bytes)
#endif
        do { /* as a `for` loop, GCC copies the sums in it */
            const vi panel[2] = {(vi)load(centers), (vi)load(centers + KM_BYTES)};
            UNROLL for (int r = 0; r < DOTS; r++) {
                const vi row = octet_at(codes[r] + at);
                UNROLL for (int h = 0; h < 2; h++) sum[r][h] = dot(sum[r][h], row, panel[h]);
            }
            centers += 2 * KM_BYTES;
        } while ((at += 8) < bytes);
        const vf scale = load(layer->scale + p * LANES), norm = load(layer->norm + p * LANES);
        UNROLL for (int r = 0; r < DOTS; r++) {
            /* Or GCC copies them in the loop. */
            __asm__("" : KM_VECTOR_REGISTER(sum[r][0]), KM_VECTOR_REGISTER(sum[r][1]));
            const vf a = (vf)sum[r][0], b = (vf)sum[r][1];
            const vi product = (vi)SHUFFLE(a, b, NEIGHBOUR, 0) + (vi)SHUFFLE(a, b, NEIGHBOUR, 1);
            vf value = madd(__builtin_convertvector(product, vf) * scale, splat(block->info[rows[r]].scale), norm);
            store(all + (r * panels + p) * LANES, value);
            if (panels > 1) best[r] = p ? least(best[r], value) : value;
        }
    }
}

/* The same for SPAN rows, of which the first `count` matter. Not inlined: among other work, GCC spills in the loop. */
static __attribute__((noinline)) void estimate_span(const km_int8_rows *block, const km_int8_centers *layer, int panels,
                                                    const int32_t *rows, int count, vf *best, float *all) {
    _Pragma("GCC unroll 1") for (int r = 0; r < SPAN && r < count; r += DOTS) {
        if (panels == GROUP_PANELS) estimate_layer(block, layer, GROUP_PANELS, rows + r, best + r, all + r * KM_GROUP);
        else estimate_layer(block, layer, panels, rows + r, best + r, all + r * panels * LANES);
    }
}
