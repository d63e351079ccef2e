#ifdef __aarch64__
#define KM_TABLE km_neon
#define KM_NAME "neon"
#define KM_NEON
#include "target.h"
#endif
