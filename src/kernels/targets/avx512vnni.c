#ifdef __x86_64__
#define KM_TABLE km_avx512vnni
#define KM_NAME "avx512vnni"
#define KM_FEATURES "avx2,fma,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni"
#define KM_AVX512
#define KM_VNNI
#include "target.h"
#endif
