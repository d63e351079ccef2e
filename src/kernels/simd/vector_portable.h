/* The operations listed in simd/vector.h, for any processor. Compilers map them to its 128-bit instructions. */
#define KM_REGISTERS 16

#define MIN_LANE(i, unused) (a[i] < b[i] ? a[i] : b[i])
#define MAX_LANE(i, unused) (a[i] > b[i] ? a[i] : b[i])
#define SQRT_LANE(i, unused) __builtin_sqrtf(a[i])

INLINE vf madd(vf a, vf b, vf c) { return a * b + c; }
INLINE vd madd_d(vd a, vd b, vd c) { return a * b + c; }
INLINE vf vmin(vf a, vf b) { return (vf){EACH(MIN_LANE, 0)}; }
INLINE vf vmax(vf a, vf b) { return (vf){EACH(MAX_LANE, 0)}; }
INLINE vf vsqrt(vf a) { return (vf){EACH(SQRT_LANE, 0)}; }
INLINE vf narrow(vd a, vd b) { return (vf){(float)a[0], (float)a[1], (float)b[0], (float)b[1]}; }

INLINE uint32_t mask_bits(vi mask) {
    vi bits = mask & (vi){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

INLINE vd widen(const void *p) {
    float pair[2];
    memcpy(pair, p, sizeof pair);
    return (vd){pair[0], pair[1]};
}
