/* Access to the rows of a km_batch, and prefetching them. */

enum { PAGE_BYTES = 4096 };

/* The factor by which row r is multiplied when it is read. It is 1 except under cosine. */
#define INVERSE_NORM_OF(batch, r) ((batch)->inverse_norm ? (batch)->inverse_norm[r] : 1)

INLINE int64_t row_bytes(const km_batch *batch) { return batch->d * (batch->float64 ? 8 : 4); }

/* Prefetches a row, or the first page of a longer one; the processor's own prefetcher follows on from there. */
INLINE void prefetch_row(const char *row, int64_t bytes) {
    if (bytes > PAGE_BYTES) bytes = PAGE_BYTES;
    for (int64_t at = 0; at < bytes; at += KM_CACHE_LINE) __builtin_prefetch(row + at);
    __builtin_prefetch(row + bytes - 1);
}

/* How many rows of this size to prefetch ahead, so that a few dozen cache lines are on their way. */
INLINE int rows_ahead(int64_t bytes) { return bytes > 1024 ? 2 : bytes > 256 ? 5 : bytes > 128 ? 10 : 16; }

/* Prefetches the scattered rows from *prefetched up to `until`, and advances *prefetched. Rows much shorter than a
 * cache line are skipped, because they arrive with their neighbors. */
INLINE void prefetch_rows(const km_batch *batch, int *prefetched, int until) {
    const int64_t bytes = row_bytes(batch);
    if (!batch->scattered || bytes <= KM_CACHE_LINE / 4) return;
    for (until = until < batch->count ? until : batch->count; *prefetched < until; ++*prefetched)
        prefetch_row(batch->row[*prefetched], bytes);
}

/* LANES_D values of a dense row from column j on, as float64. */
INLINE vd values_at(const char *row, int64_t j, int float64) { return float64 ? load_d(row + 8 * j) : widen(row + 4 * j); }

/* Stored value number e of sparse row r. */
INLINE double stored_value(const km_batch *batch, int r, int64_t e) {
    return batch->float64 ? ((const double *)batch->row[r])[e] : ((const float *)batch->row[r])[e];
}
