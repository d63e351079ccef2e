/* The passes of greedy k-means++, which tries several rows as the next center and keeps the trial that lowers the
 * inertia most. A row's `mass` is its raw distance to its `owner`, the nearest center so far. */

/* Lists the rows whose mass is above reach[owner], and returns their count. No trial can be nearer to the others. */
static int list_beyond_reach(const double *mass, const int32_t *owner, const double *reach, int count, int32_t *rows) {
    int found = 0, i = 0;
    for (vi number = lane_numbers(); i + LANES <= count; i += LANES, number += LANES) {
        vd beyond[2];
        UNROLL for (int h = 0; h < 2; h++) {
            const int32_t *index = owner + i + h * LANES_D;
            beyond[h] = (vd)((load_d(mass + i + h * LANES_D) > (vd){EACH_D(GATHERED, reach)}) & (vl)splat_d(1));
        }
        found += compress(rows + found, number, less_bits(splat(0), narrow(beyond[0], beyond[1])));
    }
    for (; i < count; i++) rows[found] = i, found += mass[i] > reach[owner[i]];
    return found;
}

/* Adds to savings[t] the inertia that trial t would save on the listed rows. trial_raw[t * pitch + i] is the raw
 * distance from rows[i] to trial t. Writes to `listed` the rows that some trial improves, with bit KM_GAIN_SHIFT + t
 * set for each such trial, and returns their count.
 *
 * `total_cost` is at least the sum of all possible savings. Adding and subtracting 4 * total_cost rounds each saving to
 * a multiple of that number's last digit. The sums stay below that number, so they are exact. They therefore depend
 * neither on the vector width nor on which other rows a screen has let through. */
static int sum_savings(const double *trial_raw, int64_t pitch, int trials, const int32_t *rows, int count,
                       const double *mass, const double *weight, double total_cost, double *savings, int32_t *listed) {
    double current[KM_BATCH], row_weight[KM_BATCH], trial_bits[KM_BATCH];
    int32_t marked[KM_BATCH + LANES];
    const int padded = KM_ROUND_UP(count, LANES);
    int found = 0;
    memset(current + padded - LANES, 0, LANES * sizeof(double)); /* A padding row has mass 0, so it saves nothing. */
    for (int i = 0; i < count; i++) current[i] = mass[rows[i]];
    if (weight) for (int i = 0; i < count; i++) row_weight[i] = weight[rows[i]];
    for (int t = 0; t < trials; t++) {
        vd sum = {0};
        for (int i = 0; i < padded; i += LANES_D) {
            const vd now = load_d(current + i), saved = now - load_d(trial_raw + t * pitch + i);
            const vl saves = (saved > 0) & (now > 0);
            sum += keep_d(((weight ? saved * load_d(row_weight + i) : saved) + 4 * total_cost) - 4 * total_cost, saves);
            store_d(trial_bits + i, (t ? load_d(trial_bits + i) : splat_d(0)) + keep_d(splat_d(1 << t), saves));
        }
        savings[t] += combine_parts((vd[PART_VECTORS]){sum});
    }
    for (int i = 0; i < padded; i += LANES) {
        const vi bits = __builtin_convertvector(narrow(load_d(trial_bits + i), load_d(trial_bits + i + LANES_D)), vi);
        found += compress(marked + found, (vi)load(rows + i) | bits << KM_GAIN_SHIFT, mask_bits(bits > 0));
    }
    memcpy(listed, marked, (size_t)found * sizeof *listed);
    return found;
}
