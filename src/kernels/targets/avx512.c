#ifdef __x86_64__
#define KM_TABLE km_avx512
#define KM_NAME "avx512"
#define KM_FEATURES "avx2,fma,popcnt,avx512f,avx512bw,avx512dq,avx512vl"
#define KM_AVX512
#include "target.h"
#endif
