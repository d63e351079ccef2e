/* The operations listed in simd/vector.h, for any processor. Compilers map them to its 128-bit instructions. */
#define KM_REGISTERS 16

#define LEAST(i, unused) (a[i] < b[i] ? a[i] : b[i])
#define MOST(i, unused) (a[i] > b[i] ? a[i] : b[i])
#define ROOT(i, unused) __builtin_sqrtf(a[i])

INLINE vf madd(vf a, vf b, vf c) { return a * b + c; }
INLINE vd madd_d(vd a, vd b, vd c) { return a * b + c; }
INLINE vf least(vf a, vf b) { return (vf){EACH(LEAST, 0)}; }
INLINE vf most(vf a, vf b) { return (vf){EACH(MOST, 0)}; }
INLINE vf root(vf a) { return (vf){EACH(ROOT, 0)}; }
INLINE vf narrow(vd a, vd b) { return (vf){(float)a[0], (float)a[1], (float)b[0], (float)b[1]}; }
INLINE vf quarters(const char *const *p, int s, int64_t o) { return (void)s, load(p[0] + o); }

INLINE uint32_t bits_of(vi mask) {
    vi bits = mask & (vi){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}
INLINE uint32_t below(vf a, vf b) { return bits_of(a < b); }

INLINE vd widen(const void *p) {
    float pair[2];
    memcpy(pair, p, sizeof pair);
    return (vd){pair[0], pair[1]};
}
