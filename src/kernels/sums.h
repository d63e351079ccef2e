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
    if (cluster >= 0)
        while (__atomic_test_and_set(locks + cluster, __ATOMIC_ACQUIRE))
            while (__atomic_load_n(locks + cluster, __ATOMIC_RELAXED)) {}
}

INLINE void unlock(char *locks, int32_t cluster) {
    if (cluster >= 0) __atomic_clear(locks + cluster, __ATOMIC_RELEASE);
}

/* As the loop below does for a dense row, but HALF stored values at a time. */
static void transfer_stored(const km_batch *batch, int r, const double *weight, const km_sums *sums, double *joins,
                            double *leaves) {
    const km_stored stored = batch->stored[r];
    for (int64_t first = 0; first < stored.count; first += HALF) {
        const int count = stored.count - first < HALF ? (int)(stored.count - first) : HALF;
        vd high = {0}, low = {0};
        for (int e = 0; e < count; e++) high[e] = stored_at(batch, r, first + e);
        high = high * (batch->unit ? batch->unit[r] : 1) * sums->gain;
        if (weight) exact_product(high, *weight, &high, &low);
        for (int l = 0; l < sums->limbs; l++) {
            const vd piece = cut(&high, sums->rounder[l]) + cut(&low, sums->rounder[l]);
            for (int e = 0; e < count; e++) {
                const int64_t at = l * sums->stride + stored.column[first + e];
                joins[at] += piece[e];
                if (leaves) leaves[at] -= piece[e];
            }
        }
    }
}

INLINE void transfer_as(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                        const km_sums *shared, int wide) {
    const km_batch local = *batch;
    const km_sums sums = *shared;
    const int64_t d = batch->d, full = (d - 1) / HALF * HALF, size = sums.limbs * sums.stride;
    const vl all = first_lanes_d(HALF), last = first_lanes_d(d - full);
    const int count = batch->count, ahead = rows_ahead(row_bytes(batch));
    int asked = 1;
    const char **rows = batch->row;
    const double *units = batch->unit;
    for (int i = 0; i < count; i++) {
        const int32_t leaves = from[i], joins = to[i];
        const char *row = rows[i];
        prefetch_rows(&local, &asked, i + ahead);
        if (sums.locks) { /* the lower first, so that two threads cannot wait for each other */
            lock(sums.locks, leaves < joins ? leaves : joins);
            lock(sums.locks, leaves < joins ? joins : leaves);
        }
        if (local.stored)
            transfer_stored(batch, i, weight ? weight + i : NULL, shared, sums.values + joins * size,
                            leaves < 0 ? NULL : sums.values + leaves * size);
        else for (int64_t j = 0; j < d; j += HALF) {
            vd high = only(values_at(row, j, wide), j < full ? all : last), low = {0};
            if (units) high *= units[i];
            high *= sums.gain;
            if (weight) exact_product(high, weight[i], &high, &low);
            for (int l = 0; l < sums.limbs; l++) {
                vd piece = cut(&high, sums.rounder[l]);
                if (weight) piece += cut(&low, sums.rounder[l]);
                double *limb = sums.values + l * sums.stride + j;
                store_d(limb + joins * size, load_d(limb + joins * size) + piece);
                if (leaves >= 0) store_d(limb + leaves * size, load_d(limb + leaves * size) - piece);
            }
        }
        if (sums.locks) unlock(sums.locks, leaves), unlock(sums.locks, joins);
    }
}

/* Takes row i, times its weight if there are any, out of cluster from[i] (none if negative) and puts it into to[i]. */
static void transfer(const km_batch *batch, const double *weight, const int32_t *from, const int32_t *to,
                     const km_sums *sums) {
    if (weight) SPECIALIZE(batch->wide, transfer_as, batch, weight, from, to, sums);
    else SPECIALIZE(batch->wide, transfer_as, batch, NULL, from, to, sums);
}

/* A cluster's sums over (weight_high + weight_low), still times the gain. Works with twice float64's digits, so a
 * quotient that float64 can hold comes out exactly. */
static void divide(const km_sums *sums, int64_t cluster, double weight_high, double weight_low, double *out) {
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
static double approach(double *mean, const double *point, double weight, double count, const km_points *space,
                       const double *since) {
    const int64_t stride = space->stride;
    vd sum[PART_VECTORS] = {0};
    for (int64_t j = 0; j < stride; j += HALF) {
        vd value = load_d(mean + j) + weight * (load_d(point + j) - load_d(mean + j)) / count;
        store_d(mean + j, value);
        if (since) {
            value -= load_d(since + j);
            sum[0] += term(space->scale ? value * load_d(space->scale + j) : value, space->manhattan);
        }
    }
    return since ? combine(sum) : 0;
}
