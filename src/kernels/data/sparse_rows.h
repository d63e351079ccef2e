/* The referee for sparse rows, and reading them. The dense kernels pass a sparse batch on to these functions, which
 * touch only the stored values.
 *
 * A raw distance has two parts. The row's stored columns are summed directly. In all other columns the row is zero, so
 * the rest is the point's squared norm less the squares of the point's values in the stored columns. Where that
 * subtraction cancels, it is repeated as a compensated sum, which has twice the digits of float64. */

/* If the rest is this many times smaller than the squared norm, the plain subtraction has lost 8 bits or more. */
enum { MAX_CANCELLATION = 256 };

/* A compensated sum has about 106 bits. A rest below this fraction of the squared norm is taken for its rounding error
 * and dropped, so that a row is at distance 0 from a point equal to it. */
#define NORM_NOISE 0x1p-96

/* Writes a point's squared norm to norm[0], and the rounding error of that sum to norm[1]. The point need not be
 * padded. */
static void squared_norm(const double *point, const km_points *space, double norm[2]) {
    const int64_t full = space->stride / KM_PARTS * KM_PARTS;
    vd high[PART_VECTORS] = {0}, low[PART_VECTORS] = {0};
    double last[KM_PARTS] = {0};
    memcpy(last, point + full, (size_t)(space->stride - full) * sizeof(double));
    for (int64_t j = 0; j < space->stride; j += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++) {
            vd x = load_d((j < full ? point + j : last) + p * LANES_D);
            if (space->scale) x *= load_d(space->scale + j + p * LANES_D);
            x *= x;
            TWO_SUM(high[p], low[p], x);
        }
    double total = 0, error = 0;
    for (int i = 0; i < KM_PARTS; i++) {
        const double piece = PART(high, i);
        TWO_SUM(total, error, piece);
        error += PART(low, i);
    }
    norm[0] = total + error, norm[1] = error - (norm[0] - total);
}

/* The raw distance from row r to point number `index`. */
static double sparse_distance(const km_batch *batch, int r, const km_points *points, int64_t index) {
    const km_sparse_row sparse = batch->sparse[r];
    const double *point = points->values + index * points->stride, *norm = points->norms + 2 * index;
    const double *scale = points->scale, inv_norm = INVERSE_NORM_OF(batch, r);
    double sum = 0, stored_norm = 0;
    for (int64_t e = 0; e < sparse.count; e++) {
        const int32_t j = sparse.column[e];
        const double factor = scale ? scale[j] : 1, c = point[j] * factor;
        const double diff = (stored_value(batch, r, e) * inv_norm - point[j]) * factor;
        sum += diff * diff, stored_norm += c * c;
    }
    double rest = norm[0] - stored_norm, error = norm[1];
    if (rest > norm[0] / MAX_CANCELLATION) return sum + rest;
    rest = norm[0];
    for (int64_t e = 0; e < sparse.count; e++) {
        const double c = point[sparse.column[e]] * (scale ? scale[sparse.column[e]] : 1), piece = -(c * c);
        TWO_SUM(rest, error, piece);
    }
    rest += error;
    return rest <= norm[0] * NORM_NOISE ? sum : sum + rest;
}

/* Writes the raw distances from sparse row r to k points, with the points in the lanes. `columns` is the points
 * transposed: for each column, k values padded to a multiple of KM_PARTS. */
static void tabulate_sparse(const km_batch *batch, int r, const km_points *points, int k, const double *columns,
                            double *out) {
    const km_sparse_row sparse = batch->sparse[r];
    const int64_t width = KM_ROUND_UP(k, KM_PARTS);
    const double *scale = points->scale, inv_norm = INVERSE_NORM_OF(batch, r);
    for (int first = 0; first < k; first += KM_PARTS) {
        vd sum[PART_VECTORS] = {0}, stored_norm[PART_VECTORS] = {0};
        for (int64_t e = 0; e < sparse.count; e++) {
            const double *column = columns + sparse.column[e] * width + first, x = stored_value(batch, r, e) * inv_norm;
            __builtin_prefetch(column + KM_PARTS);
            UNROLL for (int v = 0; v < PART_VECTORS; v++) {
                vd c = load_d(column + v * LANES_D), diff = x - c;
                if (scale) c *= scale[sparse.column[e]], diff *= scale[sparse.column[e]];
                sum[v] += diff * diff, stored_norm[v] += c * c;
            }
        }
        for (int i = 0; i < KM_PARTS && first + i < k; i++) {
            const double norm = points->norms[2 * (first + i)], rest = norm - PART(stored_norm, i);
            out[first + i] =
                rest > norm / MAX_CANCELLATION ? PART(sum, i) + rest : sparse_distance(batch, r, points, first + i);
        }
    }
}

/* The squared norm of row r. It is summed in the referee's order, so that a sparse row and its dense copy get exactly
 * the same inverse norm. */
static double sparse_squared_norm(const km_batch *batch, int r) {
    double s[KM_PARTS] = {0};
    for (int64_t e = 0; e < batch->sparse[r].count; e++)
        s[batch->sparse[r].column[e] % KM_PARTS] += stored_value(batch, r, e) * stored_value(batch, r, e);
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

/* `read_points` for sparse rows. */
static void sparse_read_points(const km_batch *batch, double *points, int64_t stride) {
    for (int r = 0; r < batch->count; r++, points += stride) {
        memset(points, 0, (size_t)stride * sizeof(double));
        for (int64_t e = 0; e < batch->sparse[r].count; e++)
            points[batch->sparse[r].column[e]] = stored_value(batch, r, e) * INVERSE_NORM_OF(batch, r);
    }
}
