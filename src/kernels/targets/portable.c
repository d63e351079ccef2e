#define KM_TABLE km_portable
#define KM_NAME "portable"
#define KM_BYTES 16
#include "target.h"
