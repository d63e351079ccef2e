/* The referee: the definition of distance, which gives the same bits on every target.
 *
 * It computes raw distances. Column j's term is (x - c) * scale in float64, squared, or under L1 its magnitude. The
 * term goes into partial sum j % 8, and the sums are combined as ((s0 + s4) + (s2 + s6)) + ((s1 + s5) + (s3 + s7)). No
 * multiplication is fused with an addition. */

/* Adds up the partial sums in the order given above. */
INLINE double combine_parts(vd sum[PART_VECTORS]) {
    UNROLL for (int width = PART_VECTORS / 2; width; width /= 2)
        UNROLL for (int p = 0; p < width; p++) sum[p] += sum[p + width];
    vd v = sum[0];
    if (LANES_D > 4) v += SHUFFLE_D(v, v, SWAPPED_D, 4);
    if (LANES_D > 2) v += SHUFFLE_D(v, v, SWAPPED_D, 2);
    return v[0] + v[1];
}

INLINE vd term(vd diff, int l1) { return l1 ? vabs_d(diff) : diff * diff; }

/* A row's last KM_PARTS columns or fewer: where they start, and which lanes lie inside the row. */
typedef struct {
    int64_t start;
    vl mask[PART_VECTORS];
} row_end;

INLINE row_end end_of(int64_t d) {
    row_end end = {.start = (d - 1) / KM_PARTS * KM_PARTS};
    UNROLL for (int p = 0; p < PART_VECTORS; p++) end.mask[p] = first_lanes_d(d - end.start - p * LANES_D);
    return end;
}

INLINE vd difference(const char *row, int float64, const double *inv_norm, const double *point, const double *scale,
                     int64_t j) {
    vd x = values_at(row, j, float64);
    if (inv_norm) x *= *inv_norm;
    if (point) x -= load_d(point + j);
    return scale ? x * load_d(scale + j) : x;
}

/* The raw distance from a dense row to a point, or to the origin if `point` is NULL. */
INLINE double distance(const char *row, int float64, const double *inv_norm, const double *point, const double *scale,
                       const row_end *end, int l1) {
    vd sum[PART_VECTORS];
    UNROLL for (int p = 0; p < PART_VECTORS; p++) sum[p] = splat_d(0);
    for (int64_t j = 0; j < end->start; j += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++)
            sum[p] += term(difference(row, float64, inv_norm, point, scale, j + p * LANES_D), l1);
    UNROLL for (int p = 0; p < PART_VECTORS; p++)
        sum[p] += term(keep_d(difference(row, float64, inv_norm, point, scale, end->start + p * LANES_D), end->mask[p]), l1);
    return combine_parts(sum);
}

/* Tells the compiler that `point` is not NULL, which removes the test from `difference`. */
INLINE const double *not_null(const double *point) {
    if (!point) __builtin_unreachable();
    return point;
}

INLINE void measure_as(const km_batch *batch, const km_points *points, const int32_t *row, const int32_t *point,
                       int count, double *restrict out, const double *inv_norm, const double *scale, int l1,
                       int float64) {
    const row_end end = end_of(batch->d);
    const int64_t stride = points->stride;
    const km_batch local = *batch;
    const int ahead = rows_ahead(row_bytes(batch));
    int prefetched = 1;
    const double *values = points->values;
    const char **rows = batch->row;
    if (end.start == 0 && !row) { /* short rows in order are common, and need no inner loop or branch */
        for (int i = 0; i < count; i++)
            out[i] = distance(rows[i], float64, inv_norm ? inv_norm + i : NULL,
                              not_null(values + (point ? point[i] * stride : 0)), scale, &end, l1);
        return;
    }
    for (int i = 0; i < count; i++) {
        int r = row ? row[i] : i;
        prefetch_rows(&local, &prefetched, r + ahead);
        const double *other = not_null(values + (point ? point[i] * stride : 0));
        out[i] = distance(rows[r], float64, inv_norm ? inv_norm + r : NULL, other, scale, &end, l1);
    }
}

/* Sets out[i] to the raw distance from row row[i] to point point[i]. If `row` is NULL, it takes row i. If `point` is
 * NULL, it takes the first point. */
static void measure(const km_batch *batch, const km_points *points, const int32_t *row, const int32_t *point, int count,
                    double *out) {
#define MEASURE(inv_norm, scale, l1) \
    SPECIALIZE(batch->float64, measure_as, batch, points, row, point, count, out, inv_norm, scale, l1)
    if (batch->sparse)
        for (int i = 0; i < count; i++) out[i] = sparse_distance(batch, row ? row[i] : i, points, point ? point[i] : 0);
    else if (batch->inverse_norm) MEASURE(batch->inverse_norm, NULL, 0);
    else if (points->l1) MEASURE(NULL, points->scale, 1);
    else if (points->scale) MEASURE(NULL, points->scale, 0);
    else MEASURE(NULL, NULL, 0);
}

INLINE void measure_row_as(const km_batch *batch, int r, const km_points *points, const int32_t *point, int count,
                           double *restrict out, const double *scale, int l1, int float64) {
    /* The points that are measured at a time: as many as leave their partial sums in at most half of the registers. */
    enum { TOGETHER = KM_REGISTERS / 8 / (PART_VECTORS > 2 ? 2 : 1) };
    const row_end end = end_of(batch->d);
    const char *row = batch->row[r];
    const double inv_norm = INVERSE_NORM_OF(batch, r);
    for (int i = 0; i < count; i += TOGETHER) {
        const double *other[TOGETHER];
        vd sum[TOGETHER][PART_VECTORS] = {0};
        UNROLL for (int t = 0; t < TOGETHER; t++)
            other[t] = points->values + point[i + t < count ? i + t : i] * points->stride;
        for (int64_t j = 0; j <= end.start; j += KM_PARTS)
            UNROLL for (int p = 0; p < PART_VECTORS; p++) {
                const int64_t at = j + p * LANES_D;
                vd x = values_at(row, at, float64) * inv_norm;
                if (j == end.start) x = keep_d(x, end.mask[p]); /* the points' padding is zero too */
                UNROLL for (int t = 0; t < TOGETHER; t++) {
                    vd diff = x - load_d(other[t] + at);
                    sum[t][p] += term(scale ? diff * load_d(scale + at) : diff, l1);
                }
            }
        UNROLL for (int t = 0; t < TOGETHER; t++) out[i + t] = combine_parts(sum[t]);
    }
}

/* Writes the raw distances from row r to the listed points. It may write up to three entries past the end of `out`. */
static void measure_row(const km_batch *batch, int r, const km_points *points, const int32_t *point, int count,
                        double *out) {
    if (batch->sparse)
        for (int i = 0; i < count; i++) out[i] = sparse_distance(batch, r, points, point[i]);
    else if (points->scale || points->l1)
        SPECIALIZE(batch->float64, measure_row_as, batch, r, points, point, count, out, points->scale, points->l1);
    else
        SPECIALIZE(batch->float64, measure_row_as, batch, r, points, point, count, out, NULL, 0);
}

INLINE void squared_norms_as(const km_batch batch, double *restrict out, int float64) {
    const row_end end = end_of(batch.d);
    int prefetched = 1;
    for (int i = 0; i < batch.count; i++) {
        prefetch_rows(&batch, &prefetched, i + rows_ahead(row_bytes(&batch)));
        out[i] = distance(batch.row[i], float64, NULL, NULL, NULL, &end, 0);
    }
}

/* Between these limits a sum of squares has not overflowed, and any square that underflowed (below 1e-307) is too small
 * to affect its 16 digits. */
#define MIN_SAFE_SQUARES 1e-280
#define MAX_SAFE_SQUARES 1e280

/* Writes 1 / length for each row as it is stored. Returns whether all sums of squares were within the safe limits. */
static int inverse_norms(const km_batch *batch, double *out) {
    const int count = batch->count;
    int64_t all_safe = 1;
    if (batch->sparse) for (int i = 0; i < count; i++) out[i] = sparse_squared_norm(batch, i);
    else SPECIALIZE(batch->float64, squared_norms_as, *batch, out);
    for (int i = 0; i < count; i++) {
        all_safe &= (out[i] > MIN_SAFE_SQUARES) & (out[i] < MAX_SAFE_SQUARES);
        out[i] = 1 / __builtin_sqrt(out[i]);
    }
    return (int)all_safe;
}

/* Transposes the rows into float64 for `tabulate`: each LANES_D rows become d vectors, one for each column. It writes
 * up to a multiple of LANES rows. */
static void transpose(const km_batch *batch, double *columns) {
    const int64_t d = batch->d;
    for (int i = 0; i < batch->count; i += LANES) {
        double *low = columns + i * d, *high = low + LANES_D * d;
        vd low_unit = batch->inverse_norm ? load_d(batch->inverse_norm + i) : splat_d(1);
        vd high_unit = batch->inverse_norm ? load_d(batch->inverse_norm + i + LANES_D) : splat_d(1);
        for (int64_t j = 0; j < d; j += 4) {
            vd first[4] = {0}, second[4] = {0};
            if (batch->float64) {
                UNROLL for (int c = 0; c < 4; c += 2)
                    if (j + c < d) {
                        two_columns(batch->row + i, 8 * (j + c), first + c);
                        two_columns(batch->row + i + LANES_D, 8 * (j + c), second + c);
                    }
            } else {
                vf column[4];
                four_columns(batch->row + i, 4 * j, column);
                UNROLL for (int c = 0; c < 4; c++)
                    first[c] = widen(column + c), second[c] = widen((float *)(column + c) + LANES_D);
            }
            UNROLL for (int c = 0; c < 4; c++)
                if (j + c < d) {
                    store_d(low + (j + c) * LANES_D, first[c] * low_unit);
                    store_d(high + (j + c) * LANES_D, second[c] * high_unit);
                }
        }
    }
}

INLINE vd column_term(const double *columns, const double *point, const double *scale, int64_t j, int l1) {
    vd x = load_d(columns + j * LANES_D) - point[j];
    return term(scale ? x * scale[j] : x, l1);
}

INLINE void tabulate_as(const double *columns, int count, int64_t d, const km_points *points, int n_points,
                        double *restrict out, int64_t out_stride, const double *scale, int l1) {
    const int64_t full = d / KM_PARTS * KM_PARTS;
    for (int i = 0; i < count; i += LANES_D, columns += d * LANES_D)
        for (int p = 0; p < n_points; p++) {
            const double *point = points->values + p * points->stride;
            vd s[KM_PARTS] = {0};
            for (int64_t j = 0; j < full; j += KM_PARTS)
                UNROLL for (int c = 0; c < KM_PARTS; c++) s[c] += column_term(columns, point, scale, j + c, l1);
            UNROLL for (int c = 0; c < KM_PARTS - 1; c++) {
                if (full + c == d) break;
                s[c] += column_term(columns, point, scale, full + c, l1);
            }
            if (d > 4) UNROLL for (int c = 0; c < 4; c++) s[c] += s[c + 4];
            store_d(out + p * out_stride + i, (s[0] + s[2]) + (s[1] + s[3]));
        }
}

/* Sets out[p * out_stride + i] to the raw distance from transposed row i to point p. It writes whole vectors. */
static void tabulate(const double *columns, int count, int64_t d, const km_points *points, int n_points, double *out,
                     int64_t out_stride) {
    if (points->scale)
        SPECIALIZE(points->l1, tabulate_as, columns, count, d, points, n_points, out, out_stride, points->scale);
    else
        SPECIALIZE(points->l1, tabulate_as, columns, count, d, points, n_points, out, out_stride, NULL);
}

/* Returns the sum of weight * value in the referee's order; `weight` may be NULL. Reads up to a multiple of
 * KM_PARTS. */
static double sum_values(const double *value, const double *weight, int count) {
    vd sum[PART_VECTORS] = {0};
    for (int i = 0; i < count; i += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++) {
            const int at = i + p * LANES_D;
            sum[p] += keep_d(weight ? load_d(value + at) * load_d(weight + at) : load_d(value + at),
                           first_lanes_d(count - at));
        }
    return combine_parts(sum);
}

/* Returns the largest of some nonnegative values, or 0 if there are none. Reads up to a multiple of KM_PARTS. */
static double max_value(const double *value, int count) {
    vd maxima[PART_VECTORS] = {0};
    double found = 0;
    for (int i = 0; i < count; i += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++) {
            const vd here = keep_d(load_d(value + i + p * LANES_D), first_lanes_d(count - i - p * LANES_D));
            maxima[p] = blend_d(here > maxima[p], here, maxima[p]);
        }
    UNROLL for (int i = 0; i < KM_PARTS; i++) found = PART(maxima, i) > found ? PART(maxima, i) : found;
    return found;
}

INLINE int32_t closest_as(const km_batch *batch, const km_points *point, double *min_raw, double *total,
                          const double *scale, int l1, int float64) {
    const row_end end = end_of(batch->d);
    double best = *min_raw, sum = 0;
    int32_t found = -1;
    for (int i = 0; i < batch->count; i++) {
        const double raw = distance(batch->row[i], float64, NULL, not_null(point->values), scale, &end, l1);
        found ^= (found ^ i) & -(raw < best);
        best = raw < best ? raw : best;
        sum += raw;
    }
    *min_raw = best, *total += sum;
    return found;
}

/* Finds the first of the rows that are nearest to one point. If its raw distance is below *min_raw, lowers that and
 * returns the row; otherwise returns -1. Adds the raw distances of all rows to *total. */
static int32_t closest(const km_batch *batch, const km_points *point, double *min_raw, double *total) {
    if (point->l1) return SPECIALIZE(batch->float64, closest_as, batch, point, min_raw, total, point->scale, 1);
    if (point->scale) return SPECIALIZE(batch->float64, closest_as, batch, point, min_raw, total, point->scale, 0);
    return SPECIALIZE(batch->float64, closest_as, batch, point, min_raw, total, NULL, 0);
}
