/* Comparing a few coded rows with a list of coded centers.
 *
 * Each cluster has a list of its own, and only a few rows of a batch share it, so it would not pay to lay the centers out
 * in panels. Both sides stay row by row, and each pair has a vector of partial sums. A score is the
 * squared distance between what the codes stand for, times the center's discount. */

/* A tile pairs this many centers with this many rows. Its sums take half of the registers, and a whole number of vectors
 * once each has been added up. */
enum { PAIR_CENTERS = 4, PAIR_ROWS = KM_REGISTERS / 8, PAIRS = PAIR_CENTERS * PAIR_ROWS };

/* Writes the dot products of a tile, with PAIR_CENTERS for each row. `start` has each row's starting sum. */
INLINE void multiply_tile(const int8_t *const *row, const code_sum *start, const int8_t *const *center, int64_t width,
                          int32_t *products) {
    code_sum sum[PAIR_ROWS][PAIR_CENTERS];
    UNROLL for (int r = 0; r < PAIR_ROWS; r++)
        UNROLL for (int c = 0; c < PAIR_CENTERS; c++) sum[r][c] = start[r];
    int64_t j = 0;
    do {
        vi codes[PAIR_ROWS];
        UNROLL for (int r = 0; r < PAIR_ROWS; r++) codes[r] = (vi)load(row[r] + j);
        UNROLL for (int c = 0; c < PAIR_CENTERS; c++) {
            const vi other = (vi)load(center[c] + j);
            UNROLL for (int r = 0; r < PAIR_ROWS; r++) sum[r][c] = add_code_products(sum[r][c], other, codes[r]);
        }
    } while ((j += KM_BYTES) < width);
    UNROLL for (int first = 0; first < PAIRS; first += LANES) {
        vi v[LANES];
        UNROLL for (int i = 0; i < LANES; i++) {
            code_sum whole = sum[(first + i) / PAIR_CENTERS][(first + i) % PAIR_CENTERS];
#ifdef KM_VECTOR_REGISTER
            __asm__("" : KM_VECTOR_REGISTER(whole)); /* without this barrier, GCC copies the sums in the loop above */
#endif
            v[i] = widen_code_sum(whole);
        }
        REDUCE_EACH(v, PLUS);
        store(products + first, (vf)v[0]);
    }
}

/* Scores up to KM_LIST_ROWS rows against a list. The list must be padded to a multiple of KM_PAD with valid entries. Each
 * row's scores are padded likewise, with infinity. `scores` needs room for KM_LIST_ROWS rows. */
static void score_list(const km_codes *rows, const int32_t *picks, int count, const km_codes *centers,
                       const int32_t *list, int length, float *scores) {
    const int64_t width = coded_width(rows), stride = rows->stride, pitch = KM_ROUND_UP(length, KM_PAD);
    const int8_t *row[KM_LIST_ROWS];
    code_sum start[KM_LIST_ROWS]; /* cancels CENTER_BIAS */
    for (int r = 0; r < KM_ROUND_UP(count, PAIR_ROWS); r++) {
        code_sum sum = {0};
        row[r] = rows->values + picks[r < count ? r : 0] * stride;
        for (int64_t j = 0; j < width; j += KM_BYTES)
            sum = add_code_products(sum, splat_i(CENTER_BIAS * 0x01010101), (vi)load(row[r] + j));
        start[r] = -sum;
    }
    for (int first = 0; first < length; first += PAIR_CENTERS) {
        const int8_t *center[PAIR_CENTERS];
        UNROLL for (int c = 0; c < PAIR_CENTERS; c++) center[c] = centers->values + list[first + c] * stride;
        for (int r = 0; r < count; r += PAIR_ROWS) {
            int32_t products[PAIRS];
            multiply_tile(row + r, start + r, center, width, products);
            UNROLL for (int i = 0; i < PAIR_ROWS; i++)
                memcpy(scores + (r + i) * pitch + first, products + i * PAIR_CENTERS, PAIR_CENTERS * sizeof(int32_t));
        }
    }
    float row_scale[KM_LIST_ROWS], row_norm[KM_LIST_ROWS];
    for (int r = 0; r < count; r++) row_scale[r] = -2 * rows->scale[picks[r]], row_norm[r] = rows->norm[picks[r]];
    for (int first = 0; first < pitch; first += LANES) {
        const int32_t *index = list + first;
        const vi used = first_lanes(length - first);
        const vf scale = blend(used, (vf){EACH(GATHERED, centers->scale)}, splat(0));
        const vf norm = blend(used, (vf){EACH(GATHERED, centers->norm)}, splat(INFINITY));
        const vf discount = blend(used, (vf){EACH(GATHERED, centers->discount)}, splat(1));
        for (int r = 0; r < count; r++) {
            float *at = scores + r * pitch + first;
            store(at, (__builtin_convertvector((vi)load(at), vf) * scale * row_scale[r] + (norm + row_norm[r])) * discount);
        }
    }
}

/* Finds the two lowest of a row's scores. Of equal ones the first wins. */
static km_choice choose_best(const float *scores, const int32_t *list, int length) {
    vf lowest = splat(INFINITY), second = lowest;
    vi position = lane_numbers(), where = position;
    for (int i = 0; i < length; i += LANES, position += LANES) {
        const vf score = load(scores + i);
        where = vmax_i(where, position & (score < lowest));
        second = vmin(second, vmax(lowest, score));
        lowest = vmin(lowest, score);
    }
    vf best = lowest;
    REDUCE(best, vmin);
    vi winner = (vi)blend(lowest == best, (vf)where, (vf)splat_i(INT32_MAX));
    REDUCE(winner, vmin_i);
    second = blend(where == winner, second, lowest);
    REDUCE(second, vmin);
    return (km_choice){list[winner[0]], best[0] > 0 ? best[0] : 0, length > 1 ? second[0] - best[0] : 0};
}

INLINE int count_below(const float *scores, int length, float limit) {
    vi count[2] = {0};
    for (int i = 0; i < length; i += KM_PAD)
        UNROLL for (int p = 0; p < KM_PAD / LANES; p++) count[p % 2] -= load(scores + i + p * LANES) < limit;
    count[0] += count[1];
    REDUCE(count[0], PLUS);
    return count[0][0];
}

/* Lists the positions of the `wanted` lowest scores, of at least as many. They are padded as `score_list` pads them. Of
 * equal scores the first are taken. It may write up to KM_PAD entries past the end of the list. */
static void select_lowest(const float *scores, int length, int wanted, int32_t *positions) {
    vf lows = splat(INFINITY), highs = splat(-INFINITY);
    for (int i = 0; i < length; i += LANES) {
        const vf score = load(scores + i);
        lows = vmin(lows, score), highs = vmax(highs, blend(score < INFINITY, score, highs));
    }
    REDUCE(lows, vmin);
    REDUCE(highs, vmax);
    /* Bisection keeps at most `wanted` scores below `low`, and at least that many up to `high`. */
    float low = lows[0], high = highs[0];
    for (int below = 0; below < wanted;) {
        const float middle = low + (high - low) / 2;
        if (!(low < middle && middle < high)) break;
        const int count = count_below(scores, length, middle);
        if (count <= wanted) low = middle, below = count;
        else high = middle;
    }
    int found = 0;
    for (int i = 0; i < length; i += LANES)
        found += compress(positions + found, lane_numbers() + i, less_bits(load(scores + i), splat(low)));
    for (int i = 0; found < wanted && i < length; i++)
        if (scores[i] == low) positions[found++] = i;
    for (int i = 0; found < wanted && i < length; i++)
        if (scores[i] == high && high > low) positions[found++] = i;
}
