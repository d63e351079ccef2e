/* Squared distances from float64 dot products, as a matrix multiplication. `transform` uses them for rows with many
 * columns. */

/* The vectors of centers that are taken at a time. With KM_PRODUCT_ROWS points, the sums fill three quarters of the
 * registers. */
enum { PRODUCT_VECTORS = KM_REGISTERS / 8 };

/* Sets out[p * out_stride + c] = norm[p] + center_norm[c] - 2 * (point p . center c). `columns` holds the centers as
 * `transpose` lays them out. The centers are padded to a multiple of KM_TILE, and the points to a multiple of
 * KM_PRODUCT_ROWS. */
static void expanded_distances(const double *columns, const double *center_norm, int k, int64_t d,
                               const km_points *points, const double *norm, int n_points, double *out,
                               int64_t out_stride) {
    const int64_t stride = points->stride;
    for (int64_t c = 0; c < k; c += PRODUCT_VECTORS * LANES_D)
        for (int first = 0; first < n_points; first += KM_PRODUCT_ROWS) {
            const double *point = points->values + first * stride, *column = columns + c * d;
            vd sum[KM_PRODUCT_ROWS][PRODUCT_VECTORS] = {0};
            for (int64_t j = 0; j < d; j++) {
                vd center[PRODUCT_VECTORS];
                UNROLL for (int v = 0; v < PRODUCT_VECTORS; v++) center[v] = load_d(column + (v * d + j) * LANES_D);
                UNROLL for (int p = 0; p < KM_PRODUCT_ROWS; p++)
                    UNROLL for (int v = 0; v < PRODUCT_VECTORS; v++)
                        sum[p][v] = madd_d(center[v], splat_d(point[p * stride + j]), sum[p][v]);
            }
            UNROLL for (int p = 0; p < KM_PRODUCT_ROWS; p++)
                UNROLL for (int v = 0; v < PRODUCT_VECTORS; v++)
                    store_d(out + (first + p) * out_stride + c + v * LANES_D,
                            (load_d(center_norm + c + v * LANES_D) + norm[first + p]) - 2 * sum[p][v]);
        }
}
