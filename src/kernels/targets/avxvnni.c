#ifdef __x86_64__
#define KM_TABLE km_avxvnni
#define KM_NAME "avxvnni"
#define KM_FEATURES "avx2,fma,popcnt"
#define KM_AVX2
#define KM_VNNI
#include "target.h"
#endif
