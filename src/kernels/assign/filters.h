/* Passes over a block's bounds and labels that list the rows needing work. Lists have room for a vector past their end. */

#define OUTWARD (1 + 0x1p-21f) /* undoes a few float32 roundings */
#define INWARD (1 - 0x1p-21f)

INLINE uint32_t first_bits(int count) { return count < LANES ? (1u << count) - 1 : (1u << LANES) - 1; }

#define GATHERED(lane, table) (table)[index[lane]]

/* table[index[lane]]. A small table is searched in registers, which beats loading the lanes one by one. */
INLINE vf look_up(const float *table, int size, const int32_t *index) {
#ifdef KM_PERMUTE
    if (size <= LANES * LANES / 2) {
        const vi where = (vi)load(index);
        vf found = permute(load(table), where);
        for (int first = LANES; first < size; first += LANES)
            found = choose(where >= first, permute(load(table + first), where), found);
        return found;
    }
#endif
    return (void)size, (vf){EACH(GATHERED, table)};
}

/* Hamerly's filter: takes shrink[label] off each margin, and lists the rows that have none left. */
static int shrink_margins(float *margin, const int32_t *labels, const float *shrink, int k, int count, int32_t *rows) {
    int found = 0, i = 0;
    for (vi index = lane_numbers(); i + LANES <= count; i += LANES, index += LANES) {
        vf left = load(margin + i) * INWARD - look_up(shrink, k, labels + i);
        store(margin + i, left);
        found += compress(rows + found, index, below(splat(0), left) ^ first_bits(LANES));
    }
    for (; i < count; i++) {
        margin[i] = margin[i] * INWARD - shrink[labels[i]];
        rows[found] = i, found += !(margin[i] > 0);
    }
    return found;
}

/* Adds drift[label] to each upper bound. */
static void raise_upper_bounds(float *upper, const int32_t *labels, const float *drift, int k, int count) {
    int i = 0;
    for (; i + LANES <= count; i += LANES)
        store(upper + i, (load(upper + i) + look_up(drift, k, labels + i)) * OUTWARD);
    for (; i < count; i++) upper[i] = (upper[i] + drift[labels[i]]) * OUTWARD;
}

/* Lists the rows whose lower bound is below their upper bound. */
static int list_overlaps(const float *lower, const float *upper, int count, int32_t *rows) {
    int found = 0, i = 0;
    vi index = lane_numbers();
    for (; i + LANES <= count; i += LANES, index += LANES)
        found += compress(rows + found, index, below(load(lower + i), load(upper + i)));
    for (; i < count; i++) rows[found] = i, found += lower[i] < upper[i];
    return found;
}

/* Lists the rows whose label has changed, with the old and the new one. `before` may be the list of old labels. */
static int list_changes(const int32_t *before, const int32_t *after, int count, int32_t *rows, int32_t *left,
                   int32_t *joined) {
    int found = 0, i = 0;
    for (vi index = lane_numbers(); i + LANES <= count; i += LANES, index += LANES) {
        const vi old = (vi)load(before + i), new = (vi)load(after + i);
        const uint32_t changed = bits_of(old != new);
        compress(left + found, old, changed);
        compress(joined + found, new, changed);
        found += compress(rows + found, index, changed);
    }
    for (; i < count; i++)
        if (before[i] != after[i]) rows[found] = i, left[found] = before[i], joined[found++] = after[i];
    return found;
}

/* Keeps the pairs whose row has more than one, and gives every row the center of its last pair. `votes` comes in zeroed. */
static void keep_contested(km_pairs *pairs, int32_t *votes, int32_t *choice) {
    int32_t *row = pairs->row, *center = pairs->center;
    const int count = (int)pairs->count;
    int kept = 0;
    for (int i = 0; i < count; i++) votes[row[i]]++, choice[row[i]] = center[i];
    store(row + count, splat(0));
    for (int i = 0; i < count; i += LANES) {
        const int32_t *index = row + i;
        const uint32_t keep = bits_of((vi){EACH(GATHERED, votes)} > 1) & first_bits(count - i);
        compress(center + kept, (vi)load(center + i), keep);
        kept += compress(row + kept, (vi)load(row + i), keep);
    }
    pairs->count = kept;
}
