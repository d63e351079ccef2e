/* The SIMD kernels: what they read, and the table through which Cython calls them.
 *
 * Kernels keep no state and allocate nothing. `target.h` is compiled once for each instruction set and fills one table.
 */
#ifndef KM_KERNELS_H
#define KM_KERNELS_H

#include <stdint.h>

enum {
    KM_OVERREAD = 128,      /* kernels load up to two whole vectors, so this many bytes after a row must be readable */
    KM_TILE = 32,           /* the most rows that any target packs into a tile; lists are padded to this */
    KM_GROUP = 16,          /* a group of centers has a multiple of this many slots */
    KM_WORD_RADIUS = 32000, /* no point in int16 is longer, so that half a squared distance fits int32 */
    KM_BATCH = 256,         /* the most rows in a batch */
    KM_STAMPS = 8,          /* see km_group */
    KM_GAIN_SHIFT = 12,     /* see seeding.h */
    KM_PRODUCT_ROWS = 6,    /* see products.h */
    KM_GLANCED = 4,         /* see glance.h */
    KM_CELL_COLUMNS = 4,    /* the most that the cell screen takes */
    KM_CELL_DEPTH = 40,     /* and the most cuts on the way to a leaf */
    KM_PAD = 16,            /* per-column arrays are padded with zeros to a multiple of this */
    KM_PARTS = 8            /* the referee's partial sums; float64 points are padded with zeros to a multiple of this */
};

typedef enum { KM_FLOAT64, KM_FLOAT32, KM_FLOAT16, KM_UINT8 } km_type;

/* The columns of a sparse row's values, ascending. */
typedef struct {
    const int32_t *column;
    int64_t count;
} km_stored;

/* Some rows, each contiguous. `row` and `unit` can be read up to a multiple of KM_TILE; `row` repeats a valid entry. */
typedef struct {
    const char **row;
    double *unit; /* cosine: the factor that gives each row length 1; otherwise NULL */
    int count;
    int wide; /* float64 values, else float32 */
    int64_t d;
    int scattered; /* picked from all over the input, so worth prefetching */
    km_stored *stored; /* for each row if they are sparse, and `row` has just those values; otherwise NULL */
} km_batch;

/* Padded float64 points, and how distances to them are measured. */
typedef struct {
    double *values;
    int64_t stride;
    const double *scale; /* multiplies each column's difference, or NULL */
    int manhattan;
    double *norms; /* for sparse rows: each point's `square_length` */
} km_points;

/* Where the screens work: a row x is packed as (x - origin) * gain in float32. Bounds are lengths in these units. */
typedef struct {
    double *origin, *gain;
    float *origin32, *gain32; /* the same, for float32 rows */
    float norm_error;         /* the three terms of the error bound; see bounds.h */
    float relative_error;
    float blur;
    int manhattan;
    const int32_t *centered; /* for sparse rows: the columns where the origin is not zero, ascending */
    int64_t n_centered;
    double origin_length; /* and its length, in the referee's units */
    float extra_norm;     /* which enters the error bound as this much more of every row's norm */
} km_frame;

/* Centers for the tile screen: for each `step` of them, their norms and then their columns. */
typedef struct {
    float *values; /* in int16: half the norm as an int32, and two negated codes a column */
    int k;
    float unit, error; /* in int16: the packed length of a code of 1, and the most that rounding adds to a distance */
} km_tiled;

/* A box of packed rows in a k-d tree. */
typedef struct {
    float middle[KM_CELL_COLUMNS], half[KM_CELL_COLUMNS];
    float slack;
    int32_t start, count; /* of its rows' places */
    int32_t halves;       /* the first of its two cells; 0 for a leaf */
    int32_t label;
} km_cell;

/* The rows of a block, cell by cell. */
typedef struct {
    float *lines; /* `pitch` apart: one for each column; then as int32 the rows' numbers, and their last labels */
    km_cell *cells;
    int64_t pitch;
    int d;
    int leaf; /* a cell with no more rows is not cut */
    int room; /* for cells */
} km_tree;

/* What goes with a point's int8 codes. The codes stand for the nearby point `scale * codes`. */
typedef struct {
    float scale;
    float norm;     /* the squared length of that nearby point */
    float error;    /* at least its distance from the real one */
    float total; /* of the codes */
} km_quantum;

/* Centers in int8, in panels of `lanes` of them. Unused slots have an infinite norm. */
typedef struct {
    int8_t *codes; /* 8 * (octets + 1) bytes a slot, in an order of the kernel's own */
    float *scale;  /* -2 times each center's scale */
    float *norm;
    float error; /* the largest of the centers' errors */
} km_layer;

/* A group of centers for the group screen.
 *
 * A row's lower bound for a group carries in its low bits the stamp of the sweep that made it. It is not changed in
 * later sweeps; the most that any of the centers now is from where it was then comes off when it is read. */
typedef struct {
    km_layer coarse;
    km_layer fine;   /* what `coarse` misses. Its norms and its error are those of both together */
    int32_t *center; /* in each slot */
    int panels;
    int stamp;            /* of this sweep; the stamps take turns */
    float decay[KM_PAD];  /* by stamp. That of this sweep's stamp applies to the bounds from its last turn */
} km_group;

/* A block of quantised rows. */
typedef struct {
    int8_t *codes;
    km_quantum *quanta;
    float *upper; /* at least the distance to the row's own center */
    int64_t stride;
    int octets; /* d / 8, rounded up */
} km_block;

/* Pairs of a row and a center that the referee must look at. */
typedef struct {
    int32_t *row, *center;
    int64_t count;
    int64_t room; /* `collect` stops once there are more, having added up to KM_TILE times a group's slots */
} km_pairs;

/* Exact sums: k clusters of `limbs` padded rows. A limb holds only multiples of its own power of two. */
typedef struct {
    double *values;
    double *rounder; /* adding and subtracting rounder[l] rounds to limb l's multiples */
    char *locks;     /* one for each cluster if threads share `values`, else NULL */
    double gain;     /* a power of two, applied to every value, that keeps the limbs in range */
    int64_t stride;
    int limbs;
} km_sums;

/* The span of binary digits in some values. */
typedef struct {
    double largest; /* magnitude; not finite if some value is not */
    double finest;  /* no value has a nonzero digit below this one's first; infinite if all are zero */
} km_digits;

typedef struct {
    const char *name;
    int lanes; /* float32 values in a vector; a tile has twice as many rows */
    int step;  /* centers that the tile screen takes at a time */

    /* reading.h */
    int32_t (*locate)(const char **row, const char *first, int64_t stride, const int32_t *picks, int count);
    void (*convert)(const km_batch *, const char **source, int64_t column_stride, km_type);
    void (*read)(const km_batch *, double *points, int64_t stride);
    void (*survey)(const km_batch *, km_digits *);

    /* sparse.h */
    void (*square_length)(const double *point, const km_points *space, double norm[2]);
    void (*tabulate_stored)(const km_batch *, int row, const km_points *, int k, const double *columns, double *out);

    /* referee.h */
    void (*measure)(const km_batch *, const km_points *, const int32_t *row, const int32_t *point, int count,
                    double *out);
    void (*measure_row)(const km_batch *, int row, const km_points *, const int32_t *point, int count, double *out);
    int (*unit_factors)(const km_batch *, double *out);
    void (*transpose)(const km_batch *, double *columns);
    void (*tabulate)(const double *columns, int count, int64_t d, const km_points *, int n_points, double *out,
                     int64_t out_stride);
    double (*total)(const double *value, const double *weight, int count);
    double (*largest)(const double *value, int count);
    int32_t (*closest)(const km_batch *, const km_points *, double *least_raw, double *total);

    /* ranking.h */
    void (*places)(const double *raw, int count, int64_t *place);
    void (*select)(double *table, int count, int k, int n, int32_t *labels, double *raw);

    /* sums.h */
    double (*approach)(double *mean, const double *point, double weight, double count, const km_points *,
                       const double *since);
    void (*transfer)(const km_batch *, const double *weight, const int32_t *from, const int32_t *to, const km_sums *);
    void (*divide)(const km_sums *, int64_t cluster, double weight_high, double weight_low, double *out);

    /* lists.h */
    int (*narrow_margins)(float *margin, const int32_t *labels, const float *shrink, int k, int count, int32_t *rows);
    void (*raise_bounds)(float *upper, const int32_t *labels, const float *drift, int k, int count);
    int (*overlaps)(const float *lower, const float *upper, int count, int32_t *rows);
    int (*changes)(const int32_t *before, const int32_t *after, int count, int32_t *rows, int32_t *left,
                   int32_t *joined);
    void (*contested)(km_pairs *, int32_t *votes, int32_t *choice);

    /* seeding.h */
    int (*beyond)(const double *mass, const int32_t *owner, const double *reach, int count, int32_t *rows);
    int (*gains)(const double *offered, int64_t pitch, int trials, const int32_t *rows, int count, const double *mass,
                 const double *weight, double whole, double *savings, int32_t *listed);

    /* prices.h */
    int (*relax)(const double *value, double less, double weight, double base, const double *price, int64_t name,
                 double *least, int64_t *source, int count);

    /* products.h */
    void (*expand)(const double *columns, const double *center_norm, int k, int64_t d, const km_points *,
                   const double *norm, int n_points, double *out, int64_t out_stride);

    /* glance.h */
    void (*glance)(const km_batch *centers, const float *rows, int n_rows, int64_t width, float *scratch, float *out,
                   int64_t pitch);

    /* tile_screen.h */
    void (*floors)(const km_batch *, const km_frame *, const km_tiled *, float *tile, float *lower);
    void (*rank)(const km_batch *, const km_frame *, const km_tiled *, float *tile, int32_t *label, float *upper,
                 float *lower);
    void (*shortlist)(const km_batch *, const km_frame *, const km_tiled *, int n, float *scratch, int32_t *lists,
                      int *lengths);

    /* cell_tree.h and cell_screen.h */
    void (*plant)(const km_batch *, const km_frame *, const km_tree *, int at);
    void (*grow)(const km_tree *, int count, const km_frame *, float *spare);
    int (*descend)(const km_tree *, const float *centers, int64_t pitch, int k, int fresh, float *scratch,
                   int32_t *labels, int32_t *doubtful);

    /* codes.h and tile_screen.h; NULL where int16 is no faster than float32 */
    void (*round_to_words)(const km_batch *, const km_frame *, float unit, int16_t *codes);
    void (*rank_words)(const km_batch *, const km_frame *, const km_tiled *, float *tile, int32_t *label, float *upper,
                       float *lower);

    /* codes.h and group_screen.h; NULL where the target has no fast int8 dot product */
    void (*quantize)(const km_batch *, const km_frame *, float *scratch, int8_t *codes, int64_t stride, km_quantum *);
    void (*interleave)(const double *center, int64_t d, const km_frame *, float *scratch, km_group *, int slot,
                       float errors[2]);
    void (*age)(const km_group *, int groups, float *lower, int64_t pitch, int count, float *least, int32_t *where);
    int (*expired)(const km_group *, const float *lower, const float *upper, int count, int32_t *rows);
    int (*bound)(const km_block *, const km_group *, const km_frame *, int32_t *rows, int count, float *lower,
                 float *scratch);
    void (*collect)(const km_block *, const km_group *, const km_frame *, int32_t *rows, int count, float *lower,
                    float *scratch, km_pairs *);
} km_kernels;

/* Writes the tables that this processor can run, slowest first, and returns how many. */
enum { KM_MOST_TARGETS = 8 };
int km_available(const km_kernels **tables);

#endif
