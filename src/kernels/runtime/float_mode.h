/* Reading and setting a thread's floating-point mode.
 *
 * The error bounds and the reproducibility of results assume IEEE's standard mode: rounding to nearest, subnormal
 * numbers kept, and no traps. Other libraries change it; one that was linked for fast math turns flush-to-zero on just
 * by being loaded. The registers are read directly because fegetenv and fesetenv would add a tenth to the time of a
 * one-row call, and because FE_DFL_ENV leaves flush-to-zero on in old C libraries. */
#ifndef KM_FLOAT_MODE_H
#define KM_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)
/* A mode holds the control bits of MXCSR in its low 16 bits. Above them are the rounding bits of the x87 control word,
 * which apply to long double. */
enum { KM_STANDARD_FLOATS = 0x1f80, KM_SSE_CONTROLS = 0xffc0, KM_X87_ROUNDING = 0x0c00 };

static inline void km_read_controls(uint32_t *sse, uint16_t *x87) {
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(*sse), "=m"(*x87));
}

static inline uint64_t km_get_floats(void) {
    uint32_t sse;
    uint16_t x87;
    km_read_controls(&sse, &x87);
    return (sse & KM_SSE_CONTROLS) | (uint64_t)(x87 & KM_X87_ROUNDING) << 16;
}

static inline void km_set_floats(uint64_t mode) {
    uint32_t sse;
    uint16_t x87;
    km_read_controls(&sse, &x87);
    sse = (sse & ~(uint32_t)KM_SSE_CONTROLS) | (mode & KM_SSE_CONTROLS);
    x87 = (uint16_t)((x87 & ~KM_X87_ROUNDING) | mode >> 16);
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87) : "memory");
}

#elif defined(__aarch64__)
enum { KM_STANDARD_FLOATS = 0 };

static inline uint64_t km_get_floats(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void km_set_floats(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

#else
#include <fenv.h>
enum { KM_STANDARD_FLOATS = FE_TONEAREST };

static inline uint64_t km_get_floats(void) { return (uint64_t)fegetround(); }
static inline void km_set_floats(uint64_t mode) { fesetround((int)mode); }
#endif

/* Sets the standard mode, and returns the one that the thread had. */
static inline uint64_t km_standard_floats(void) {
    const uint64_t mode = km_get_floats();
    if (mode != KM_STANDARD_FLOATS) km_set_floats(KM_STANDARD_FLOATS);
    return mode;
}

/* Restores the mode that km_standard_floats returned. If that was the standard mode, nothing is written: the thread
 * still has it, unless a callback has changed it on purpose. */
static inline void km_restore_floats(uint64_t mode) {
    if (mode != KM_STANDARD_FLOATS) km_set_floats(mode);
}

#endif
