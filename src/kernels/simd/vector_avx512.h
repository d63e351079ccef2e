/* The operations listed in simd/vector.h, for AVX-512. */
#define KM_REGISTERS 32
#define KM_VECTOR_REGISTER "+v"

INLINE vf madd(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vd madd_d(vd a, vd b, vd c) { return _mm512_fmadd_pd(a, b, c); }
INLINE vf vmin(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf vmax(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf vsqrt(vf a) { return _mm512_sqrt_ps(a); }
INLINE uint32_t less_bits(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
INLINE uint32_t mask_bits(vi mask) { return _mm512_movepi32_mask((__m512i)mask); }
INLINE vd widen(const void *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }

INLINE vf narrow(vd a, vd b) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}

INLINE vf load_quarters(const char *const *p, int s, int64_t o) {
    __m512 v = _mm512_castps128_ps512(_mm_loadu_ps((const float *)(p[0] + o)));
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(p[s] + o)), 1);
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(p[2 * s] + o)), 2);
    return _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(p[3 * s] + o)), 3);
}

#define KM_INT8
#ifdef KM_VNNI
enum { MAX_CENTER_CODE = 127, ROW_BIAS = 128 };
/* In assembly because GCC 12 copies the accumulator to another register and back around the intrinsic. */
INLINE vi dot_int8(vi sum, vi row, vi centers) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(row), "v"(centers));
    return sum;
}

typedef vi code_sum;
INLINE code_sum add_code_products(code_sum sum, vi center, vi row) { return dot_int8(sum, center, row); }
INLINE vi widen_code_sum(code_sum sum) { return sum; }
#else
/* Centers get seven bits, so that the int16 sum of two products cannot saturate: 2 * 255 * 63 < 2^15. */
enum { MAX_CENTER_CODE = 63, ROW_BIAS = 128 };
INLINE vi dot_int8(vi sum, vi row, vi centers) {
    return sum + (vi)_mm512_madd_epi16(_mm512_maddubs_epi16((__m512i)row, (__m512i)centers), _mm512_set1_epi16(1));
}

typedef vs code_sum;
INLINE code_sum add_code_products(code_sum sum, vi center, vi row) {
    return sum + (vs)_mm512_maddubs_epi16((__m512i)center, (__m512i)row);
}

INLINE vi widen_code_sum(code_sum sum) { return (vi)_mm512_madd_epi16((__m512i)sum, _mm512_set1_epi16(1)); }
#endif

INLINE vf load_int8(const int8_t *p) { return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)p))); }

INLINE void store_int8(int8_t *p, vi v) { _mm_storeu_si128((__m128i *)p, _mm512_cvtepi32_epi8((__m512i)v)); }

#define KM_INT16
INLINE void store_int16(int16_t *p, vi v) { _mm256_storeu_si256((__m256i *)p, _mm512_cvtepi32_epi16((__m512i)v)); }

INLINE vf dot_int16(vf sum, vf a, vf b) {
#ifdef KM_VNNI
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
    sum = (vf)((vi)sum + (vi)_mm512_madd_epi16((__m512i)a, (__m512i)b));
    __asm__("" : KM_VECTOR_REGISTER(sum));
#endif
    return sum;
}

#define KM_PERMUTE
INLINE vf permute(vf v, vi index) { return _mm512_permutexvar_ps((__m512i)index, v); }
INLINE vi vmin_i(vi a, vi b) { return (vi)_mm512_min_epi32((__m512i)a, (__m512i)b); }
INLINE vi vmax_i(vi a, vi b) { return (vi)_mm512_max_epi32((__m512i)a, (__m512i)b); }

INLINE int compress(int32_t *p, vi v, uint32_t keep) {
    _mm512_storeu_si512(p, _mm512_mask_compress_epi32((__m512i)v, (__mmask16)keep, (__m512i)v));
    return __builtin_popcount(keep);
}
