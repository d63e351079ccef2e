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
INLINE vd take_piece(vd *rest, double rounder) {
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
            const vd piece = take_piece(&high, sums->rounder[l]) + take_piece(&low, sums->rounder[l]);
            for (int e = 0; e < count; e++) {
                const int64_t at = l * sums->stride + sparse.column[first + e];
                to_sums[at] += piece[e];
                if (from_sums) from_sums[at] -= piece[e];
            }
        }
    }
}

/* `limbs` is a parameter so that its usual values can be compiled on their own. `plain` promises dense rows, no inverse
 * norms and no locks. */
INLINE void move_rows_as(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                         const km_sums *shared, int limbs, int plain, int float64) {
    const km_batch local = *batch;
    const km_sums sums = *shared;
    const int64_t full = (local.d - 1) / LANES_D * LANES_D, size = limbs * sums.stride;
    const vl all = first_lanes_d(LANES_D), last = first_lanes_d(local.d - full);
    const int ahead = rows_ahead(row_bytes(batch));
    const double *restrict rounder = sums.rounder;
    int prefetched = 1;
    for (int i = 0; i < local.count; i++) {
        const int32_t source = from[i], target = to[i];
        double *to_sums = sums.values + target * size, *from_sums = source < 0 ? NULL : sums.values + source * size;
        const char *row = local.row[i];
        prefetch_rows(&local, &prefetched, i + ahead);
        if (!plain && sums.locks) { /* lock the lower cluster first, which prevents deadlock */
            lock(sums.locks, source < target ? source : target);
            lock(sums.locks, source < target ? target : source);
        }
        if (!plain && local.sparse) move_sparse_row(batch, i, weight ? weight + i : NULL, shared, to_sums, from_sums);
        else for (int64_t j = 0; j <= full; j += LANES_D) {
            vd high = keep_d(values_at(row, j, float64), j < full ? all : last), low = {0};
            if (!plain && local.inverse_norm) high *= local.inverse_norm[i];
            high *= sums.factor;
            if (weight) exact_product(high, weight[i], &high, &low);
            for (int l = 0; l < limbs; l++) {
                const int64_t at = l * sums.stride + j;
                vd piece = take_piece(&high, rounder[l]);
                if (weight) piece += take_piece(&low, rounder[l]);
                store_d(to_sums + at, load_d(to_sums + at) + piece);
                if (source >= 0) store_d(from_sums + at, load_d(from_sums + at) - piece);
            }
        }
        if (!plain && sums.locks) unlock(sums.locks, source), unlock(sums.locks, target);
    }
}

/* Subtracts row i from the sums of cluster from[i], unless that is negative, and adds it to those of cluster to[i]. If
 * `weight` is not NULL, the row is multiplied by weight[i]. */
static void move_rows(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                      const km_sums *sums) {
#define MOVE(weight, limbs, plain) SPECIALIZE(batch->float64, move_rows_as, batch, weight, from, to, sums, limbs, plain)
    if (weight) MOVE(weight, sums->limbs, 0);
    else if (sums->locks || batch->sparse || batch->inverse_norm || sums->limbs > 3) MOVE(NULL, sums->limbs, 0);
    else if (sums->limbs == 3) MOVE(NULL, 3, 1);
    else if (sums->limbs == 2) MOVE(NULL, 2, 1);
    else MOVE(NULL, 1, 1);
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
