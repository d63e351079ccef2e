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

#define BYTE_LANE(i, unused) p[i]

INLINE vf load_int8(const int8_t *p) { return __builtin_convertvector((vi){EACH(BYTE_LANE, 0)}, vf); }
INLINE void store_int8(int8_t *p, vi v) { UNROLL for (int i = 0; i < LANES; i++) p[i] = (int8_t)v[i]; }

typedef vi code_sum;
INLINE vi widen_code_sum(code_sum sum) { return sum; }

/* Multiplies the even and the odd bytes in int16, and then adds both halves of each int32. */
INLINE code_sum add_code_products(code_sum sum, vi center, vi row) {
    typedef int16_t shorts __attribute__((vector_size(KM_BYTES)));
    const shorts even = (shorts)((vs)row << 8) >> 8, odd = (shorts)row >> 8;
    const vi pairs = (vi)(((shorts)center & 255) * even + ((shorts)center >> 8) * odd);
    return sum + (pairs >> 16) + ((pairs & 32767) - (pairs & 32768));
}
