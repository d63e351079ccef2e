/* The SIMD kernels: what they read, and the table through which Cython calls them.
 *
 * Kernels keep no state and allocate nothing. `target.h` is compiled once for each instruction set and fills one table.
 */
#ifndef KM_KERNELS_H
#define KM_KERNELS_H

#include <stdint.h>

#define KM_ROUND_UP(n, multiple) (((n) + (multiple) - 1) / (multiple) * (multiple))

enum {
    KM_OVERREAD = 128,      /* kernels load up to two whole vectors, so this many bytes after a row must be readable */
    KM_CACHE_LINE = 64,
    KM_MAX_LANES = 16,
    KM_KDTREE_SHRINK = 4,
    KM_QUANTIZE_ROWS = 4,
    KM_OCTET = 8,
    KM_TILE = 32,           /* the most rows that any target packs into a tile; lists are padded to this */
    KM_GROUP = 16,          /* a group of centers has a multiple of this many slots */
    KM_INT16_RADIUS = 32000, /* no point in int16 is longer, so that half a squared distance fits int32 */
    KM_BATCH = 256,         /* the most rows in a batch */
    KM_STAMPS = 8,          /* see km_group */
    KM_GAIN_SHIFT = 12,     /* see seeding/kmeans_plusplus.h */
    KM_PRODUCT_ROWS = 6,    /* see query/dot_products.h */
    KM_FEW_ROWS_STEP = 4,         /* see assign/few_rows_screen.h */
    KM_KDTREE_COLUMNS = 4,    /* the most that the cell screen takes */
    KM_KDTREE_DEPTH = 40,     /* and the most cuts on the way to a leaf */
    KM_PAD = 16,            /* per-column arrays are padded with zeros to a multiple of this */
    KM_PARTS = 8            /* the referee's partial sums; float64 points are padded with zeros to a multiple of this */
};

typedef enum { KM_FLOAT64, KM_FLOAT32, KM_FLOAT16, KM_UINT8 } km_type;

/* The columns of a sparse row's values, ascending. */
typedef struct {
    const int32_t *column;
    int64_t count;
} km_sparse_row;

/* Some rows, each contiguous. `row` and `unit` can be read up to a multiple of KM_TILE; `row` repeats a valid entry. */
typedef struct {
    const char **row;
    double *inverse_norm; /* cosine: the factor that gives each row length 1; otherwise NULL */
    int count;
    int float64; /* float64 values, else float32 */
    int64_t d;
    int scattered; /* picked from all over the input, so worth prefetching */
    km_sparse_row *sparse; /* for each row if they are sparse, and `row` has just those values; otherwise NULL */
} km_batch;

/* Padded float64 points, and how distances to them are measured. */
typedef struct {
    double *values;
    int64_t stride;
    const double *scale; /* multiplies each column's difference, or NULL */
    int l1;
    double *norms; /* for sparse rows: each point's `square_length` */
} km_points;

/* Where the screens work: a row x is packed as (x - origin) * gain in float32. Bounds are lengths in these units. */
typedef struct {
    double *origin, *factor;
    float *origin32, *factor32; /* the same, for float32 rows */
    float norm_error;         /* the three terms of the error bound; see assign/error_bounds.h */
    float relative_error;
    float abs_error;
    int l1;
    const int32_t *centered; /* for sparse rows: the columns where the origin is not zero, ascending */
    int64_t n_centered;
    double origin_length; /* and its length, in the referee's units */
    float extra_norm;     /* which enters the error bound as this much more of every row's norm */
} km_centering;

/* Centers for the tile screen: for each `step` of them, their norms and then their columns. */
typedef struct {
    float *values; /* in int16: half the norm as an int32, and two negated codes a column */
    int k;
    float spacing, error; /* in int16: the packed length of a code of 1, and the most that rounding adds to a distance */
} km_packed_centers;

/* A box of packed rows in a k-d tree. */
typedef struct {
    float middle[KM_KDTREE_COLUMNS], half[KM_KDTREE_COLUMNS];
    float slack;
    int32_t start, count; /* of its rows' places */
    int32_t children;       /* the first of its two cells; 0 for a leaf */
    int32_t label;
} km_kdnode;

/* The rows of a block, cell by cell. */
typedef struct {
    float *columns; /* `pitch` apart: one for each column; then as int32 the rows' numbers, and their last labels */
    km_kdnode *nodes;
    int64_t pitch;
    int d;
    int leaf_size; /* a cell with no more rows is not cut */
    int max_nodes; /* for cells */
} km_kdtree;

/* What goes with a point's int8 codes. The codes stand for the nearby point `scale * codes`. */
typedef struct {
    float scale;
    float norm;     /* the squared length of that nearby point */
    float error;    /* at least its distance from the real one */
    float total; /* of the codes */
} km_code_info;

/* Centers in int8, in panels of `lanes` of them. Unused slots have an infinite norm. */
typedef struct {
    int8_t *codes; /* 8 * (octets + 1) bytes a slot, in an order of the kernel's own */
    float *scale;  /* -2 times each center's scale */
    float *norm;
    float error; /* the largest of the centers' errors */
} km_int8_centers;

/* A group of centers for the group screen.
 *
 * A row's lower bound for a group carries in its low bits the stamp of the sweep that made it. It is not changed in
 * later sweeps; the most that any of the centers now is from where it was then comes off when it is read. */
typedef struct {
    km_int8_centers coarse;
    km_int8_centers fine;   /* what `coarse` misses. Its norms and its error are those of both together */
    int32_t *center; /* in each slot */
    int panels;
    int stamp;            /* of this sweep; the stamps take turns */
    float decay[KM_PAD];  /* by stamp. That of this sweep's stamp applies to the bounds from its last turn */
} km_group;

/* A block of quantised rows. */
typedef struct {
    int8_t *codes;
    km_code_info *info;
    float *upper; /* at least the distance to the row's own center */
    int64_t stride;
    int octets; /* d / 8, rounded up */
} km_int8_rows;

/* Pairs of a row and a center that the referee must look at. */
typedef struct {
    int32_t *row, *center;
    int64_t count;
    int64_t capacity; /* `collect` stops once there are more, having added up to KM_TILE times a group's slots */
} km_pairs;

/* Exact sums: k clusters of `limbs` padded rows. A limb holds only multiples of its own power of two. */
typedef struct {
    double *values;
    double *rounder; /* adding and subtracting rounder[l] rounds to limb l's multiples */
    char *locks;     /* one for each cluster if threads share `values`, else NULL */
    double factor;     /* a power of two, applied to every value, that keeps the limbs in range */
    int64_t stride;
    int limbs;
} km_sums;

/* The span of binary digits in some values. */
typedef struct {
    double largest; /* magnitude; not finite if some value is not */
    double finest;  /* no value has a nonzero digit below this one's first; infinite if all are zero */
} km_value_range;

typedef struct {
    const char *name;
    int lanes; /* float32 values in a vector; a tile has twice as many rows */
    int step;  /* centers that the tile screen takes at a time */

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
    int (*inverse_norms)(const km_batch *, double *out);
    void (*transpose)(const km_batch *, double *columns);
    void (*tabulate)(const double *columns, int count, int64_t d, const km_points *, int n_points, double *out,
                     int64_t out_stride);
    double (*sum_values)(const double *value, const double *weight, int count);
    double (*max_value)(const double *value, int count);
    int32_t (*closest)(const km_batch *, const km_points *, double *least_raw, double *total);

    /* query/ranking.h */
    void (*sort_positions)(const double *raw, int count, int64_t *place);
    void (*select_nearest)(double *table, int count, int k, int n, int32_t *labels, double *raw);

    /* update/exact_sums.h */
    double (*update_mean)(double *mean, const double *point, double weight, double count, const km_points *,
                       const double *since);
    void (*move_rows)(const km_batch *, const double *weight, const int32_t *from, const int32_t *to, const km_sums *);
    void (*divide_sums)(const km_sums *, int64_t cluster, double weight_high, double weight_low, double *out);

    /* assign/filters.h */
    int (*shrink_margins)(float *margin, const int32_t *labels, const float *shrink, int k, int count, int32_t *rows);
    void (*raise_upper_bounds)(float *upper, const int32_t *labels, const float *drift, int k, int count);
    int (*list_overlaps)(const float *lower, const float *upper, int count, int32_t *rows);
    int (*list_changes)(const int32_t *before, const int32_t *after, int count, int32_t *rows, int32_t *left,
                   int32_t *joined);
    void (*keep_contested)(km_pairs *, int32_t *votes, int32_t *choice);

    /* seeding/kmeans_plusplus.h */
    int (*list_beyond_reach)(const double *mass, const int32_t *owner, const double *reach, int count, int32_t *rows);
    int (*sum_savings)(const double *offered, int64_t pitch, int trials, const int32_t *rows, int count, const double *mass,
                 const double *weight, double whole, double *savings, int32_t *listed);

    /* balanced/shortest_path.h */
    int (*relax)(const double *value, double less, double weight, double base, const double *price, int64_t name,
                 double *least, int64_t *source, int count);

    /* query/dot_products.h */
    void (*expanded_distances)(const double *columns, const double *center_norm, int k, int64_t d, const km_points *,
                   const double *norm, int n_points, double *out, int64_t out_stride);

    /* assign/few_rows_screen.h */
    void (*few_rows_distances)(const km_batch *centers, const float *rows, int n_rows, int64_t width, float *scratch, float *out,
                   int64_t pitch);

    /* assign/float32_screen.h */
    void (*float32_lower_bounds)(const km_batch *, const km_centering *, const km_packed_centers *, float *tile, float *lower);
    void (*float32_nearest)(const km_batch *, const km_centering *, const km_packed_centers *, float *tile, int32_t *label, float *upper,
                 float *lower);
    void (*float32_candidates)(const km_batch *, const km_centering *, const km_packed_centers *, int n, float *scratch, int32_t *lists,
                      int *lengths);

    /* assign/kdtree.h and assign/kdtree_screen.h */
    void (*kdtree_add_rows)(const km_batch *, const km_centering *, const km_kdtree *, int at);
    void (*kdtree_build)(const km_kdtree *, int count, const km_centering *, float *spare);
    int (*kdtree_assign)(const km_kdtree *, const float *centers, int64_t pitch, int k, int fresh, float *scratch,
                   int32_t *labels, int32_t *doubtful);

    /* assign/quantize.h and assign/float32_screen.h; NULL where int16 is no faster than float32 */
    void (*int16_quantize)(const km_batch *, const km_centering *, float spacing, int16_t *codes);
    void (*int16_nearest)(const km_batch *, const km_centering *, const km_packed_centers *, float *tile, int32_t *label, float *upper,
                       float *lower);

    /* assign/quantize.h and assign/int8_screen.h; NULL where the target has no fast int8 dot product */
    void (*int8_quantize_rows)(const km_batch *, const km_centering *, float *scratch, int8_t *codes, int64_t stride, km_code_info *);
    void (*int8_quantize_center)(const double *center, int64_t d, const km_centering *, float *scratch, km_group *, int slot,
                       float errors[2]);
    void (*age_bounds)(const km_group *, int groups, float *lower, int64_t pitch, int count, float *least, int32_t *where);
    int (*list_expired)(const km_group *, const float *lower, const float *upper, int count, int32_t *rows);
    int (*int8_renew_bounds)(const km_int8_rows *, const km_group *, const km_centering *, int32_t *rows, int count, float *lower,
                 float *scratch);
    void (*int8_candidates)(const km_int8_rows *, const km_group *, const km_centering *, int32_t *rows, int count, float *lower,
                    float *scratch, km_pairs *);
} km_kernels;

/* Writes the tables that this processor can run, slowest first, and returns how many. */
enum { KM_MAX_TARGETS = 8 };
int km_available(const km_kernels **tables);

#endif
