/* The vector types, and the few operations that GCC's and Clang's vector extensions do not express well.
 *
 * The including file sets KM_BYTES, the vector width, and one of KM_AVX512, KM_AVX2 or KM_NEON (none: portable).
 */
#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

enum { LANES = KM_BYTES / 4, HALF = KM_BYTES / 8 };

typedef float vf __attribute__((vector_size(KM_BYTES)));
typedef int32_t vi __attribute__((vector_size(KM_BYTES)));
typedef double vd __attribute__((vector_size(KM_BYTES)));
typedef int64_t vl __attribute__((vector_size(KM_BYTES)));

/* EACH lists f(lane, a) for the lanes of a vf, EACH_HALF for those of a vd. */
#define EACH_2(f, a, i) f((i), a), f((i + 1), a)
#define EACH_4(f, a, i) EACH_2(f, a, i), EACH_2(f, a, i + 2)
#define EACH_8(f, a, i) EACH_4(f, a, i), EACH_4(f, a, i + 4)
#if KM_BYTES == 64
#define EACH(f, a) EACH_8(f, a, 0), EACH_8(f, a, 8)
#define EACH_HALF(f, a) EACH_8(f, a, 0)
#elif KM_BYTES == 32
#define EACH(f, a) EACH_8(f, a, 0)
#define EACH_HALF(f, a) EACH_4(f, a, 0)
#else
#define EACH(f, a) EACH_4(f, a, 0)
#define EACH_HALF(f, a) EACH_2(f, a, 0)
#endif

#ifdef __clang__
#define SHUFFLE(x, y, f, a) __builtin_shufflevector(x, y, EACH(f, a))
#define SHUFFLE_HALF(x, y, f, a) __builtin_shufflevector(x, y, EACH_HALF(f, a))
#else
#define SHUFFLE(x, y, f, a) __builtin_shuffle(x, y, (vi){EACH(f, a)})
#define SHUFFLE_HALF(x, y, f, a) __builtin_shuffle(x, y, (vl){EACH_HALF(f, a)})
#endif

#define SAME(i, a) (a)
#define LANE(i, a) (i)

INLINE vf splat(float x) { return (vf){EACH(SAME, x)}; }
INLINE vi splat_i(int32_t x) { return (vi){EACH(SAME, x)}; }
INLINE vd splat_d(double x) { return (vd){EACH_HALF(SAME, x)}; }
INLINE vi lane_numbers(void) { return (vi){EACH(LANE, 0)}; }

INLINE vf load(const void *p) { vf v; memcpy(&v, p, sizeof v); return v; }
INLINE vd load_d(const void *p) { vd v; memcpy(&v, p, sizeof v); return v; }
INLINE void store(void *p, vf v) { memcpy(p, &v, sizeof v); }
INLINE void store_d(void *p, vd v) { memcpy(p, &v, sizeof v); }

INLINE vf choose(vi mask, vf yes, vf no) { return (vf)((mask & (vi)yes) | (~mask & (vi)no)); }
INLINE vd choose_d(vl mask, vd yes, vd no) { return (vd)((mask & (vl)yes) | (~mask & (vl)no)); }
INLINE vf magnitude(vf x) { return (vf)((vi)x & INT32_MAX); }
INLINE vd magnitude_d(vd x) { return (vd)((vl)x & INT64_MAX); }

/* All ones in the first `count` lanes. */
INLINE vi first_lanes(int64_t count) { return lane_numbers() < (int32_t)(count < LANES ? count : LANES); }
INLINE vl first_lanes_d(int64_t count) { return (vl){EACH_HALF(LANE, 0)} < count; }

/* Each target defines:
 *   madd, madd_d       a * b + c, fused or not; so never in the referee
 *   least, most, root  per lane; what they make of NaN is not defined
 *   bits_of(mask)      a bit for each lane of a comparison; below(a, b) is bits_of(a < b)
 *   widen(p)           HALF float32 values from memory, as float64
 *   narrow(a, b)       two vectors of float64 as one of float32
 *   quarters(p, s, o)  16 bytes from each of p[0] + o, p[s] + o, ...
 * With KM_PERMUTE also:
 *   permute(v, index), least_i, most_i
 *   compress(p, v, keep)  stores the lanes whose bit is set, then junk up to a whole vector, and counts them
 * With KM_INT8 also:
 *   dot(sum, row, centers)  adds four products of bytes to each lane
 *   to_bytes(p, v)          stores each lane's low byte
 * With KM_CHAIN, `dot` is put together from pairs_of and add_pairs, which keep two int16 sums a lane, and joined.
 * With KM_INT16 also dot_words and to_words, the same for two int16 a lane. dot_words is typed as float32 so that
 * it can share accumulators with madd; casts in the loop make GCC spill them.
 */
#if defined(KM_AVX512)
#include "simd/vector_avx512.h"
#elif defined(KM_AVX2)
#include "simd/vector_avx2.h"
#elif defined(KM_NEON)
#include "simd/vector_neon.h"
#else
#include "simd/vector_portable.h"
#endif

#ifndef KM_PERMUTE
INLINE vi least_i(vi a, vi b) { return (vi)choose(a < b, (vf)a, (vf)b); }
INLINE vi most_i(vi a, vi b) { return (vi)choose(a > b, (vf)a, (vf)b); }

INLINE int compress(int32_t *p, vi v, uint32_t keep) {
    int count = 0;
    UNROLL for (int i = 0; i < LANES; i++) p[count] = v[i], count += keep >> i & 1;
    return count;
}
#endif

#define SWAPPED(i, width) ((i) ^ (width) % LANES)
#define SWAPPED_HALF(i, width) ((i) ^ (width) % HALF)

/* Combines the lanes of v with `op`, halving each time; every lane ends up with the result. */
#define REDUCE(v, op)                                          \
    do {                                                       \
        if (LANES > 8) v = op(v, SHUFFLE(v, v, SWAPPED, 8));   \
        if (LANES > 4) v = op(v, SHUFFLE(v, v, SWAPPED, 4));   \
        v = op(v, SHUFFLE(v, v, SWAPPED, 2));                  \
        v = op(v, SHUFFLE(v, v, SWAPPED, 1));                  \
    } while (0)
#define PLUS(a, b) ((a) + (b))

/* Knuth's: adds a piece to `high`, and what rounding takes from that to `low`. For scalars and vectors. */
#define TWO_SUM(high, low, piece)                                     \
    do {                                                              \
        const __typeof__(high) sum = high + piece, part = sum - high; \
        low += (high - (sum - part)) + (piece - part);                \
        high = sum;                                                   \
    } while (0)

#define ZIP(i, high) (((i) & ~3) + ((i) >> 1 & 1) + ((i) & 1) * LANES + (high) * 2)
#define ZIP_PAIRS(i, high) (((i) & ~3) + ((i) & 1) + ((i) >> 1 & 1) * LANES + (high) * 2)
#define ZIP_HALF(i, high) (((i) & ~1) + ((i) & 1) * HALF + (high))

/* Four float32 columns of LANES rows, starting `offset` bytes into each row. */
INLINE void four_columns(const char *const *row, int64_t offset, vf column[4]) {
    vf a = quarters(row, 4, offset), b = quarters(row + 1, 4, offset);
    vf c = quarters(row + 2, 4, offset), d = quarters(row + 3, 4, offset);
    vf ab0 = SHUFFLE(a, b, ZIP, 0), ab1 = SHUFFLE(a, b, ZIP, 1);
    vf cd0 = SHUFFLE(c, d, ZIP, 0), cd1 = SHUFFLE(c, d, ZIP, 1);
    column[0] = SHUFFLE(ab0, cd0, ZIP_PAIRS, 0);
    column[1] = SHUFFLE(ab0, cd0, ZIP_PAIRS, 1);
    column[2] = SHUFFLE(ab1, cd1, ZIP_PAIRS, 0);
    column[3] = SHUFFLE(ab1, cd1, ZIP_PAIRS, 1);
}

/* Two float64 columns of HALF rows. */
INLINE void two_columns(const char *const *row, int64_t offset, vd column[2]) {
    vd a = (vd)quarters(row, 2, offset), b = (vd)quarters(row + 1, 2, offset);
    column[0] = SHUFFLE_HALF(a, b, ZIP_HALF, 0);
    column[1] = SHUFFLE_HALF(a, b, ZIP_HALF, 1);
}
