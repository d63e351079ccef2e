/* Telling on which side of a plane some dense rows lie. It steers results, so it adds in the referee's order. */

INLINE void project_rows_as(const km_batch batch, const double *origin, const double *axis, double *restrict out,
                            const double *inv_norm, int float64) {
    const row_end end = end_of(batch.d);
    int prefetched = 1;
    for (int i = 0; i < batch.count; i++) {
        const double *factor = inv_norm ? inv_norm + i : NULL;
        vd sum[PART_VECTORS];
        prefetch_rows(&batch, &prefetched, i + rows_ahead(row_bytes(&batch)));
        UNROLL for (int p = 0; p < PART_VECTORS; p++)
            sum[p] = keep_d(difference(batch.row[i], float64, factor, origin, axis, end.start + p * LANES_D), end.mask[p]);
        for (int64_t j = 0; j < end.start; j += KM_PARTS)
            UNROLL for (int p = 0; p < PART_VECTORS; p++)
                sum[p] += difference(batch.row[i], float64, factor, origin, axis, j + p * LANES_D);
        out[i] = combine_parts(sum);
    }
}

/* Writes the dot product of x - origin with `axis` for each row x. Both points are padded. */
static void project_rows(const km_batch *batch, const double *origin, const double *axis, double *out) {
    if (batch->inverse_norm)
        SPECIALIZE(batch->float64, project_rows_as, *batch, not_null(origin), not_null(axis), out, batch->inverse_norm);
    else
        SPECIALIZE(batch->float64, project_rows_as, *batch, not_null(origin), not_null(axis), out, NULL);
}
