/* Reading rows: finding them in the input, converting its type and layout, and scanning the range of their values. */

INLINE float from_float16(uint16_t half) {
    /* A normal number needs its fraction moved up by 23 - 10 bits, and 127 - 15 added to its exponent (0x38000000).
     * Infinity and NaN, from 0x7c00 on, need 255 - 31 added instead. A subnormal number, below 0x400, is its bits times
     * 2^-24. */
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
    case KM_BFLOAT16: memcpy(&half, source, 2), ((uint32_t *)row)[j] = (uint32_t)half << 16; break;
    case KM_UINT8: ((float *)row)[j] = *(const uint8_t *)source; break;
    case KM_SINT8: ((float *)row)[j] = *(const int8_t *)source; break;
    }
}

/* The columns that are fetched ahead in a column-major array. They are too many streams for the hardware prefetcher. */
enum { COLUMNS_AHEAD = 24 };

/* Copies consecutive rows of a column-major array of float32 or float64 values, a vector of columns at a time. There must
 * be enough rows to fill 16 bytes, and enough columns to fill a vector. The last step of each loop overlaps the one before. */
INLINE void transpose_rows_as(const km_batch batch, const char *first, int64_t stride, int float64) {
    const int size = float64 ? 8 : 4, lanes = KM_BYTES / size, rows = 16 / size;
    for (int64_t next = 0; next < batch.d; next += lanes) {
        const int64_t j = next + lanes <= batch.d ? next : batch.d - lanes;
        const char *column[LANES];
        UNROLL for (int c = 0; c < lanes; c++) column[c] = first + (j + c) * stride;
        for (int done = 0; done < batch.count; done += rows) {
            const int i = done + rows <= batch.count ? done : batch.count - rows;
            vf values[4];
            if (done * size % KM_CACHE_LINE == 0 && j + COLUMNS_AHEAD + lanes <= batch.d)
                UNROLL for (int c = 0; c < lanes; c++) __builtin_prefetch(column[c] + COLUMNS_AHEAD * stride + i * size);
            if (float64) two_columns(column, i * size, (vd *)values);
            else four_columns(column, i * size, values);
            UNROLL for (int r = 0; r < rows; r++) store((char *)batch.row[i + r] + j * size, values[r]);
        }
    }
}

INLINE void convert_as(const km_batch *batch, const char **source, int64_t stride, km_type type, int size) {
    const int64_t d = batch->d;
    const int count = batch->count, scattered = batch->scattered;
    const char **staged = batch->row;
    if (stride == size && !batch->scattered && source[count - 1] - source[0] == (count - 1) * d * size) {
        char *restrict rows = (char *)batch->row[0]; /* contiguous rows are converted as one long row */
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
    if (size >= 4 && !scattered && count >= 4 && d * size >= KM_BYTES && source[1] - source[0] == size) {
        transpose_rows_as(*batch, source[0], stride, size == 8);
        return;
    }
    /* Convert a few columns of all rows at a time. In a column-major array, that reads only a few streams of memory and
     * writes whole cache lines. */
    enum { COLUMNS = 8 };
    for (int64_t j = 0; j < d; j += COLUMNS)
        for (int i = 0; i < count; i++) {
            char *row = (char *)staged[i];
            const char *values = source[i] + j * stride;
            if (j + COLUMNS_AHEAD + COLUMNS <= d) {
                if (scattered || i == count - 1)
                    UNROLL for (int c = 0; c < COLUMNS; c++) __builtin_prefetch(values + (COLUMNS_AHEAD + c) * stride);
                else __builtin_prefetch(values + (COLUMNS_AHEAD + i % COLUMNS) * stride);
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
    case KM_BFLOAT16: convert_as(batch, source, stride, KM_BFLOAT16, 2); break;
    case KM_UINT8: convert_as(batch, source, stride, KM_UINT8, 1); break;
    case KM_SINT8: convert_as(batch, source, stride, KM_SINT8, 1); break;
    }
}

/* Sets row[i] = first + picks[i] * stride, or first + i * stride if `picks` is NULL. Pads `row` to a multiple of
 * KM_TILE with row[0]. Returns the largest row number. */
static int32_t locate_rows(const char **row, const char *first, int64_t stride, const int32_t *restrict picks,
                           int count) {
    uintptr_t *restrict address = (uintptr_t *)row;
    int32_t last = picks ? 0 : count - 1;
    const int padded = KM_ROUND_UP(count, KM_TILE);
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

INLINE void read_points_as(const km_batch batch, double *restrict points, int64_t stride, int float64) {
    const int64_t full = batch.d / LANES_D * LANES_D;
    const int ahead = rows_ahead(row_bytes(&batch));
    const vl last = first_lanes_d(batch.d - full);
    int prefetched = 1;
    for (int i = 0; i < batch.count; i++, points += stride) {
        const char *row = batch.row[i];
        const double inv_norm = batch.inverse_norm ? batch.inverse_norm[i] : 1;
        int64_t j = 0;
        prefetch_rows(&batch, &prefetched, i + ahead);
        for (; j < full; j += LANES_D) store_d(points + j, values_at(row, j, float64) * inv_norm);
        for (; j < stride; j += LANES_D)
            store_d(points + j, j == full ? keep_d(values_at(row, j, float64) * inv_norm, last) : splat_d(0));
    }
}

/* Writes the rows as padded float64 points. Under cosine, they are scaled to length 1. */
static void read_points(const km_batch *batch, double *points, int64_t stride) {
    if (batch->sparse) sparse_read_points(batch, points, stride);
    else SPECIALIZE(batch->float64, read_points_as, *batch, points, stride);
}

/* Defines `scan_values` for one floating-point type. It compares magnitudes by their bits as integers, which gives the
 * same order and puts NaN above infinity.
 *
 * To find the lowest nonzero binary digit of x, it clears the lowest set bit and subtracts the result from x. That
 * leaves the digit's value; or, if x is a power of two, between half of x and x. It then subtracts 1 from the bits, so
 * that a zero wraps around to `int_max` and is never the minimum. */
#define DEFINE_SCAN(name, real, integer, vreal, vinteger, lanes, loader, mask, int_max)                    \
    static void name(const km_batch *batch, km_value_range *range) {                                       \
        const int64_t d = batch->d, full = (d - 1) / lanes * lanes;                                        \
        const vinteger all = mask(lanes) & int_max, last = mask(d - full) & int_max;                       \
        vinteger max_bits = {0}, min_bits = all;                                                           \
        for (int i = 0; i < batch->count; i++)                                                             \
            for (int64_t j = 0; j < d; j += lanes) {                                                       \
                vinteger x = (vinteger)loader(batch->row[i] + j * sizeof(real)) & (j < full ? all : last); \
                vinteger digit = ((vinteger)((vreal)x - (vreal)(x & (x - 1))) - 1) & all;                  \
                vinteger larger = x > max_bits, finer = digit < min_bits;                                  \
                max_bits = (larger & x) | (~larger & max_bits);                                            \
                min_bits = (finer & digit) | (~finer & min_bits);                                          \
            }                                                                                              \
        integer high = 0, low = int_max;                                                                   \
        for (int lane = 0; lane < lanes; lane++) {                                                         \
            high = max_bits[lane] > high ? max_bits[lane] : high;                                          \
            low = min_bits[lane] < low ? min_bits[lane] : low;                                             \
        }                                                                                                  \
        real value;                                                                                        \
        memcpy(&value, &high, sizeof value);                                                               \
        if (!(value <= range->largest)) range->largest = value == value ? value : INFINITY;                \
        if (low++ == int_max) return;                                                                      \
        memcpy(&value, &low, sizeof value);                                                                \
        if (value < range->finest) range->finest = value;                                                  \
    }
DEFINE_SCAN(scan_float32, float, int32_t, vf, vi, LANES, load, first_lanes, INT32_MAX)
DEFINE_SCAN(scan_float64, double, int64_t, vd, vl, LANES_D, load_d, first_lanes_d, INT64_MAX)

/* Widens `range` to cover the values of the batch. */
static void scan_values(const km_batch *batch, km_value_range *range) {
    (batch->float64 ? scan_float64 : scan_float32)(batch, range);
}
