/* Lists made from the results of a screen: the rows that changed cluster, and the rows that the referee must decide.
 * Every list needs space for one vector past its end. */

/* Lists the rows whose label has changed, with the old label in `left` and the new one in `joined`, and returns their
 * count. `before` and `left` may be the same array. */
static int list_changes(const int32_t *before, const int32_t *after, int count, int32_t *rows, int32_t *left,
                        int32_t *joined) {
    int found = 0, i = 0;
    for (vi index = lane_numbers(); i + LANES <= count; i += LANES, index += LANES) {
        const vi old = (vi)load(before + i), new = (vi)load(after + i);
        const uint32_t changed = mask_bits(old != new);
        compress(left + found, old, changed);
        compress(joined + found, new, changed);
        found += compress(rows + found, index, changed);
    }
    for (; i < count; i++)
        if (before[i] != after[i]) rows[found] = i, left[found] = before[i], joined[found++] = after[i];
    return found;
}

/* Keeps only the pairs whose row has several candidates. Sets choice[row] to the center of the row's last pair, which
 * is the answer if it has only one. `votes` has a counter for each row, and must be all zeros. */
static void keep_contested(km_pairs *pairs, int32_t *votes, int32_t *choice) {
    int32_t *row = pairs->row, *center = pairs->center;
    const int count = (int)pairs->count;
    int kept = 0;
    for (int i = 0; i < count; i++) votes[row[i]]++, choice[row[i]] = center[i];
    store(row + count, splat(0));
    for (int i = 0; i < count; i += LANES) {
        const int32_t *index = row + i;
        const uint32_t keep = mask_bits((vi){EACH(GATHERED, votes)} > 1) & first_bits(count - i);
        compress(center + kept, (vi)load(center + i), keep);
        kept += compress(row + kept, (vi)load(row + i), keep);
    }
    pairs->count = kept;
}
