/* All kernels, for one instruction set. The including file names the table (KM_TABLE), gives its name (KM_NAME) and the
 * processor features that it needs (KM_FEATURES), and sets what simd/vector.h asks for. */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "kernels.h"
#include "runtime/pool.h"
#include "scratch.h"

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

#include "simd/vector.h"

#include "data/sparse_rows.h"

#include "data/read_rows.h"
#include "data/referee.h"
#include "query/ranking.h"
#include "update/exact_sums.h"

#include "assign/error_bounds.h"
#include "assign/filters.h"
#include "balanced/shortest_path.h"
#include "query/dot_products.h"
#include "seeding/kmeans_plusplus.h"
#include "assign/few_rows_screen.h"
#include "assign/sparse_screen.h"
#include "assign/float32_screen.h"
#include "assign/kdtree.h"
#include "assign/kdtree_screen.h"
#ifdef KM_INT8
#include "assign/quantize.h"
#include "assign/int8_gemm.h"
#include "assign/lazy_bounds.h"
#include "assign/int8_screen.h"
#endif

#if defined(KM_FEATURES) && defined(__clang__)
#pragma clang attribute pop
#endif

const km_kernels KM_TABLE = {
    .name = KM_NAME,
    .lanes = LANES,
    .step = STEP,
    .locate_rows = locate_rows,
    .convert_rows = convert_rows,
    .read_points = read_points,
    .scan_values = scan_values,
    .squared_norm = squared_norm,
    .tabulate_sparse = tabulate_sparse,
    .measure = measure,
    .measure_row = measure_row,
    .sort_positions = sort_positions,
    .select_nearest = select_nearest,
    .inverse_norms = inverse_norms,
    .transpose = transpose,
    .tabulate = tabulate,
    .sum_values = sum_values,
    .max_value = max_value,
    .list_beyond_reach = list_beyond_reach,
    .sum_savings = sum_savings,
    .relax = relax,
    .expanded_distances = expanded_distances,
    .few_rows_distances = few_rows_distances,
    .float32_lower_bounds = float32_lower_bounds,
    .closest = closest,
    .update_mean = update_mean,
    .move_rows = move_rows,
    .divide_sums = divide_sums,
    .shrink_margins = shrink_margins,
    .raise_upper_bounds = raise_upper_bounds,
    .list_overlaps = list_overlaps,
    .list_changes = list_changes,
    .keep_contested = keep_contested,
    .float32_nearest = float32_nearest,
    .float32_candidates = float32_candidates,
    .kdtree_add_rows = kdtree_add_rows,
    .kdtree_build = kdtree_build,
    .kdtree_assign = kdtree_assign,
#ifdef KM_INT16
    .int16_quantize = int16_quantize,
    .int16_nearest = int16_nearest,
#endif
#ifdef KM_INT8
    .int8_quantize_rows = int8_quantize_rows,
    .int8_quantize_center = int8_quantize_center,
    .age_bounds = age_bounds,
    .list_expired = list_expired,
    .int8_renew_bounds = int8_renew_bounds,
    .int8_candidates = int8_candidates,
#endif
};
