/* Reading rows: conversion from the input's type and layout, and the survey of their digits. */

/* Calls `kernel(args..., flag)` with a constant flag, so that each case is compiled on its own. */
#define SPECIALIZE(flag, kernel, ...) ((flag) ? kernel(__VA_ARGS__, 1) : kernel(__VA_ARGS__, 0))

INLINE int64_t row_bytes(const km_batch *batch) { return batch->d * (batch->float64 ? 8 : 4); }

/* Asks for a row that is needed soon. The processor's own prefetcher follows a very long one. */
INLINE void prefetch_row(const char *row, int64_t bytes) {
    if (bytes > 4096) bytes = 4096;
    for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(row + at);
    __builtin_prefetch(row + bytes - 1);
}

/* How many rows ahead to ask for, so that a few dozen cache lines are on their way. */
INLINE int rows_ahead(int64_t bytes) { return bytes > 1024 ? 2 : bytes > 256 ? 5 : bytes > 128 ? 10 : 16; }

/* Asks for the rows up to `until` that have not been asked for. Rows much shorter than a line come with their neighbours. */
INLINE void prefetch_rows(const km_batch *batch, int *asked, int until) {
    const int64_t bytes = row_bytes(batch);
    if (!batch->scattered || bytes <= 16) return;
    for (until = until < batch->count ? until : batch->count; *asked < until; ++*asked)
        prefetch_row(batch->row[*asked], bytes);
}

/* HALF values of a row from column j on, as float64. */
INLINE vd values_at(const char *row, int64_t j, int float64) { return float64 ? load_d(row + 8 * j) : widen(row + 4 * j); }
INLINE vd only(vd x, vl mask) { return (vd)((vl)x & mask); }

INLINE float from_float16(uint16_t half) {
    /* A normal number needs only a new exponent bias. A subnormal one is m * 2^-24. */
    uint32_t size = half & 0x7fffu, bits = (size << 13) + (size >= 0x7c00u ? 0x70000000u : 0x38000000u), small_bits;
    float small = (float)(int32_t)size * 0x1p-24f, value;
    memcpy(&small_bits, &small, 4);
    uint32_t is_small = -(uint32_t)(size < 0x400u);
    bits = (small_bits & is_small) | (bits & ~is_small) | (uint32_t)(half & 0x8000u) << 16;
    memcpy(&value, &bits, 4);
    return value;
}

INLINE void convert_value(char *restrict row, int64_t j, const char *restrict source, km_type type) {
    uint16_t half;
    switch (type) {
    case KM_FLOAT64: memcpy(row + 8 * j, source, 8); break;
    case KM_FLOAT32: memcpy(row + 4 * j, source, 4); break;
    case KM_FLOAT16: memcpy(&half, source, 2), ((float *)row)[j] = from_float16(half); break;
    case KM_UINT8: ((float *)row)[j] = *(const uint8_t *)source; break;
    }
}

INLINE void convert_as(const km_batch *batch, const char **source, int64_t stride, km_type type, int size) {
    const int64_t d = batch->d;
    const int count = batch->count, scattered = batch->scattered;
    const char **staged = batch->row;
    if (stride == size && !batch->scattered && source[count - 1] - source[0] == (count - 1) * d * size) {
        char *restrict rows = (char *)batch->row[0]; /* adjoining rows are converted as one */
        const char *restrict values = source[0];
        for (int64_t j = 0; j < count * d; j++) convert_value(rows, j, values + j * size, type);
        return;
    }
    if (stride == size && d >= LANES) {
        for (int i = 0; i < count; i++) {
            char *restrict row = (char *)batch->row[i];
            const char *restrict values = source[i];
            for (int64_t j = 0; j < d; j++) convert_value(row, j, values + j * size, type);
        }
        return;
    }
    /* A few columns of all rows at a time: in a column-major array that reads a few streams and fills whole lines. */
    enum { COLUMNS = 8, AHEAD = 3 * COLUMNS };
    for (int64_t j = 0; j < d; j += COLUMNS)
        for (int i = 0; i < count; i++) {
            char *row = (char *)staged[i];
            const char *values = source[i] + j * stride;
            if (j + AHEAD + COLUMNS <= d) { /* too many streams for the processor to follow */
                if (scattered || i == count - 1)
                    UNROLL for (int c = 0; c < COLUMNS; c++) __builtin_prefetch(values + (AHEAD + c) * stride);
                else __builtin_prefetch(values + (AHEAD + i % COLUMNS) * stride);
            }
            if (j + COLUMNS <= d)
                UNROLL for (int c = 0; c < COLUMNS; c++) convert_value(row, j + c, values + c * stride, type);
            else
                for (int c = 0; j + c < d; c++) convert_value(row, j + c, values + c * stride, type);
        }
}

/* Fills the batch's rows, which must be writable, from rows of any type and column stride. */
static void convert_rows(const km_batch *batch, const char **source, int64_t stride, km_type type) {
    switch (type) {
    case KM_FLOAT64: convert_as(batch, source, stride, KM_FLOAT64, 8); break;
    case KM_FLOAT32: convert_as(batch, source, stride, KM_FLOAT32, 4); break;
    case KM_FLOAT16: convert_as(batch, source, stride, KM_FLOAT16, 2); break;
    case KM_UINT8: convert_as(batch, source, stride, KM_UINT8, 1); break;
    }
}

/* row[i] = first + picks[i] * stride (without picks, i * stride), padded with row[0]. Returns the greatest pick. */
static int32_t locate_rows(const char **row, const char *first, int64_t stride, const int32_t *restrict picks, int count) {
    uintptr_t *restrict address = (uintptr_t *)row;
    int32_t last = picks ? 0 : count - 1;
    const int padded = (count + KM_TILE - 1) / KM_TILE * KM_TILE;
    const uintptr_t filler = (uintptr_t)first + (picks ? picks[0] * stride : 0);
    for (int i = 0; i < KM_TILE; i++) address[padded - KM_TILE + i] = filler;
    if (picks) {
        for (int i = 0; i < count; i++) {
            address[i] = (uintptr_t)first + picks[i] * stride;
            last = picks[i] > last ? picks[i] : last;
        }
    } else {
        for (int i = 0; i < count; i++) address[i] = (uintptr_t)first + i * stride;
    }
    return last;
}

INLINE void read_as(const km_batch batch, double *restrict points, int64_t stride, int float64) {
    const int64_t full = batch.d / HALF * HALF;
    const int ahead = rows_ahead(row_bytes(&batch));
    const vl last = first_lanes_d(batch.d - full);
    int asked = 1;
    for (int i = 0; i < batch.count; i++, points += stride) {
        const char *row = batch.row[i];
        const double inverse_norm = batch.inverse_norm ? batch.inverse_norm[i] : 1;
        int64_t j = 0;
        prefetch_rows(&batch, &asked, i + ahead);
        for (; j < full; j += HALF) store_d(points + j, values_at(row, j, float64) * inverse_norm);
        for (; j < stride; j += HALF)
            store_d(points + j, j == full ? only(values_at(row, j, float64) * inverse_norm, last) : splat_d(0));
    }
}

/* Writes the rows as padded float64 points, of length 1 under cosine. */
static void read_points(const km_batch *batch, double *points, int64_t stride) {
    if (batch->sparse) sparse_read(batch, points, stride);
    else SPECIALIZE(batch->float64, read_as, *batch, points, stride);
}

/* Magnitudes order like their bits, with NaN on top. Clearing the lowest set bit of x and subtracting leaves the value
 * of that digit (of a power of two, at least half of it). Taking one from its bits sends a zero to the top. */
#define DEFINE_SURVEY(name, real, word, vreal, vword, lanes, loader, mask, top)                         \
    static void name(const km_batch *batch, km_value_range *range) {                                        \
        const int64_t d = batch->d, full = (d - 1) / lanes * lanes;                                     \
        const vword all = mask(lanes) & top, last = mask(d - full) & top;                               \
        vword largest = {0}, finest = all;                                                              \
        for (int i = 0; i < batch->count; i++)                                                          \
            for (int64_t j = 0; j < d; j += lanes) {                                                    \
                vword x = (vword)loader(batch->row[i] + j * sizeof(real)) & (j < full ? all : last);    \
                vword digit = ((vword)((vreal)x - (vreal)(x & (x - 1))) - 1) & all;                     \
                vword larger = x > largest, finer = digit < finest;                                     \
                largest = (larger & x) | (~larger & largest);                                           \
                finest = (finer & digit) | (~finer & finest);                                           \
            }                                                                                           \
        word high = 0, low = top;                                                                       \
        for (int lane = 0; lane < lanes; lane++) {                                                      \
            high = largest[lane] > high ? largest[lane] : high;                                         \
            low = finest[lane] < low ? finest[lane] : low;                                              \
        }                                                                                               \
        real value;                                                                                     \
        memcpy(&value, &high, sizeof value);                                                            \
        if (!(value <= range->largest)) range->largest = value == value ? value : INFINITY;           \
        if (low++ == top) return;                                                                       \
        memcpy(&value, &low, sizeof value);                                                             \
        if (value < range->finest) range->finest = value;                                             \
    }
DEFINE_SURVEY(survey_narrow, float, int32_t, vf, vi, LANES, load, first_lanes, INT32_MAX)
DEFINE_SURVEY(survey_wide, double, int64_t, vd, vl, HALF, load_d, first_lanes_d, INT64_MAX)

/* Widens `digits` to cover the batch. */
static void scan_values(const km_batch *batch, km_value_range *range) {
    (batch->float64 ? survey_wide : survey_narrow)(batch, range);
}
