#define KM_TABLE km_portable
#define KM_NAME "portable"
#include "target.h"
