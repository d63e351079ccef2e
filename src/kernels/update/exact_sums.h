/* Exact sums of rows.
 *
 * Each value is cut into pieces on a fixed grid of powers of two, one piece a limb. The grid leaves room for the pieces
 * of all rows, so every addition is exact: rows may come and go in any order, on any thread, with the same result.
 */

/* a * b = *high + *low exactly (Dekker), without the fused multiply-add that some targets lack. */
INLINE void exact_product(vd a, double b, vd *high, vd *low) {
    const double splitter = 0x1p27 + 1;
    vd a_big = a * splitter, a1 = a_big - (a_big - a), a2 = a - a1;
    double b_big = b * splitter, b1 = b_big - (b_big - b), b2 = b - b1;
    *high = a * b;
    *low = ((a1 * b1 - *high) + a1 * b2 + a2 * b1) + a2 * b2;
}

INLINE vd cut(vd *rest, double rounder) {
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

/* As the loop below does for a dense row, but HALF stored values at a time. */
static void transfer_stored(const km_batch *batch, int r, const double *weight, const km_sums *sums, double *joins,
                            double *leaves) {
    const km_sparse_row sparse = batch->sparse[r];
    for (int64_t first = 0; first < sparse.count; first += HALF) {
        const int count = sparse.count - first < HALF ? (int)(sparse.count - first) : HALF;
        vd high = {0}, low = {0};
        for (int e = 0; e < count; e++) high[e] = stored_at(batch, r, first + e);
        high = high * (batch->inverse_norm ? batch->inverse_norm[r] : 1) * sums->factor;
        if (weight) exact_product(high, *weight, &high, &low);
        for (int l = 0; l < sums->limbs; l++) {
            const vd piece = cut(&high, sums->rounder[l]) + cut(&low, sums->rounder[l]);
            for (int e = 0; e < count; e++) {
                const int64_t at = l * sums->stride + sparse.column[first + e];
                joins[at] += piece[e];
                if (leaves) leaves[at] -= piece[e];
            }
        }
    }
}

/* `limbs` is given apart so that the usual numbers can be compiled on their own; `plain` rows are dense and unlocked. */
INLINE void transfer_as(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                        const km_sums *shared, int limbs, int plain, int float64) {
    const km_batch local = *batch;
    const km_sums sums = *shared;
    const int64_t full = (local.d - 1) / HALF * HALF, size = limbs * sums.stride;
    const vl all = first_lanes_d(HALF), last = first_lanes_d(local.d - full);
    const int ahead = rows_ahead(row_bytes(batch));
    const double *restrict rounder = sums.rounder;
    int asked = 1;
    for (int i = 0; i < local.count; i++) {
        const int32_t leaves = from[i], joins = to[i];
        double *joined = sums.values + joins * size, *left = leaves < 0 ? NULL : sums.values + leaves * size;
        const char *row = local.row[i];
        prefetch_rows(&local, &asked, i + ahead);
        if (!plain && sums.locks) { /* the lower first, so that two threads cannot wait for each other */
            lock(sums.locks, leaves < joins ? leaves : joins);
            lock(sums.locks, leaves < joins ? joins : leaves);
        }
        if (!plain && local.sparse) transfer_stored(batch, i, weight ? weight + i : NULL, shared, joined, left);
        else for (int64_t j = 0; j <= full; j += HALF) {
            vd high = only(values_at(row, j, float64), j < full ? all : last), low = {0};
            if (!plain && local.inverse_norm) high *= local.inverse_norm[i];
            high *= sums.factor;
            if (weight) exact_product(high, weight[i], &high, &low);
            for (int l = 0; l < limbs; l++) {
                const int64_t at = l * sums.stride + j;
                vd piece = cut(&high, rounder[l]);
                if (weight) piece += cut(&low, rounder[l]);
                store_d(joined + at, load_d(joined + at) + piece);
                if (leaves >= 0) store_d(left + at, load_d(left + at) - piece);
            }
        }
        if (!plain && sums.locks) unlock(sums.locks, leaves), unlock(sums.locks, joins);
    }
}

/* Takes row i, times its weight if there are any, out of cluster from[i] (none if negative) and puts it into to[i]. */
static void move_rows(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                     const km_sums *sums) {
#define TRANSFER(weight, limbs, plain) SPECIALIZE(batch->float64, transfer_as, batch, weight, from, to, sums, limbs, plain)
    if (weight) TRANSFER(weight, sums->limbs, 0);
    else if (sums->locks || batch->sparse || batch->inverse_norm || sums->limbs > 3) TRANSFER(NULL, sums->limbs, 0);
    else if (sums->limbs == 3) TRANSFER(NULL, 3, 1);
    else if (sums->limbs == 2) TRANSFER(NULL, 2, 1);
    else TRANSFER(NULL, 1, 1);
}

/* A cluster's sums over (weight_high + weight_low), still times the gain. Works with twice float64's digits, so a
 * quotient that float64 can hold comes out exactly. */
static void divide_sums(const km_sums *sums, int64_t cluster, double weight_high, double weight_low, double *out) {
    const double *limbs = sums->values + cluster * sums->limbs * sums->stride;
    for (int64_t j = 0; j < sums->stride; j += HALF) {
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

/* The running mean's step: mean += weight * (point - mean) / count. Given a point `since`, returns the raw distance from
 * that to the new mean. */
static double update_mean(double *mean, const double *point, double weight, double count, const km_points *space,
                       const double *since) {
    const int64_t stride = space->stride;
    vd sum[PART_VECTORS] = {0};
    for (int64_t j = 0; j < stride; j += HALF) {
        vd value = load_d(mean + j) + weight * (load_d(point + j) - load_d(mean + j)) / count;
        store_d(mean + j, value);
        if (since) {
            value -= load_d(since + j);
            sum[0] += term(space->scale ? value * load_d(space->scale + j) : value, space->l1);
        }
    }
    return since ? combine(sum) : 0;
}
