/* All kernels, for one instruction set. The including file names the table (KM_TABLE), gives its name (KM_NAME) and the
 * processor features that it needs (KM_FEATURES), and sets what vector.h asks for. */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "kernels.h"

#if defined(KM_AVX512) || defined(KM_AVX2)
#include <immintrin.h>
#elif defined(KM_NEON)
#include <arm_neon.h>
#endif

#define PRAGMA_TEXT(text) _Pragma(#text)
#define PRAGMA(text) PRAGMA_TEXT(text)
#if defined(KM_FEATURES) && defined(__clang__)
PRAGMA(clang attribute push(__attribute__((target(KM_FEATURES))), apply_to = function))
#elif defined(KM_FEATURES)
PRAGMA(GCC target(KM_FEATURES))
#endif

#include "vector.h"

#include "reading.h"
#include "referee.h"
#include "sums.h"

#include "bounds.h"
#include "float32_screen.h"
#ifdef KM_INT8
#include "int8_screen.h"
#endif

#if defined(KM_FEATURES) && defined(__clang__)
#pragma clang attribute pop
#endif

const km_kernels KM_TABLE = {
    .name = KM_NAME,
    .lanes = LANES,
    .step = STEP,
    .convert = convert,
    .read = read_points,
    .survey = survey,
    .measure = measure,
    .squares = squares,
    .transpose = transpose,
    .tabulate = tabulate,
    .savings = savings,
    .transfer = transfer,
    .divide = divide,
    .rank = rank,
    .shortlist = shortlist,
#ifdef KM_INT8
    .center_limit = CENTER_LIMIT,
    .center_bias = CENTER_BIAS,
    .quantize = quantize,
    .loosen = loosen,
    .overlaps = overlaps,
    .bound = bound,
    .collect = collect,
#endif
};
