/* The interface of the SIMD kernels: the structs that they read, and the table through which Cython calls them.
 *
 * Kernels keep no state and allocate nothing. target.h is compiled once for each instruction set and fills one table.
 *
 * The referee is the exact float64 distance, and a screen is a cheap estimate of it with a proven error bound. A raw
 * distance is a sum of squares, or of magnitudes under L1. A variable called `norm` holds a point's raw distance from
 * the origin, so it is a squared length except under L1. */
#ifndef KM_KERNELS_H
#define KM_KERNELS_H

#include <stdint.h>

#define KM_ROUND_UP(n, multiple) (((n) + (multiple) - 1) / (multiple) * (multiple))

enum {
    KM_CACHE_LINE = 64,      /* bytes */
    KM_MAX_LANES = 16,       /* the float32 values in the widest vector of any target */
    KM_OVERREAD = 128,       /* kernels load up to two whole vectors, so this many bytes after a row must be readable */
    KM_TILE = 32,            /* the rows in the largest tile of any target; lists are padded to a multiple of this */
    KM_BATCH = 256,          /* the maximum number of rows in a batch */
    KM_PAD = 16,             /* per-column arrays are padded with zeros to a multiple of this */
    KM_PARTS = 8,            /* the referee's partial sums; float64 points are zero-padded to a multiple of this */
    KM_GAIN_SHIFT = 12,      /* in a list from `sum_savings`, the row number takes this many low bits */
    KM_PRODUCT_ROWS = 6,     /* the points that `expanded_distances` takes at a time */
    KM_FEW_ROWS_STEP = 4,    /* the centers that `few_rows_distances` takes at a time */
    KM_KDTREE_COLUMNS = 4,   /* the maximum number of columns in a k-d tree */
    KM_KDTREE_DEPTH = 40,    /* the maximum number of splits from its root to a leaf */
    KM_KDTREE_SHRINK = 4,    /* a long list of candidates is replaced once it is shorter by one part in this many */
    KM_MAX_IMAGE = 32,       /* the most entries in an image; see assign/projected_bounds.h */
    KM_IMAGE_RADIUS = 4,     /* no image is longer than this, in packed units */
    KM_IMAGE_STEPS = 4000,   /* the int16 steps in a packed unit. Twice a squared distance between images fits in int32 */
    KM_IMAGE_TILE = 64,      /* the images of a block's rows are padded to a multiple of this */
    KM_MAX_CHOICES = 8,      /* the most centers that a row can ask for under prices */
    KM_INT16_RADIUS = 32000, /* no point in int16 is longer, so that half a squared distance fits in int32 */
    KM_QUANTIZE_ROWS = 4,    /* the rows that `int8_quantize_rows` takes at a time */
    KM_OCTET = 8,            /* the columns that the int8 dot product takes at a time */
    KM_GROUP = 16,           /* a group of centers has a multiple of this many slots */
    KM_STAMPS = 8,           /* the sweeps after which a stamp is reused; see assign/lazy_bounds.h */
    KM_CODE_PAD = 64,        /* the mini-batch search pads its codes and its float32 points to a multiple of this */
    KM_LIST_ROWS = 32        /* the rows that `score_list` takes at a time */
};

typedef enum { KM_FLOAT64, KM_FLOAT32, KM_FLOAT16, KM_BFLOAT16, KM_UINT8, KM_SINT8 } km_type;

/* The columns in which a sparse row stores values, ascending. */
typedef struct {
    const int32_t *column;
    int64_t count;
} km_sparse_row;

/* Some rows, each contiguous in memory. `row` and `inverse_norm` must be readable up to a multiple of KM_TILE, and the
 * padding of `row` must repeat a valid entry. */
typedef struct {
    const char **row;
    double *inverse_norm; /* under cosine, the factor that gives each row length 1; otherwise NULL */
    int count;
    int float64; /* whether the values are float64 rather than float32 */
    int64_t d;
    int scattered;         /* whether the rows come from all over the input, which makes prefetching worthwhile */
    km_sparse_row *sparse; /* NULL for dense rows; otherwise each row's columns, and `row` has only the stored values */
} km_batch;

/* Padded float64 points, and how distances to them are measured. */
typedef struct {
    double *values;
    int64_t stride;
    const double *scale; /* multiplies each column's difference, or NULL */
    int l1;              /* whether the distance is Manhattan rather than Euclidean */
    double *norms;       /* for sparse rows: the two results of `squared_norm` for each point */
} km_points;

/* The coordinates in which the screens work. A row x is packed as (x - origin) * factor in float32, and all bounds are
 * lengths in these units. */
typedef struct {
    double *origin, *factor;
    float *origin32, *factor32; /* the same in float32, for float32 rows */
    float norm_error, relative_error, abs_error; /* the terms of the bound in assign/error_bounds.h */
    int l1;
    const int32_t *centered; /* for sparse rows: the columns in which the origin is not zero, ascending */
    int64_t n_centered;
    double origin_length; /* for sparse rows: the length of the origin, in the referee's units */
    float extra_norm;     /* added to a sparse row's norm, to cover the errors that grow with that length */
} km_centering;

/* The centers for the float32 or the int16 screen, in runs of km_kernels.step centers. A run holds their norms and then
 * their values, column by column. For sparse rows, see assign/sparse_screen.h instead.
 *
 * In float32, a value is -2 times the packed coordinate; under L1 it is the coordinate, and the norm is 0. In int16,
 * the norm is halved and stored as an int32, and each value holds the negated codes of two columns. */
typedef struct {
    float *values;
    int k;
    float spacing, error; /* for int16: the packed length of one step, and the most that rounding changes a distance */
} km_packed_centers;

/* Within these limits, a price over a weight stays far from float32's overflow, and from a stand-in's norm. */
#define KM_MAX_PRICE 0x1p50f
#define KM_MAX_INVERSE_WEIGHT 0x1p30f

/* The prices of the centers in packed units, and the weights of a tile of rows; see assign/priced_candidates.h. */
typedef struct {
    const float *low, *high;       /* bounds on each price. One is infinite beyond KM_MAX_PRICE, and in the padding */
    float inverse_weight[KM_TILE]; /* at least 1. A row with KM_MAX_INVERSE_WEIGHT is left to the referee */
    float reach;                   /* no center is wanted that costs this much more than the cheapest, at weight 1 */
} km_pricing;

/* A node of a k-d tree: a range of packed rows and their bounding box. */
typedef struct {
    float middle[KM_KDTREE_COLUMNS], half_width[KM_KDTREE_COLUMNS];
    float slack;          /* the absolute term of the error bound in assign/kdtree_screen.h */
    int32_t start, count; /* the positions of its rows in the tree's columns */
    int32_t children;     /* the index of the first of its two children; 0 for a leaf */
    int32_t label;        /* the label that all its rows got in the last sweep, or a negative value */
} km_kdnode;

/* A k-d tree over a block of rows. `columns` holds d + 2 arrays that are `pitch` apart, with the rows in tree order:
 * one for each packed column, then the row numbers as int32, then the rows' last labels as int32. */
typedef struct {
    float *columns;
    km_kdnode *nodes;
    int64_t pitch;
    int d;
    int leaf_size; /* a node with at most this many rows is not split */
    int max_nodes; /* the capacity of `nodes` */
} km_kdtree;

/* Describes a point's int8 codes, which stand for the nearby point `scale * codes`. */
typedef struct {
    float scale;
    float norm;  /* the squared length of the nearby point */
    float error; /* an upper bound on its distance from the true point */
    float total; /* the sum of the codes */
} km_code_info;

/* One layer of int8 codes for a group of centers, in panels of km_kernels.lanes centers. Each center has a slot, and
 * unused slots have an infinite norm. */
typedef struct {
    int8_t *codes; /* km_int8_slot_bytes for each slot, laid out by assign/int8_gemm.h */
    float *scale;  /* -2 times each center's scale */
    float *norm;
    float error; /* the largest of the centers' errors */
} km_int8_centers;

/* A group of centers for the int8 screen. Each row has one lower bound for each group; see assign/lazy_bounds.h.
 *
 * The fine layer quantizes the residual of the coarse one. Its norms are what it adds to the coarse norms, and its
 * error is that of both layers together. */
typedef struct {
    km_int8_centers coarse, fine;
    int32_t *center; /* the number of the center in each slot */
    int panels;
    int stamp;           /* this sweep's number modulo KM_STAMPS */
    /* What to subtract from a bound, indexed by its stamp. The entry for this sweep's stamp applies to the bounds that
     * are KM_STAMPS sweeps old. */
    float decay[KM_PAD];
} km_group;

/* A block of rows in int8. */
typedef struct {
    int8_t *codes;
    km_code_info *info;
    float *upper; /* an upper bound on each row's distance to its own center */
    int64_t stride;
    int octets; /* d / KM_OCTET, rounded up */
} km_int8_rows;

/* The principal axes of the int8 screen's centers, and the centers' images; see assign/projected_bounds.h. */
typedef struct {
    int width;        /* the entries in an image, which is an even number */
    int16_t *axes;    /* KM_MAX_IMAGE of them, each padded to whole octets */
    float axis_unit;  /* what 1 in those stands for */
    int32_t *centers; /* for each slot: the pairs of its image's entries, and then minus half its squared length */
    float error;      /* the most that rounding changes the distance between two images */
} km_projection;

/* Pairs of a row and a center that could be its nearest. `int8_candidates` stops once `count` exceeds `capacity`. By
 * then it may have added up to KM_TILE times a group's slots, so the arrays need that much more space. */
typedef struct {
    int32_t *row, *center;
    int64_t count, capacity;
} km_pairs;

/* Points as the mini-batch search keeps them; see minibatch/codes.h. Point i stands for scale[i] times its codes. */
typedef struct {
    int8_t *values; /* `stride` for each point */
    float *scale;
    float *norm;  /* the squared length of what the codes stand for */
    float *error; /* its squared distance from the true point */
    float *discount; /* for centers: a factor for all squared distances to this one */
    int64_t d, stride;
} km_codes;

/* The outcome of comparing a row with a list of centers. */
typedef struct {
    int32_t label;
    float cost;   /* the squared distance to that center */
    float regret; /* how much more the second nearest would cost */
} km_choice;

/* One cluster of the mini-batch search; see minibatch/running_clusters.h. */
typedef struct {
    float *mean, *axis; /* padded points */
    float weight;       /* the running average of its rows' total weight */
    float spread;       /* the same for their weighted squared distances from the mean, along the axis */
} km_running_cluster;

/* Exact sums; see update/exact_sums.h. For each cluster, `values` holds `limbs` padded rows that are `stride` apart. A
 * limb holds only multiples of its own power of two. */
typedef struct {
    double *values;
    double *rounder; /* adding and subtracting rounder[l] rounds a value to limb l's multiples */
    char *locks;     /* one for each cluster if threads share `values`; otherwise NULL */
    double factor;   /* a power of two that multiplies every value, to keep the limbs in range */
    int64_t stride;
    int limbs;
} km_sums;

/* The range of binary digits that some values use. */
typedef struct {
    double largest; /* the largest magnitude; not finite if some value is not */
    double finest;  /* no value has a nonzero digit below this number's leading digit; infinite if all are zero */
} km_value_range;

typedef void km_list_candidates(const km_batch *, const km_centering *, const km_packed_centers *, const km_pricing *, int n,
                                float *scratch, int32_t *lists, int *lengths);

/* The kernels for one instruction set. Each is described at its definition, under the same name, in the header given
 * here. scratch.h has the sizes of their buffers. */
typedef struct {
    const char *name;
    int lanes; /* float32 values in a vector; a tile has twice as many rows */
    int step;  /* the centers that the float32 and int16 screens take at a time */

    /* data/read_rows.h */
    int32_t (*locate_rows)(const char **row, const char *first, int64_t stride, const int32_t *picks, int count);
    void (*convert_rows)(const km_batch *, const char **source, int64_t column_stride, km_type);
    void (*read_points)(const km_batch *, double *points, int64_t stride);
    void (*scan_values)(const km_batch *, km_value_range *);

    /* data/sparse_rows.h */
    void (*squared_norm)(const double *point, const km_points *space, double norm[2]);
    void (*tabulate_sparse)(const km_batch *, int row, const km_points *, int k, const double *columns, double *out);

    /* data/referee.h */
    void (*measure)(const km_batch *, const km_points *, const int32_t *row, const int32_t *point, int count,
                    double *out);
    void (*measure_row)(const km_batch *, int row, const km_points *, const int32_t *point, int count, double *out);
    void (*project_rows)(const km_batch *, const double *origin, const double *axis, double *out);
    int (*inverse_norms)(const km_batch *, double *out);
    void (*transpose)(const km_batch *, double *columns);
    void (*tabulate)(const double *columns, int count, int64_t d, const km_points *, int n_points, double *out,
                     int64_t out_stride);
    double (*sum_values)(const double *value, const double *weight, int count);
    double (*max_value)(const double *value, int count);
    int32_t (*closest)(const km_batch *, const km_points *, double *min_raw, double *total);

    /* query/ranking.h */
    void (*sort_positions)(const double *raw, int count, int64_t *position);
    void (*select_nearest)(double *table, int count, int k, int n, int32_t *labels, double *raw);

    /* update/running_mean.h and update/exact_sums.h */
    double (*update_mean)(double *mean, const double *point, double weight, double count, const km_points *,
                          const double *since, double *gap);
    void (*move_rows)(const km_batch *, const double *weight, const int32_t *from, const int32_t *to, const km_sums *);
    void (*divide_sums)(const km_sums *, int64_t cluster, double weight_high, double weight_low, double *out);

    /* assign/filters.h and assign/label_lists.h */
    int (*shrink_margins)(float *margin, const int32_t *labels, const float *shrink, int k, int count, int32_t *rows);
    void (*raise_upper_bounds)(float *upper, const int32_t *labels, const float *drift, int k, int count);
    int (*list_overlaps)(const float *lower, const float *upper, int count, int32_t *rows);
    int (*list_changes)(const int32_t *before, const int32_t *after, int count, int32_t *rows, int32_t *left,
                        int32_t *joined);
    void (*keep_contested)(km_pairs *, int32_t *votes, int32_t *choice);

    /* seeding/kmeans_plusplus.h */
    int (*list_beyond_reach)(const double *mass, const int32_t *owner, const double *reach, int count, int32_t *rows);
    int (*sum_savings)(const double *trial_raw, int64_t pitch, int trials, const int32_t *rows, int count,
                       const double *mass, const double *weight, double total_cost, double *savings, int32_t *listed);

    /* minibatch/codes.h, minibatch/short_lists.h and minibatch/running_clusters.h */
    void (*encode_row)(const km_batch *, int row, const double *origin, const double *factor, float *scratch,
                       const km_codes *, int64_t at);
    void (*encode_point)(const float *point, int as_center, const km_codes *, int64_t at);
    float (*dot_floats)(const float *a, const float *b, int64_t width);
    void (*score_list)(const km_codes *rows, const int32_t *picks, int count, const km_codes *centers,
                       const int32_t *list, int length, float *scores);
    km_choice (*choose_best)(const float *scores, const int32_t *list, int length);
    void (*select_lowest)(const float *scores, int length, int wanted, int32_t *positions);
    void (*absorb_rows)(const km_codes *rows, const int32_t *picks, const float *weight, int count, float step,
                        float boost, km_running_cluster *, float *scratch);

    /* query/dot_products.h */
    void (*expanded_distances)(const double *columns, const double *center_norm, int k, int64_t d, const km_points *,
                               const double *norm, int n_points, double *out, int64_t out_stride);

    /* assign/few_rows_screen.h */
    void (*few_rows_distances)(const km_batch *centers, const float *rows, int n_rows, int64_t width, float *scratch,
                               float *out, int64_t pitch);

    /* assign/float32_screen.h */
    void (*float32_lower_bounds)(const km_batch *, const km_centering *, const km_packed_centers *, float *tile,
                                 float *lower);
    void (*float32_nearest)(const km_batch *, const km_centering *, const km_packed_centers *, float *tile,
                            int32_t *label, float *upper, float *lower);

    /* assign/candidates.h and assign/priced_candidates.h; the second is NULL where `int16_nearest` is */
    km_list_candidates *float32_candidates, *int16_candidates;

    /* assign/kdtree.h and assign/kdtree_screen.h */
    void (*kdtree_add_rows)(const km_batch *, const km_centering *, const km_kdtree *, int at);
    void (*kdtree_build)(const km_kdtree *, int count, const km_centering *, float *scratch);
    int (*kdtree_assign)(const km_kdtree *, const float *centers, int64_t pitch, int k, int fresh, float *scratch,
                         int32_t *labels, int32_t *doubtful);

    /* assign/quantize.h and assign/float32_screen.h; NULL where int16 is no faster than float32 */
    void (*int16_quantize)(const km_batch *, const km_centering *, float spacing, int16_t *codes);
    void (*int16_nearest)(const km_batch *, const km_centering *, const km_packed_centers *, float *tile,
                          int32_t *label, float *upper, float *lower);

    /* assign/quantize.h, assign/int8_gemm.h, assign/lazy_bounds.h and assign/int8_screen.h; NULL where the target has
     * no fast int8 dot product */
    void (*int8_quantize_rows)(const km_batch *, const km_centering *, float *scratch, int8_t *codes, int64_t stride,
                               km_code_info *);
    void (*int8_quantize_center)(const double *center, int64_t d, const km_centering *, float *scratch, km_group *,
                                 int slot, float errors[2]);
    void (*age_bounds)(const km_group *, int groups, float *lower, int64_t pitch, int count, float *min_bound,
                       int32_t *best_group);
    int (*list_expired)(const km_group *, const float *lower, const float *upper, int count, int32_t *rows);
    int (*int8_renew_bounds)(const km_int8_rows *, const km_group *, const km_centering *, int32_t *rows, int count,
                             float *lower, float *scratch);
    void (*int8_candidates)(const km_int8_rows *, const km_group *, const km_centering *, int32_t *rows, int count,
                            float *lower, float *scratch, km_pairs *);

    /* assign/projected_bounds.h; NULL where the target lacks a fast int8 or int16 dot product */
    void (*project_codes)(const km_int8_rows *, int count, const km_projection *, float *scratch, float *images);
    void (*projected_bounds)(const float *images, int count, const km_projection *, const km_group *, int64_t first_slot,
                             float *lower);
} km_kernels;

enum { KM_MAX_TARGETS = 8 };

/* Writes the tables that this processor can run, slowest first, and returns their count: at most KM_MAX_TARGETS. */
int km_available(const km_kernels **tables);

#endif
