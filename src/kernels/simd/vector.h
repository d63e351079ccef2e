/* The vector types, and the few operations that GCC's and Clang's vector extensions do not express well.
 *
 * The types vf, vi, vd and vl are vectors of float32, int32, float64 and int64. An operation works on float32 unless
 * its name ends in _i (int32) or _d (float64). The including file defines one of KM_AVX512, KM_AVX2 and KM_NEON, or
 * none for portable code. */
#include <math.h>
#include <string.h>

#define ROUNDER 0x1.8p23f /* adding this to a small float32 leaves the nearest integer in its low bits */

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

/* Calls `kernel(args..., flag)` with a constant flag, so that each case is compiled on its own. By convention, the name
 * of such an inlined kernel ends in _as. */
#define SPECIALIZE(flag, kernel, ...) ((flag) ? kernel(__VA_ARGS__, 1) : kernel(__VA_ARGS__, 0))

/* KM_BYTES is the width of a vector. EACH lists f(lane, a) for the lanes of a vf, and EACH_D for those of a vd. */
#define EACH_2(f, a, i) f((i), a), f((i + 1), a)
#define EACH_4(f, a, i) EACH_2(f, a, i), EACH_2(f, a, i + 2)
#define EACH_8(f, a, i) EACH_4(f, a, i), EACH_4(f, a, i + 4)
#if defined(KM_AVX512)
#define KM_BYTES 64
#define EACH(f, a) EACH_8(f, a, 0), EACH_8(f, a, 8)
#define EACH_D(f, a) EACH_8(f, a, 0)
#elif defined(KM_AVX2)
#define KM_BYTES 32
#define EACH(f, a) EACH_8(f, a, 0)
#define EACH_D(f, a) EACH_4(f, a, 0)
#else
#define KM_BYTES 16
#define EACH(f, a) EACH_4(f, a, 0)
#define EACH_D(f, a) EACH_2(f, a, 0)
#endif

/* The lanes of a float32 and of a float64 vector, and the float64 vectors that hold the referee's partial sums. */
enum { LANES = KM_BYTES / 4, LANES_D = KM_BYTES / 8, PART_VECTORS = KM_PARTS / LANES_D };

typedef float vf __attribute__((vector_size(KM_BYTES)));
typedef int32_t vi __attribute__((vector_size(KM_BYTES)));
typedef double vd __attribute__((vector_size(KM_BYTES)));
typedef int64_t vl __attribute__((vector_size(KM_BYTES)));
typedef uint16_t vs __attribute__((vector_size(KM_BYTES))); /* unsigned, so that sums may wrap around */

/* Lane i of the result is lane f(i, a) of x and y laid end to end. */
#ifdef __clang__
#define SHUFFLE(x, y, f, a) __builtin_shufflevector(x, y, EACH(f, a))
#define SHUFFLE_D(x, y, f, a) __builtin_shufflevector(x, y, EACH_D(f, a))
#else
#define SHUFFLE(x, y, f, a) __builtin_shuffle(x, y, (vi){EACH(f, a)})
#define SHUFFLE_D(x, y, f, a) __builtin_shuffle(x, y, (vl){EACH_D(f, a)})
#endif

/* Lane i of an array of float64 vectors. */
#define PART(vectors, i) (vectors)[(i) / LANES_D][(i) % LANES_D]

#define SAME(i, a) (a)
#define LANE(i, a) (i)

INLINE vf splat(float x) { return (vf){EACH(SAME, x)}; }
INLINE vi splat_i(int32_t x) { return (vi){EACH(SAME, x)}; }
INLINE vd splat_d(double x) { return (vd){EACH_D(SAME, x)}; }
INLINE vi lane_numbers(void) { return (vi){EACH(LANE, 0)}; }

INLINE vf load(const void *p) { vf v; memcpy(&v, p, sizeof v); return v; }
INLINE vd load_d(const void *p) { vd v; memcpy(&v, p, sizeof v); return v; }
INLINE void store(void *p, vf v) { memcpy(p, &v, sizeof v); }
INLINE void store_d(void *p, vd v) { memcpy(p, &v, sizeof v); }

/* `blend` takes `yes` in the lanes where the mask is set, and `no` elsewhere. `keep_d` takes x there, and 0
 * elsewhere. */
INLINE vf blend(vi mask, vf yes, vf no) { return (vf)((mask & (vi)yes) | (~mask & (vi)no)); }
INLINE vd blend_d(vl mask, vd yes, vd no) { return (vd)((mask & (vl)yes) | (~mask & (vl)no)); }
INLINE vd keep_d(vd x, vl mask) { return (vd)((vl)x & mask); }
INLINE vf vabs(vf x) { return (vf)((vi)x & INT32_MAX); }
INLINE vd vabs_d(vd x) { return (vd)((vl)x & INT64_MAX); }

/* Masks of the first `count` lanes: as vectors with all ones in those lanes, and with one bit for each lane. */
INLINE vi first_lanes(int64_t count) { return lane_numbers() < (int32_t)(count < LANES ? count : LANES); }
INLINE vl first_lanes_d(int64_t count) { return (vl){EACH_D(LANE, 0)} < count; }
INLINE uint32_t first_bits(int count) { return count < LANES ? (1u << count) - 1 : (1u << LANES) - 1; }

/* Each target has KM_REGISTERS, the number of vector registers, and these operations:
 *
 *   madd, madd_d               a * b + c. It may or may not be fused, so the referee must not use it.
 *   vmin, vmax, vsqrt          Lane by lane. The result for NaN depends on the target.
 *   mask_bits(mask)            One bit for each lane of a comparison.
 *   less_bits(a, b)            The same as mask_bits(a < b).
 *   widen(p)                   Loads LANES_D float32 values as float64.
 *   narrow(a, b)               Converts two float64 vectors to one float32 vector.
 *   load_quarters(p, s, o)     Loads 16 bytes from each of p[0] + o, p[s] + o, ... until the vector is full.
 *   load_int8(p)               Loads LANES signed bytes as float32.
 *   store_int8(p, v)           Stores the low byte of each lane.
 *   add_code_products(s, c, r) Adds the products of two vectors of bytes to the lanes of a `code_sum`. The bytes of c lie
 *                              from 0 to 127, and those of r from -127 to 127. The lanes are int32, or else int16 that
 *                              wrap around; byte j then goes to the same lane as byte j + 32, or to one that has fewer.
 *   widen_code_sum(s)          Turns a `code_sum` into int32 lanes with the same total.
 *   vmin_i, vmax_i             Lane by lane.
 *   compress(p, v, keep)       Stores the lanes whose bit is set, then junk up to a whole vector. Returns their count.
 *
 * A target that defines KM_PERMUTE also has:
 *
 *   permute(v, index)          Lane i of the result is v[index[i] % LANES].
 *
 * A target that defines KM_INT8 also has MAX_CENTER_CODE, the largest magnitude of a center's int8 code; ROW_BIAS,
 * which is added to a row's codes where the instruction needs unsigned bytes; and:
 *
 *   dot_int8(sum, row, centers)  Adds four products of bytes to each lane.
 *
 * If it also defines KM_CHAIN, it has the steps of dot_int8 separately: pair_sums and add_pair_sums keep two int16 sums
 * in each lane, and widen_pair_sums adds the two into one int32.
 *
 * A target that defines KM_INT16 also has dot_int16 and store_int16, which do the same with two int16 in each lane.
 * dot_int16 is typed as float32 so that it can share accumulators with madd; casts in the loop make GCC spill them.
 *
 * KM_VECTOR_REGISTER is the asm constraint for a vector register, on the targets that have KM_INT8 or KM_INT16. */
#if defined(KM_AVX512)
#include "simd/vector_avx512.h"
#elif defined(KM_AVX2)
#include "simd/vector_avx2.h"
#elif defined(KM_NEON)
#include "simd/vector_neon.h"
#else
#include "simd/vector_portable.h"
#endif

/* The targets with 16-byte vectors share these. */
#if KM_BYTES == 16
INLINE uint32_t less_bits(vf a, vf b) { return mask_bits(a < b); }
INLINE vf load_quarters(const char *const *p, int s, int64_t o) { return (void)s, load(p[0] + o); }
INLINE vi vmin_i(vi a, vi b) { return (vi)blend(a < b, (vf)a, (vf)b); }
INLINE vi vmax_i(vi a, vi b) { return (vi)blend(a > b, (vf)a, (vf)b); }

INLINE int compress(int32_t *p, vi v, uint32_t keep) {
    int count = 0;
    UNROLL for (int i = 0; i < LANES; i++) p[count] = v[i], count += keep >> i & 1;
    return count;
}
#endif

#define GATHERED(lane, table) (table)[index[lane]]

/* Gathers table[index[lane]]. A small table is permuted in registers, which beats loading the lanes one by one. */
INLINE vf look_up(const float *table, int size, const int32_t *index) {
#ifdef KM_PERMUTE
    if (size <= LANES * LANES / 2) {
        const vi where = (vi)load(index);
        vf found = permute(load(table), where);
        for (int first = LANES; first < size; first += LANES)
            found = blend(where >= first, permute(load(table + first), where), found);
        return found;
    }
#endif
    return (void)size, (vf){EACH(GATHERED, table)};
}

/* Shuffle patterns that exchange the lanes that are `width` apart. */
#define SWAPPED(i, width) ((i) ^ (width) % LANES)
#define SWAPPED_D(i, width) ((i) ^ (width) % LANES_D)

/* Combines the lanes of v with `op`, halving each time; every lane ends up with the result. */
#define REDUCE(v, op)                                          \
    do {                                                       \
        if (LANES > 8) v = op(v, SHUFFLE(v, v, SWAPPED, 8));   \
        if (LANES > 4) v = op(v, SHUFFLE(v, v, SWAPPED, 4));   \
        v = op(v, SHUFFLE(v, v, SWAPPED, 2));                  \
        v = op(v, SHUFFLE(v, v, SWAPPED, 1));                  \
    } while (0)
#define PLUS(a, b) ((a) + (b))

/* One step of REDUCE_EACH: merges 2 * width vectors into `width`, halving the lanes that each original vector has. */
#define OWN_HALF(i, width) ((i) & (width) % LANES ? (i) + LANES : (i))
#define OTHER_HALF(i, width) ((i) & (width) % LANES ? ((i) ^ (width) % LANES) + LANES : (i) ^ (width) % LANES)
#define FOLD(v, width, op)                                                             \
    UNROLL for (int r = 0; r < (width); r++) {                                         \
        const __typeof__(v[0]) a = v[r], b = v[r + (width) % LANES];                   \
        v[r] = op(SHUFFLE(a, b, OWN_HALF, width), SHUFFLE(a, b, OTHER_HALF, width));   \
    }

/* Combines the lanes of each of LANES vectors with `op`. Lane r of v[0] ends up with the result for v[r]. */
#define REDUCE_EACH(v, op)                      \
    do {                                        \
        if (LANES > 8) FOLD(v, 8 % LANES, op);  \
        if (LANES > 4) FOLD(v, 4 % LANES, op);  \
        FOLD(v, 2, op);                         \
        FOLD(v, 1, op);                         \
    } while (0)

/* Knuth's two-sum: adds `piece` to `high`, and the rounding error of that to `low`. Works on scalars and vectors. */
#define TWO_SUM(high, low, piece)                                     \
    do {                                                              \
        const __typeof__(high) sum = high + piece, part = sum - high; \
        low += (high - (sum - part)) + (piece - part);                \
        high = sum;                                                   \
    } while (0)

/* Shuffle patterns that interleave the low or the high halves of two vectors within each 16 bytes: by single float32
 * lanes, by pairs of them, and by float64 lanes. */
#define ZIP(i, high) (((i) & ~3) + ((i) >> 1 & 1) + ((i) & 1) * LANES + (high) * 2)
#define ZIP_PAIRS(i, high) (((i) & ~3) + ((i) & 1) + ((i) >> 1 & 1) * LANES + (high) * 2)
#define ZIP_D(i, high) (((i) & ~1) + ((i) & 1) * LANES_D + (high))

/* Loads and transposes four float32 columns of LANES rows, starting `offset` bytes into each row. */
INLINE void four_columns(const char *const *row, int64_t offset, vf column[4]) {
    vf a = load_quarters(row, 4, offset), b = load_quarters(row + 1, 4, offset);
    vf c = load_quarters(row + 2, 4, offset), d = load_quarters(row + 3, 4, offset);
    vf ab0 = SHUFFLE(a, b, ZIP, 0), ab1 = SHUFFLE(a, b, ZIP, 1);
    vf cd0 = SHUFFLE(c, d, ZIP, 0), cd1 = SHUFFLE(c, d, ZIP, 1);
    column[0] = SHUFFLE(ab0, cd0, ZIP_PAIRS, 0);
    column[1] = SHUFFLE(ab0, cd0, ZIP_PAIRS, 1);
    column[2] = SHUFFLE(ab1, cd1, ZIP_PAIRS, 0);
    column[3] = SHUFFLE(ab1, cd1, ZIP_PAIRS, 1);
}

/* The same for two float64 columns of LANES_D rows. */
INLINE void two_columns(const char *const *row, int64_t offset, vd column[2]) {
    vd a = (vd)load_quarters(row, 2, offset), b = (vd)load_quarters(row + 1, 2, offset);
    column[0] = SHUFFLE_D(a, b, ZIP_D, 0);
    column[1] = SHUFFLE_D(a, b, ZIP_D, 1);
}
