/* Compiles all kernels for one instruction set, and fills their table.
 *
 * The including file in targets/ defines the table's symbol (KM_TABLE), its name (KM_NAME), the processor features that
 * it needs (KM_FEATURES), and the instruction set for simd/vector.h. The headers below are not self-contained: each may
 * use those before it. */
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

#include "data/batch.h"
#include "data/sparse_rows.h"
#include "data/read_rows.h"
#include "data/referee.h"
#include "update/exact_sums.h"
#include "update/running_mean.h"

#include "assign/error_bounds.h"
#include "assign/filters.h"
#include "assign/label_lists.h"
#include "assign/few_rows_screen.h"
#include "assign/sparse_screen.h"
#include "assign/float32_screen.h"
#include "assign/candidates.h"
#include "assign/priced_candidates.h"
#include "assign/kdtree.h"
#include "assign/kdtree_screen.h"
#ifdef KM_INT8
#include "assign/quantize.h"
#include "assign/int8_gemm.h"
#include "assign/lazy_bounds.h"
#include "assign/int8_screen.h"
#endif
#if defined(KM_INT8) && defined(KM_INT16)
#include "assign/projected_bounds.h"
#endif

#include "minibatch/codes.h"
#include "minibatch/short_lists.h"
#include "minibatch/running_clusters.h"
#include "query/dot_products.h"
#include "query/ranking.h"
#include "seeding/kmeans_plusplus.h"
#include "seeding/two_means.h"

#if defined(KM_FEATURES) && defined(__clang__)
#pragma clang attribute pop
#endif

/* Every kernel has the name of its entry in the table. */
#define ENTRY(kernel) .kernel = kernel

const km_kernels KM_TABLE = {
    .name = KM_NAME, .lanes = LANES, .step = STEP,
    ENTRY(locate_rows), ENTRY(convert_rows), ENTRY(read_points), ENTRY(scan_values), ENTRY(squared_norm),
    ENTRY(tabulate_sparse), ENTRY(measure), ENTRY(measure_row), ENTRY(inverse_norms), ENTRY(transpose), ENTRY(tabulate),
    ENTRY(project_rows), ENTRY(sum_values), ENTRY(max_value), ENTRY(closest), ENTRY(sort_positions), ENTRY(select_nearest),
    ENTRY(update_mean), ENTRY(move_rows), ENTRY(divide_sums), ENTRY(shrink_margins), ENTRY(raise_upper_bounds),
    ENTRY(list_overlaps), ENTRY(list_changes), ENTRY(keep_contested), ENTRY(list_beyond_reach), ENTRY(sum_savings),
    ENTRY(expanded_distances), ENTRY(few_rows_distances), ENTRY(float32_lower_bounds),
    ENTRY(float32_nearest), ENTRY(float32_candidates), ENTRY(kdtree_add_rows), ENTRY(kdtree_build),
    ENTRY(kdtree_assign), ENTRY(encode_row), ENTRY(encode_point), ENTRY(dot_floats), ENTRY(score_list),
    ENTRY(choose_best), ENTRY(select_lowest), ENTRY(absorb_rows),
#ifdef KM_INT16
    ENTRY(int16_quantize), ENTRY(int16_nearest), ENTRY(int16_candidates),
#endif
#ifdef KM_INT8
    ENTRY(int8_quantize_rows), ENTRY(int8_quantize_center), ENTRY(age_bounds), ENTRY(list_expired),
    ENTRY(int8_renew_bounds), ENTRY(int8_candidates),
#endif
#if defined(KM_INT8) && defined(KM_INT16)
    ENTRY(project_codes), ENTRY(projected_bounds),
#endif
};
