/* All kernels, for one instruction set. The including file names the table (KM_TABLE), gives its name (KM_NAME) and the
 * processor features that it needs (KM_FEATURES), and sets what vector.h asks for. */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "kernels.h"
#include "pool.h"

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

#include "sparse.h"

#include "reading.h"
#include "referee.h"
#include "ranking.h"
#include "sums.h"

#include "bounds.h"
#include "lists.h"
#include "prices.h"
#include "products.h"
#include "seeding.h"
#include "glance.h"
#include "sparse_screen.h"
#include "tile_screen.h"
#include "cell_tree.h"
#include "cell_screen.h"
#ifdef KM_INT8
#include "codes.h"
#include "panels.h"
#include "stamps.h"
#include "group_screen.h"
#endif

#if defined(KM_FEATURES) && defined(__clang__)
#pragma clang attribute pop
#endif

const km_kernels KM_TABLE = {
    .name = KM_NAME,
    .lanes = LANES,
    .step = STEP,
    .locate = locate,
    .convert = convert,
    .read = read_points,
    .survey = survey,
    .square_length = square_length,
    .tabulate_stored = tabulate_stored,
    .measure = measure,
    .measure_row = measure_row,
    .places = places,
    .select = select_least,
    .unit_factors = unit_factors,
    .transpose = transpose,
    .tabulate = tabulate,
    .total = total,
    .largest = largest,
    .beyond = beyond,
    .gains = gains,
    .relax = relax,
    .expand = expand,
    .glance = glance,
    .floors = floors,
    .closest = closest,
    .approach = approach,
    .transfer = transfer,
    .divide = divide,
    .narrow_margins = narrow_margins,
    .raise_bounds = raise_bounds,
    .overlaps = overlaps,
    .changes = changes,
    .contested = contested,
    .rank = rank,
    .shortlist = shortlist,
    .plant = plant,
    .grow = grow,
    .descend = descend,
#ifdef KM_INT16
    .round_to_words = round_to_words,
    .rank_words = rank_words,
#endif
#ifdef KM_INT8
    .quantize = quantize,
    .interleave = interleave,
    .age = age,
    .expired = expired,
    .bound = bound,
    .collect = collect,
#endif
};
