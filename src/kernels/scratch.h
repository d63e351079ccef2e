/* The sizes of the buffers that callers allocate for the kernels. Each size is enough for every target.
 *
 * Throughout, d is the number of columns and k the number of centers. Sizes count floats unless they say otherwise.
 */
#ifndef KM_SCRATCH_H
#define KM_SCRATCH_H

#include "kernels.h"

/* Scratch for the float32 and int16 screens on dense rows. `float32_candidates` needs the most. For each row of a tile
 * it holds d packed values, k estimates, the estimates of a last step of centers that overshoots k (fewer than
 * KM_TILE), and the n_nearest smallest estimates. */
static inline int64_t km_float32_scratch_size(int64_t d, int64_t k, int64_t n_nearest) {
    return (d + k + KM_TILE + n_nearest) * KM_TILE;
}

/* The same for sparse rows, which are screened one at a time. Under prices a center has two estimates.
 *
 * If some columns are centered, the packed row and the list
 * of its columns each take up to `centered_values` entries: the most values that a row stores, plus the number of
 * centered columns. If none is centered, pass 0. */
static inline int64_t km_sparse_scratch_size(int64_t d, int64_t k, int64_t n_nearest, int64_t centered_values) {
    return d + 2 * (k + KM_TILE) + n_nearest + 2 * centered_values;
}

/* The int32 entries from one row's list to the next in the output of `float32_candidates`. A list has up to k entries.
 * The lists are filled side by side, and an odd pitch spreads them over the cache sets. */
static inline int64_t km_candidates_pitch(int64_t k) { return k | 1; }

/* The int16 entries for a block of rows with `codes` codes in all. `int16_quantize` writes, and `int16_nearest` reads,
 * fewer than KM_MAX_LANES codes past the last row. One more cache line holds those, and with whole cache lines, threads
 * that write neighboring blocks do not share one. */
static inline int64_t km_int16_block_size(int64_t codes) {
    return KM_ROUND_UP(codes, KM_CACHE_LINE / 2) + KM_CACHE_LINE / 2; /* a code has 2 bytes */
}

/* km_kdtree.pitch for a tree of up to `rows` rows. The kernels touch fewer than KM_TILE entries past the last row; the
 * second KM_TILE is spare. If `rows` is a multiple of KM_TILE, the last term makes the pitch an odd number of cache
 * lines, so that a row's columns fall into different cache sets. */
static inline int64_t km_kdtree_pitch(int64_t rows) { return rows + 2 * KM_TILE + KM_CACHE_LINE / 4; }

/* km_kdtree.max_nodes: the root, and two nodes for each split. There are as many splits as leaves, less one, and this
 * allows for leaves that are a third full on average. It is a budget: `kdtree_build` stops splitting when it is
 * spent. */
static inline int64_t km_kdtree_max_nodes(int64_t rows, int64_t leaf_size) { return 1 + 2 * 3 * rows / leaf_size; }

/* Scratch for `kdtree_build` and `kdtree_assign`. The first needs (d + 1) * pitch, to partition the columns and the row
 * numbers. The second needs `pitch` for the changed labels, and then a stack of candidate lists with d + 1 arrays each.
 *
 * A list takes the space of the list that it was pruned from. Of those with more than KM_TILE centers, each one on the
 * stack is shorter than the last by at least one part in KM_KDTREE_SHRINK, so they add up to at most KM_KDTREE_SHRINK *
 * k. The list being written takes up to k more. A short list, or a long list's padding, takes at most 2 * KM_TILE, and
 * there are at most KM_KDTREE_DEPTH + 1 lists; one more is spare. */
static inline int64_t km_kdtree_scratch_size(int64_t d, int64_t pitch, int64_t k) {
    return (d + 1) * (pitch + (KM_KDTREE_SHRINK + 1) * k + 2 * KM_TILE * (KM_KDTREE_DEPTH + 2));
}

/* Scratch for `int8_renew_bounds` and `int8_candidates`, for groups of up to `slots` slots. They work on at most
 * KM_MAX_LANES rows at a time. A row has three arrays of at most `slots` values: its coarse estimates, its fine
 * estimates, and one vector of their minima. */
static inline int64_t km_int8_scratch_size(int64_t slots) { return 3 * KM_MAX_LANES * slots; }

/* Scratch for `int8_quantize_rows`, which packs KM_QUANTIZE_ROWS padded rows at a time. `int8_quantize_center` needs
 * less: one padded row and its codes. */
static inline int64_t km_quantize_scratch_size(int64_t d) { return KM_QUANTIZE_ROWS * KM_ROUND_UP(d, KM_PAD); }

/* Scratch for `project_codes`, which holds the codes of KM_MAX_LANES rows as int16. */
static inline int64_t km_image_scratch_size(int64_t d) { return KM_ROUND_UP(d, KM_OCTET) / 2 * KM_MAX_LANES; }

/* The images of a block of rows. Each has its pairs of entries, its squared length and its error. */
static inline int64_t km_images_size(int64_t rows) { return KM_ROUND_UP(rows, KM_IMAGE_TILE) * (KM_MAX_IMAGE / 2 + 2); }

/* The bytes of km_int8_centers.codes for each slot: the center's codes, and before them one more octet that holds the
 * two int32 starting values of its dot product. */
static inline int64_t km_int8_slot_bytes(int64_t octets) { return KM_OCTET * (octets + 1); }

#endif
