#ifdef __aarch64__
#define KM_TABLE km_neondot
#define KM_NAME "neondot"
#ifdef __clang__
#define KM_FEATURES "dotprod"
#else
#define KM_FEATURES "arch=armv8.2-a+dotprod"
#endif
#define KM_NEON
#define KM_DOTPROD
#include "target.h"
#endif
