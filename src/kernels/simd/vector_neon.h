/* The operations listed in simd/vector.h, for 64-bit Arm. */
#define KM_REGISTERS 32
#define KM_VECTOR_REGISTER "+w"

INLINE vf madd(vf a, vf b, vf c) { return (vf)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b); }
INLINE vd madd_d(vd a, vd b, vd c) { return (vd)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b); }
INLINE vf vmin(vf a, vf b) { return (vf)vminq_f32((float32x4_t)a, (float32x4_t)b); }
INLINE vf vmax(vf a, vf b) { return (vf)vmaxq_f32((float32x4_t)a, (float32x4_t)b); }
INLINE vf vsqrt(vf a) { return (vf)vsqrtq_f32((float32x4_t)a); }
INLINE uint32_t mask_bits(vi mask) { return vaddvq_u32((uint32x4_t)(mask & (vi){1, 2, 4, 8})); }
INLINE vd widen(const void *p) { return (vd)vcvt_f64_f32(vreinterpret_f32_u8(vld1_u8(p))); }
INLINE vf narrow(vd a, vd b) { return (vf)vcvt_high_f32_f64(vcvt_f32_f64((float64x2_t)a), (float64x2_t)b); }

#ifdef KM_DOTPROD
#define KM_INT8
enum { MAX_CENTER_CODE = 127, ROW_BIAS = 0 };

/* In assembly because older compilers declare the intrinsic only if the whole build requires the extension. */
INLINE vi dot_int8(vi sum, vi row, vi centers) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(centers), "w"(row));
    return sum;
}
#endif

typedef vi code_sum;
INLINE vi widen_code_sum(code_sum sum) { return sum; }

INLINE code_sum add_code_products(code_sum sum, vi center, vi row) {
#ifdef KM_DOTPROD
    return dot_int8(sum, center, row);
#else
    const int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)center), vget_low_s8((int8x16_t)row));
    return (vi)vpadalq_s16((int32x4_t)sum, vmlal_high_s8(low, (int8x16_t)center, (int8x16_t)row));
#endif
}

INLINE vf load_int8(const int8_t *p) {
    int32_t four;
    memcpy(&four, p, LANES);
    return (vf)vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(four))))));
}

INLINE void store_int8(int8_t *p, vi v) {
    int16x4_t shorts = vmovn_s32((int32x4_t)v);
    int8x8_t bytes = vmovn_s16(vcombine_s16(shorts, shorts));
    memcpy(p, &bytes, LANES);
}
