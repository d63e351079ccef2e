/* Detects which instruction sets this processor and its operating system can run. */
#include "kernels.h"

extern const km_kernels km_portable, km_avx2, km_avxvnni, km_avx512, km_avx512vnni, km_neon, km_neondot;

#if defined(__x86_64__)
#include <cpuid.h>

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static int add_targets(const km_kernels **tables, int count) {
    const unsigned fma = 1u << 12, popcnt = 1u << 23, osxsave = 1u << 27, avx = 1u << 28; /* leaf 1, ecx */
    const unsigned avx2 = 1u << 5;                                                        /* leaf 7, ebx */
    const unsigned avx512 = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;                    /* the same: F, DQ, BW, VL */
    const unsigned avx512vnni = 1u << 11;                                                 /* leaf 7, ecx */
    const unsigned avxvnni = 1u << 4;                                                     /* leaf 7.1, eax */
    const unsigned ymm_saved = 0x6, zmm_saved = 0xe6;                                     /* XCR0 */
    unsigned subleaves, b7, c7, a, b, c, d, saved;

    if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, fma | popcnt | osxsave | avx)) return count;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has(saved, ymm_saved) || !__get_cpuid_count(7, 0, &subleaves, &b7, &c7, &d) || !has(b7, avx2)) return count;
    tables[count++] = &km_avx2;
    if (subleaves >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && has(a, avxvnni)) tables[count++] = &km_avxvnni;
    if (!has(saved, zmm_saved) || !has(b7, avx512)) return count;
    tables[count++] = &km_avx512;
    if (has(c7, avx512vnni)) tables[count++] = &km_avx512vnni;
    return count;
}

#elif defined(__aarch64__)
#ifdef __linux__
#include <sys/auxv.h>
#endif

static int add_targets(const km_kernels **tables, int count) {
    tables[count++] = &km_neon;
#if defined(__ARM_FEATURE_DOTPROD)
    tables[count++] = &km_neondot;
#elif defined(__linux__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) tables[count++] = &km_neondot;
#endif
    return count;
}

#else
static int add_targets(const km_kernels **tables, int count) { return (void)tables, count; }
#endif

int km_available(const km_kernels **tables) {
    tables[0] = &km_portable;
    return add_targets(tables, 1);
}
