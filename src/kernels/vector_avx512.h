/* The operations listed in vector.h, for AVX-512. */
#define KM_REGISTERS 32

INLINE vf madd(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf least(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf most(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf root(vf a) { return _mm512_sqrt_ps(a); }
INLINE uint32_t below(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
INLINE vd widen(const void *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }

INLINE vf narrow(vd a, vd b) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}

INLINE vf quarters(const char *const *p, int s, int64_t o) {
    __m512 v = _mm512_castps128_ps512(_mm_loadu_ps((const float *)(p[0] + o)));
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(p[s] + o)), 1);
    v = _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(p[2 * s] + o)), 2);
    return _mm512_insertf32x4(v, _mm_loadu_ps((const float *)(p[3 * s] + o)), 3);
}

#define KM_INT8
#ifdef KM_VNNI
enum { CENTER_LIMIT = 127, CENTER_BIAS = 128 };
/* In assembly because GCC 12 copies the accumulator to another register and back around the intrinsic. */
INLINE vi dot(vi sum, vi centers, vi row) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(centers), "v"(row));
    return sum;
}
#else
enum { CENTER_LIMIT = 63, CENTER_BIAS = 64 }; /* seven bits, so that a pair of products cannot saturate */
INLINE vi dot(vi sum, vi centers, vi row) {
    return sum + (vi)_mm512_madd_epi16(_mm512_maddubs_epi16((__m512i)centers, (__m512i)row), _mm512_set1_epi16(1));
}
#endif

INLINE void to_bytes(int8_t *p, vi v) { _mm_storeu_si128((__m128i *)p, _mm512_cvtepi32_epi8((__m512i)v)); }

INLINE int compress(int32_t *p, vi v, uint32_t keep) {
    _mm512_storeu_si512(p, _mm512_mask_compress_epi32((__m512i)v, (__mmask16)keep, (__m512i)v));
    return __builtin_popcount(keep);
}
