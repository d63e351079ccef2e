/* The operations listed in simd/vector.h, for AVX2 with FMA. */
#define KM_REGISTERS 16
#define KM_VECTOR_REGISTER "+x"

INLINE vf madd(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vd madd_d(vd a, vd b, vd c) { return _mm256_fmadd_pd(a, b, c); }
INLINE vf vmin(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf vmax(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf vsqrt(vf a) { return _mm256_sqrt_ps(a); }
INLINE uint32_t less_bits(vf a, vf b) { return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)); }
INLINE uint32_t mask_bits(vi mask) { return (uint32_t)_mm256_movemask_ps((__m256)mask); }
INLINE vd widen(const void *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
INLINE vf narrow(vd a, vd b) { return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a)); }

INLINE vf load_quarters(const char *const *p, int s, int64_t o) {
    return _mm256_set_m128(_mm_loadu_ps((const float *)(p[s] + o)), _mm_loadu_ps((const float *)(p[0] + o)));
}

/* The dot products are in assembly because GCC 12 copies the accumulators back and forth around the intrinsics. */
#define KM_INT8
#ifdef KM_VNNI
enum { MAX_CENTER_CODE = 127, ROW_BIAS = 128 };
INLINE vi dot_int8(vi sum, vi row, vi centers) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(row), "x"(centers));
    return sum;
}

typedef vi code_sum;
INLINE code_sum add_code_products(code_sum sum, vi center, vi row) { return dot_int8(sum, center, row); }
INLINE vi widen_code_sum(code_sum sum) { return sum; }
#else
#define KM_CHAIN 4 /* octets whose products are added in int16; see assign/int8_gemm.h */
/* Centers get seven bits, so that the int16 sum of two products cannot saturate: 2 * 255 * 63 < 2^15. */
enum { MAX_CENTER_CODE = 63, ROW_BIAS = 128 };
INLINE vi pair_sums(vi row, vi centers) {
    vi pairs;
    __asm__("vpmaddubsw %2, %1, %0" : "=x"(pairs) : "x"(row), "x"(centers));
    return pairs;
}

INLINE vi add_pair_sums(vi sum, vi row, vi centers) {
    vi pairs;
    __asm__("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+x"(sum), "=&x"(pairs) : "x"(row), "x"(centers));
    return sum;
}

INLINE vi widen_pair_sums(vi pairs) {
    __asm__("vpmaddwd %1, %0, %0" : "+x"(pairs) : "x"(splat_i(0x10001))); /* multiplies both int16 by 1 */
    return pairs;
}

INLINE vi dot_int8(vi sum, vi row, vi centers) { return sum + widen_pair_sums(pair_sums(row, centers)); }

typedef vs code_sum;
INLINE code_sum add_code_products(code_sum sum, vi center, vi row) {
    vi pairs;
    __asm__("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+x"(sum), "=&x"(pairs) : "x"(center), "x"(row));
    return sum;
}

INLINE vi widen_code_sum(code_sum sum) { return widen_pair_sums((vi)sum); }
#endif

INLINE vf load_int8(const int8_t *p) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)p))); }

INLINE void store_int8(int8_t *p, vi v) {
    v &= 255;
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1));
    _mm_storel_epi64((__m128i *)p, _mm_packus_epi16(shorts, shorts));
}

#define KM_INT16
INLINE void store_int16(int16_t *p, vi v) {
    v &= 65535;
    _mm_storeu_si128((__m128i *)p,
                     _mm_packus_epi32(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1)));
}

INLINE vf dot_int16(vf sum, vf a, vf b) {
#ifdef KM_VNNI
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#else
    vf products;
    __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sum), "=&x"(products) : "x"(a), "x"(b));
#endif
    return sum;
}

#define KM_PERMUTE
INLINE vf permute(vf v, vi index) { return _mm256_permutevar8x32_ps(v, (__m256i)index); }
INLINE vi vmin_i(vi a, vi b) { return (vi)_mm256_min_epi32((__m256i)a, (__m256i)b); }
INLINE vi vmax_i(vi a, vi b) { return (vi)_mm256_max_epi32((__m256i)a, (__m256i)b); }

INLINE int compress(int32_t *p, vi v, uint32_t keep) {
    /* For each 4-bit mask, the positions of its set bits, one in each byte. */
    static const uint32_t positions[16] = {0x0, 0x0,   0x1,   0x100,   0x2,   0x200,   0x201,   0x20100,
                                           0x3, 0x300, 0x301, 0x30100, 0x302, 0x30200, 0x30201, 0x3020100};
    uint64_t upper = positions[keep >> 4] + 0x04040404u;
    uint64_t order = positions[keep & 15] | upper << 8 * __builtin_popcount(keep & 15);
    __m256i lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)order));
    _mm256_storeu_si256((__m256i *)p, _mm256_permutevar8x32_epi32((__m256i)v, lanes));
    return __builtin_popcount(keep);
}
