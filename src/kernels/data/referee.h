/* The referee: the definition of distance, with the same bits on every target.
 *
 * Column j's term is (x - c) * scale in float64, squared or as a magnitude, and goes into partial sum j % 8. The sums
 * are combined as ((s0 + s4) + (s2 + s6)) + ((s1 + s5) + (s3 + s7)). Nothing is fused.
 */

enum { PART_VECTORS = KM_PARTS / HALF };

INLINE double combine(vd sum[PART_VECTORS]) {
    UNROLL for (int width = PART_VECTORS / 2; width; width /= 2)
        UNROLL for (int p = 0; p < width; p++) sum[p] += sum[p + width];
    vd v = sum[0];
    if (HALF > 4) v += SHUFFLE_HALF(v, v, SWAPPED_HALF, 4);
    if (HALF > 2) v += SHUFFLE_HALF(v, v, SWAPPED_HALF, 2);
    return v[0] + v[1];
}

INLINE vd term(vd difference, int l1) { return l1 ? magnitude_d(difference) : difference * difference; }

/* The columns that a row's last vectors hold. */
typedef struct {
    int64_t start;
    vl mask[PART_VECTORS];
} row_end;

INLINE row_end end_of(int64_t d) {
    row_end end = {.start = (d - 1) / KM_PARTS * KM_PARTS};
    UNROLL for (int p = 0; p < PART_VECTORS; p++) end.mask[p] = first_lanes_d(d - end.start - p * HALF);
    return end;
}

INLINE vd difference(const char *row, int float64, const double *inverse_norm, const double *point, const double *scale,
                     int64_t j) {
    vd x = values_at(row, j, float64);
    if (inverse_norm) x *= *inverse_norm;
    if (point) x -= load_d(point + j);
    return scale ? x * load_d(scale + j) : x;
}

INLINE double distance(const char *row, int float64, const double *inverse_norm, const double *point, const double *scale,
                       const row_end *end, int l1) {
    vd sum[PART_VECTORS];
    UNROLL for (int p = 0; p < PART_VECTORS; p++) sum[p] = splat_d(0);
    for (int64_t j = 0; j < end->start; j += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++)
            sum[p] += term(difference(row, float64, inverse_norm, point, scale, j + p * HALF), l1);
    UNROLL for (int p = 0; p < PART_VECTORS; p++)
        sum[p] += term(only(difference(row, float64, inverse_norm, point, scale, end->start + p * HALF), end->mask[p]), l1);
    return combine(sum);
}

INLINE const double *not_null(const double *point) {
    if (!point) __builtin_unreachable();
    return point;
}

INLINE void measure_as(const km_batch *batch, const km_points *points, const int32_t *row, const int32_t *point,
                       int count, double *restrict out, const double *inverse_norm, const double *scale, int l1, int float64) {
    const row_end end = end_of(batch->d);
    const int64_t stride = points->stride;
    const km_batch local = *batch;
    const int ahead = rows_ahead(row_bytes(batch));
    int asked = 1;
    const double *values = points->values;
    const char **rows = batch->row;
    if (end.start == 0 && !row) { /* the common case of short rows, free of loops and branches */
        for (int i = 0; i < count; i++)
            out[i] = distance(rows[i], float64, inverse_norm ? inverse_norm + i : NULL, not_null(values + (point ? point[i] * stride : 0)),
                              scale, &end, l1);
        return;
    }
    for (int i = 0; i < count; i++) {
        int r = row ? row[i] : i;
        prefetch_rows(&local, &asked, r + ahead);
        const double *other = not_null(values + (point ? point[i] * stride : 0));
        out[i] = distance(rows[r], float64, inverse_norm ? inverse_norm + r : NULL, other, scale, &end, l1);
    }
}

/* out[i] is the distance from row row[i] to point point[i]. Without `row` it is row i; without `point`, the first. */
static void measure(const km_batch *batch, const km_points *points, const int32_t *row, const int32_t *point, int count,
                    double *out) {
#define MEASURE(inverse_norm, scale, l1) \
    SPECIALIZE(batch->float64, measure_as, batch, points, row, point, count, out, inverse_norm, scale, l1)
    if (batch->sparse)
        for (int i = 0; i < count; i++) out[i] = sparse_distance(batch, row ? row[i] : i, points, point ? point[i] : 0);
    else if (batch->inverse_norm) MEASURE(batch->inverse_norm, NULL, 0);
    else if (points->l1) MEASURE(NULL, points->scale, 1);
    else if (points->scale) MEASURE(NULL, points->scale, 0);
    else MEASURE(NULL, NULL, 0);
}

INLINE void measure_row_as(const km_batch *batch, int r, const km_points *points, const int32_t *point, int count,
                           double *restrict out, const double *scale, int l1, int float64) {
    enum { TOGETHER = KM_REGISTERS / 8 / (PART_VECTORS > 2 ? 2 : 1) };
    const row_end end = end_of(batch->d);
    const char *row = batch->row[r];
    const double inverse_norm = batch->inverse_norm ? batch->inverse_norm[r] : 1;
    for (int i = 0; i < count; i += TOGETHER) {
        const double *other[TOGETHER];
        vd sum[TOGETHER][PART_VECTORS] = {0};
        UNROLL for (int t = 0; t < TOGETHER; t++)
            other[t] = points->values + point[i + t < count ? i + t : i] * points->stride;
        for (int64_t j = 0; j <= end.start; j += KM_PARTS)
            UNROLL for (int p = 0; p < PART_VECTORS; p++) {
                const int64_t at = j + p * HALF;
                vd x = values_at(row, at, float64) * inverse_norm;
                if (j == end.start) x = only(x, end.mask[p]); /* the points' padding is zero too */
                UNROLL for (int t = 0; t < TOGETHER; t++) {
                    vd apart = x - load_d(other[t] + at);
                    sum[t][p] += term(scale ? apart * load_d(scale + at) : apart, l1);
                }
            }
        UNROLL for (int t = 0; t < TOGETHER; t++) out[i + t] = combine(sum[t]);
    }
}

/* The distances from one row to several points, a few at a time. Writes up to three past the end. */
static void measure_row(const km_batch *batch, int r, const km_points *points, const int32_t *point, int count,
                        double *out) {
    if (batch->sparse)
        for (int i = 0; i < count; i++) out[i] = sparse_distance(batch, r, points, point[i]);
    else if (points->scale || points->l1)
        SPECIALIZE(batch->float64, measure_row_as, batch, r, points, point, count, out, points->scale, points->l1);
    else
        SPECIALIZE(batch->float64, measure_row_as, batch, r, points, point, count, out, NULL, 0);
}

INLINE void squares_as(const km_batch batch, double *restrict out, int float64) {
    const row_end end = end_of(batch.d);
    int asked = 1;
    for (int i = 0; i < batch.count; i++) {
        prefetch_rows(&batch, &asked, i + rows_ahead(row_bytes(&batch)));
        out[i] = distance(batch.row[i], float64, NULL, NULL, NULL, &end, 0);
    }
}

/* One over the length of each row as it is stored. Returns whether all are far from the ends of float64's range. */
static int inverse_norms(const km_batch *batch, double *out) {
    const int count = batch->count;
    int64_t ordinary = 1;
    if (batch->sparse) for (int i = 0; i < count; i++) out[i] = sparse_squares(batch, i);
    else SPECIALIZE(batch->float64, squares_as, *batch, out);
    for (int i = 0; i < count; i++) {
        ordinary &= (out[i] > 1e-280) & (out[i] < 1e280);
        out[i] = 1 / __builtin_sqrt(out[i]);
    }
    return (int)ordinary;
}

/* Lays the rows out for `tabulate`: for each HALF rows, d vectors. Writes up to a multiple of LANES rows. */
static void transpose(const km_batch *batch, double *columns) {
    const int64_t d = batch->d;
    for (int i = 0; i < batch->count; i += LANES) {
        double *low = columns + i * d, *high = low + HALF * d;
        vd low_unit = batch->inverse_norm ? load_d(batch->inverse_norm + i) : splat_d(1);
        vd high_unit = batch->inverse_norm ? load_d(batch->inverse_norm + i + HALF) : splat_d(1);
        for (int64_t j = 0; j < d; j += 4) {
            vd first[4] = {0}, second[4] = {0};
            if (batch->float64) {
                UNROLL for (int c = 0; c < 4; c += 2)
                    if (j + c < d) {
                        two_columns(batch->row + i, 8 * (j + c), first + c);
                        two_columns(batch->row + i + HALF, 8 * (j + c), second + c);
                    }
            } else {
                vf column[4];
                four_columns(batch->row + i, 4 * j, column);
                UNROLL for (int c = 0; c < 4; c++)
                    first[c] = widen(column + c), second[c] = widen((float *)(column + c) + HALF);
            }
            UNROLL for (int c = 0; c < 4; c++)
                if (j + c < d) {
                    store_d(low + (j + c) * HALF, first[c] * low_unit);
                    store_d(high + (j + c) * HALF, second[c] * high_unit);
                }
        }
    }
}

INLINE vd column_term(const double *columns, const double *point, const double *scale, int64_t j, int l1) {
    vd x = load_d(columns + j * HALF) - point[j];
    return term(scale ? x * scale[j] : x, l1);
}

INLINE void tabulate_as(const double *columns, int count, int64_t d, const km_points *points, int n_points,
                        double *restrict out, int64_t out_stride, const double *scale, int l1) {
    const int64_t full = d / KM_PARTS * KM_PARTS;
    for (int i = 0; i < count; i += HALF, columns += d * HALF)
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

/* out[p * out_stride + i] is the distance from transposed row i to point p. Writes whole vectors. */
static void tabulate(const double *columns, int count, int64_t d, const km_points *points, int n_points, double *out,
                     int64_t out_stride) {
    if (points->scale)
        SPECIALIZE(points->l1, tabulate_as, columns, count, d, points, n_points, out, out_stride, points->scale);
    else
        SPECIALIZE(points->l1, tabulate_as, columns, count, d, points, n_points, out, out_stride, NULL);
}

/* The sum of weight * value, in the referee's order. Reads up to a multiple of KM_PARTS. */
static double sum_values(const double *value, const double *weight, int count) {
    vd sum[PART_VECTORS] = {0};
    for (int i = 0; i < count; i += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++) {
            const int at = i + p * HALF;
            sum[p] += only(weight ? load_d(value + at) * load_d(weight + at) : load_d(value + at),
                           first_lanes_d(count - at));
        }
    return combine(sum);
}

/* The largest of some values that are not negative, or 0. Reads up to a multiple of KM_PARTS. */
static double max_value(const double *value, int count) {
    vd top[PART_VECTORS] = {0};
    double found = 0;
    for (int i = 0; i < count; i += KM_PARTS)
        UNROLL for (int p = 0; p < PART_VECTORS; p++) {
            const vd here = only(load_d(value + i + p * HALF), first_lanes_d(count - i - p * HALF));
            top[p] = choose_d(here > top[p], here, top[p]);
        }
    UNROLL for (int i = 0; i < KM_PARTS; i++) found = top[i / HALF][i % HALF] > found ? top[i / HALF][i % HALF] : found;
    return found;
}

INLINE int32_t closest_as(const km_batch *batch, const km_points *point, double *least_raw, double *total,
                          const double *scale, int l1, int float64) {
    const row_end end = end_of(batch->d);
    double best = *least_raw, sum = 0;
    int32_t found = -1;
    for (int i = 0; i < batch->count; i++) {
        const double raw = distance(batch->row[i], float64, NULL, not_null(point->values), scale, &end, l1);
        found ^= (found ^ i) & -(raw < best);
        best = raw < best ? raw : best;
        sum += raw;
    }
    *least_raw = best, *total += sum;
    return found;
}

/* The first of the rows nearest to one point, or -1 if none is below *least_raw, which it lowers. Adds all to *total. */
static int32_t closest(const km_batch *batch, const km_points *point, double *least_raw, double *total) {
    if (point->l1) return SPECIALIZE(batch->float64, closest_as, batch, point, least_raw, total, point->scale, 1);
    if (point->scale) return SPECIALIZE(batch->float64, closest_as, batch, point, least_raw, total, point->scale, 0);
    return SPECIALIZE(batch->float64, closest_as, batch, point, least_raw, total, NULL, 0);
}
