/* The kernels' forms for sparse rows, which touch only the stored values. The dense ones hand such a batch on to these.
 *
 * The referee adds up the stored columns, and takes the rest from the point's squared length less those columns' part.
 * Where that could cancel, the part is taken off with twice float64's digits.
 */

enum { CANCELLING = 256 }; /* a rest this many times below the whole has lost too many digits */

INLINE double stored_at(const km_batch *batch, int r, int64_t e) {
    return batch->float64 ? ((const double *)batch->row[r])[e] : ((const float *)batch->row[r])[e];
}

/* A point's squared length, as a float64 and the remainder. It need not be padded. */
static void squared_norm(const double *point, const km_points *space, double norm[2]) {
    const int64_t full = space->stride / KM_PARTS * KM_PARTS;
    vd high[KM_PARTS / HALF] = {0}, low[KM_PARTS / HALF] = {0};
    double last[KM_PARTS] = {0};
    memcpy(last, point + full, (size_t)(space->stride - full) * sizeof(double));
    for (int64_t j = 0; j < space->stride; j += KM_PARTS)
        UNROLL for (int p = 0; p < KM_PARTS / HALF; p++) {
            vd x = load_d((j < full ? point + j : last) + p * HALF);
            if (space->scale) x *= load_d(space->scale + j + p * HALF);
            x *= x;
            TWO_SUM(high[p], low[p], x);
        }
    double total = 0, lost = 0;
    for (int i = 0; i < KM_PARTS; i++) {
        const double piece = high[i / HALF][i % HALF];
        TWO_SUM(total, lost, piece);
        lost += low[i / HALF][i % HALF];
    }
    norm[0] = total + lost, norm[1] = lost - (norm[0] - total);
}

static double sparse_distance(const km_batch *batch, int r, const km_points *points, int64_t index) {
    const km_sparse_row sparse = batch->sparse[r];
    const double *point = points->values + index * points->stride, *norm = points->norms + 2 * index;
    const double *scale = points->scale, inverse_norm = batch->inverse_norm ? batch->inverse_norm[r] : 1;
    double own = 0, seen = 0;
    for (int64_t e = 0; e < sparse.count; e++) {
        const int32_t j = sparse.column[e];
        const double factor = scale ? scale[j] : 1, c = point[j] * factor;
        const double apart = (stored_at(batch, r, e) * inverse_norm - point[j]) * factor;
        own += apart * apart, seen += c * c;
    }
    double rest = norm[0] - seen, lost = norm[1];
    if (rest > norm[0] / CANCELLING) return own + rest;
    rest = norm[0];
    for (int64_t e = 0; e < sparse.count; e++) {
        const double c = point[sparse.column[e]] * (scale ? scale[sparse.column[e]] : 1), piece = -(c * c);
        TWO_SUM(rest, lost, piece);
    }
    rest += lost;
    return rest <= norm[0] * 0x1p-96 ? own : own + rest;
}

/* The same from one row to k points in lanes. `columns` has, for each column, the points padded to KM_PARTS. */
static void tabulate_sparse(const km_batch *batch, int r, const km_points *points, int k, const double *columns,
                            double *out) {
    enum { VECTORS = KM_PARTS / HALF };
    const km_sparse_row sparse = batch->sparse[r];
    const int64_t width = (k + KM_PARTS - 1) / KM_PARTS * KM_PARTS;
    const double *scale = points->scale, inverse_norm = batch->inverse_norm ? batch->inverse_norm[r] : 1;
    for (int first = 0; first < k; first += KM_PARTS) {
        vd own[VECTORS] = {0}, seen[VECTORS] = {0};
        for (int64_t e = 0; e < sparse.count; e++) {
            const double *column = columns + sparse.column[e] * width + first, x = stored_at(batch, r, e) * inverse_norm;
            __builtin_prefetch(column + KM_PARTS);
            UNROLL for (int v = 0; v < VECTORS; v++) {
                vd c = load_d(column + v * HALF), apart = x - c;
                if (scale) c *= scale[sparse.column[e]], apart *= scale[sparse.column[e]];
                own[v] += apart * apart, seen[v] += c * c;
            }
        }
        for (int i = 0; i < KM_PARTS && first + i < k; i++) {
            const double whole = points->norms[2 * (first + i)], rest = whole - seen[i / HALF][i % HALF];
            out[first + i] =
                rest > whole / CANCELLING ? own[i / HALF][i % HALF] + rest : sparse_distance(batch, r, points, first + i);
        }
    }
}

/* In the referee's order, so that cosine's factor has the bits of the dense row's. */
static double sparse_squares(const km_batch *batch, int r) {
    double s[KM_PARTS] = {0};
    for (int64_t e = 0; e < batch->sparse[r].count; e++)
        s[batch->sparse[r].column[e] % KM_PARTS] += stored_at(batch, r, e) * stored_at(batch, r, e);
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

static void sparse_read(const km_batch *batch, double *points, int64_t stride) {
    for (int r = 0; r < batch->count; r++, points += stride) {
        memset(points, 0, (size_t)stride * sizeof(double));
        for (int64_t e = 0; e < batch->sparse[r].count; e++)
            points[batch->sparse[r].column[e]] = stored_at(batch, r, e) * (batch->inverse_norm ? batch->inverse_norm[r] : 1);
    }
}
