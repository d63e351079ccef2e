/* Exact sums of the rows of each cluster.
 *
 * Each value is split into pieces on a fixed grid of powers of two, and each piece is added to its own float64, called
 * a limb. A limb has enough spare bits for the pieces of all rows, so every addition is exact. Rows may therefore be
 * added and removed in any order, on any thread, with the same result. */

/* Dekker's product: *high + *low is exactly a * b. It does without the fused multiply-add that some targets lack. */
INLINE void exact_product(vd a, double b, vd *high, vd *low) {
    const double splitter = 0x1p27 + 1; /* splits 53 bits into two halves whose products are exact */
    vd a_big = a * splitter, a1 = a_big - (a_big - a), a2 = a - a1;
    double b_big = b * splitter, b1 = b_big - (b_big - b), b2 = b - b1;
    *high = a * b;
    *low = ((a1 * b1 - *high) + a1 * b2 + a2 * b1) + a2 * b2;
}

/* Rounds *rest to a limb's grid, subtracts that piece from it, and returns the piece. */
INLINE vd take_piece(vd *rest, vd rounder) {
    vd piece = (*rest + rounder) - rounder;
    *rest -= piece;
    return piece;
}

INLINE void lock(char *locks, int32_t cluster) {
    if (cluster >= 0 && __builtin_expect(__atomic_test_and_set(locks + cluster, __ATOMIC_ACQUIRE), 0))
        km_wait_for_lock(locks + cluster);
}

INLINE void unlock(char *locks, int32_t cluster) {
    if (cluster >= 0) __atomic_clear(locks + cluster, __ATOMIC_RELEASE);
}

/* Moves sparse row r between two clusters' sums, LANES_D stored values at a time. `from_sums` may be NULL. */
static void move_sparse_row(const km_batch *batch, int r, const double *weight, const km_sums *sums, double *to_sums,
                            double *from_sums) {
    const km_sparse_row sparse = batch->sparse[r];
    for (int64_t first = 0; first < sparse.count; first += LANES_D) {
        const int count = sparse.count - first < LANES_D ? (int)(sparse.count - first) : LANES_D;
        vd high = {0}, low = {0};
        for (int e = 0; e < count; e++) high[e] = stored_value(batch, r, first + e);
        high = high * INVERSE_NORM_OF(batch, r) * sums->factor;
        if (weight) exact_product(high, *weight, &high, &low);
        for (int l = 0; l < sums->limbs; l++) {
            const vd rounder = splat_d(sums->rounder[l]), piece = take_piece(&high, rounder) + take_piece(&low, rounder);
            for (int e = 0; e < count; e++) {
                const int64_t at = l * sums->stride + sparse.column[first + e];
                to_sums[at] += piece[e];
                if (from_sums) from_sums[at] -= piece[e];
            }
        }
    }
}

/* Sums with up to this many limbs have loops of their own, which keep the rounders in registers. */
enum { FEW_LIMBS = 3 };

/* What a row is multiplied by before it is added, besides the sums' factor. */
enum { AS_STORED, NORMALIZED, WEIGHTED };

/* The constants of a loop over dense rows. */
typedef struct {
    vd factor, rounder[FEW_LIMBS];
    vl last;      /* the lanes of a row's last vector that hold columns */
    int64_t full; /* the column at which that vector starts */
    int64_t stride;
    int limbs;
    const double *all_rounders;
} sum_grid;

/* Adds one vector of a row to the limbs at `to`. If the row `leaves` a cluster, it is taken from those at `from`. */
INLINE void move_values(const sum_grid *grid, vd high, double inv_norm, double weight, double *to, double *from, int few,
                        int kind, int leaves) {
    const int limbs = few ? few : grid->limbs;
    vd low = {0};
    if (kind != AS_STORED) high *= inv_norm;
    high *= grid->factor;
    if (kind == WEIGHTED) exact_product(high, weight, &high, &low);
    _Pragma("GCC unroll 3") for (int l = 0; l < limbs; l++, to += grid->stride, from += grid->stride) {
        const vd rounder = few ? grid->rounder[l] : splat_d(grid->all_rounders[l]);
        /* The limbs cover every digit of a stored value, so what is left for the last one already lies on its grid. */
        vd piece = kind == AS_STORED && l == limbs - 1 ? high : take_piece(&high, rounder);
        if (kind == WEIGHTED) piece += take_piece(&low, rounder);
        store_d(to, load_d(to) + piece);
        if (leaves) store_d(from, load_d(from) - piece);
    }
}

INLINE void move_dense_row(const sum_grid *grid, const char *row, double inv_norm, double weight, double *to, double *from,
                           int few, int kind, int float64, int leaves) {
    const int64_t full = grid->full;
    for (int64_t j = 0; j < full; j += LANES_D)
        move_values(grid, values_at(row, j, float64), inv_norm, weight, to + j, from + j, few, kind, leaves);
    move_values(grid, keep_d(values_at(row, full, float64), grid->last), inv_norm, weight, to + full, from + full, few,
                kind, leaves);
}

/* `few` is the number of limbs if that is a constant of at most FEW_LIMBS and the rows are dense, and otherwise 0. */
INLINE void move_rows_as(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                         const km_sums *sums, int few, int kind, int float64) {
    const km_batch local = *batch;
    const int64_t full = (local.d - 1) / LANES_D * LANES_D, size = sums->limbs * sums->stride;
    const int ahead = rows_ahead(row_bytes(batch));
    double *const values = sums->values;
    char *const locks = sums->locks;
    sum_grid grid = {splat_d(sums->factor), {{0}}, first_lanes_d(local.d - full), full, sums->stride, sums->limbs,
                     sums->rounder};
    int prefetched = 1;
    UNROLL for (int l = 0; l < few; l++) grid.rounder[l] = splat_d(sums->rounder[l]);
    for (int i = 0; i < local.count; i++) {
        const int32_t source = from[i], target = to[i];
        double *to_sums = values + target * size, *from_sums = source < 0 ? to_sums : values + source * size;
        prefetch_rows(&local, &prefetched, i + ahead);
        if (locks) { /* lock the lower cluster first, which prevents deadlock */
            lock(locks, source < target ? source : target);
            lock(locks, source < target ? target : source);
        }
        if (!few && local.sparse)
            move_sparse_row(batch, i, weight ? weight + i : NULL, sums, to_sums, source < 0 ? NULL : from_sums);
        else
            SPECIALIZE(source >= 0, move_dense_row, &grid, local.row[i], INVERSE_NORM_OF(&local, i),
                       kind == WEIGHTED ? weight[i] : 1, to_sums, from_sums, few, kind, float64);
        if (locks) unlock(locks, source), unlock(locks, target);
    }
}

/* Subtracts row i from the sums of cluster from[i], unless that is negative, and adds it to those of cluster to[i]. If
 * `weight` is not NULL, the row is multiplied by weight[i]. */
static void move_rows(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                      const km_sums *sums) {
#define MOVE(few, kind) SPECIALIZE(batch->float64, move_rows_as, batch, weight, from, to, sums, few, kind)
    if (weight) MOVE(0, WEIGHTED);
    else if (batch->sparse || sums->limbs > FEW_LIMBS) MOVE(0, NORMALIZED);
    else if (batch->inverse_norm) sums->limbs == 2 ? MOVE(2, NORMALIZED) : MOVE(0, NORMALIZED);
    else if (sums->limbs == 3) MOVE(3, AS_STORED);
    else if (sums->limbs == 2) MOVE(2, AS_STORED);
    else MOVE(1, AS_STORED);
}

/* Divides a cluster's sums by weight_high + weight_low. The result still includes sums->factor. The division has twice
 * the digits of float64, so a quotient that float64 can hold comes out exactly. */
static void divide_sums(const km_sums *sums, int64_t cluster, double weight_high, double weight_low, double *out) {
    const double *limbs = sums->values + cluster * sums->limbs * sums->stride;
    for (int64_t j = 0; j < sums->stride; j += LANES_D) {
        vd high = load_d(limbs + j), low = {0}, product, product_low;
        for (int l = 1; l < sums->limbs; l++) {
            const vd piece = load_d(limbs + l * sums->stride + j);
            TWO_SUM(high, low, piece);
        }
        vd quotient = high / weight_high;
        exact_product(quotient, weight_high, &product, &product_low);
        store_d(out + j, quotient + (((high - product) - product_low) + (low - quotient * weight_low)) / weight_high);
    }
}
