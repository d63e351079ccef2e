#ifdef __x86_64__
#define KM_TABLE km_avx2
#define KM_NAME "avx2"
#define KM_FEATURES "avx2,fma,popcnt"
#define KM_AVX2
#include "target.h"
#endif
