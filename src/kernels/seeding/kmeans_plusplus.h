/* The passes of k-means++ over each row's raw distance to its center so far, its `mass`. */

/* Lists the rows whose mass is above reach[owner]. */
static int list_beyond_reach(const double *mass, const int32_t *owner, const double *reach, int count, int32_t *rows) {
    int found = 0, i = 0;
    for (vi number = lane_numbers(); i + LANES <= count; i += LANES, number += LANES) {
        vd spare[2];
        UNROLL for (int h = 0; h < 2; h++) {
            const int32_t *index = owner + i + h * HALF;
            spare[h] = (vd)((load_d(mass + i + h * HALF) > (vd){EACH_HALF(GATHERED, reach)}) & (vl)splat_d(1));
        }
        found += compress(rows + found, number, below(splat(0), narrow(spare[0], spare[1])));
    }
    for (; i < count; i++) rows[found] = i, found += mass[i] > reach[owner[i]];
    return found;
}

/* For the listed rows, with offered[t * pitch + i] their raw distances to the trials: adds what each trial saves to
 * savings[t], and lists the rows that gain, each with a bit for those trials from KM_GAIN_SHIFT on.
 *
 * `whole` is at least all that could be saved. Each saving is rounded to its last digit, which makes the sums exact, so
 * they do not depend on the vector width or on which other rows a screen has let through. */
static int sum_savings(const double *offered, int64_t pitch, int trials, const int32_t *rows, int count, const double *mass,
                 const double *weight, double whole, double *savings, int32_t *listed) {
    double current[KM_BATCH], factor[KM_BATCH], marks[KM_BATCH];
    int32_t marked[KM_BATCH + LANES];
    const int padded = (count + LANES - 1) / LANES * LANES;
    int found = 0;
    memset(current + padded - LANES, 0, LANES * sizeof(double)); /* nothing is below 0, so the padding saves nothing */
    for (int i = 0; i < count; i++) current[i] = mass[rows[i]];
    for (int i = 0; i < count && weight; i++) factor[i] = weight[rows[i]];
    for (int t = 0; t < trials; t++) {
        vd sum = {0};
        for (int i = 0; i < padded; i += HALF) {
            const vd now = load_d(current + i), saved = now - load_d(offered + t * pitch + i);
            const vl saves = (saved > 0) & (now > 0);
            sum += only(((weight ? saved * load_d(factor + i) : saved) + 4 * whole) - 4 * whole, saves);
            store_d(marks + i, (t ? load_d(marks + i) : splat_d(0)) + only(splat_d(1 << t), saves));
        }
        savings[t] += combine((vd[PART_VECTORS]){sum});
    }
    for (int i = 0; i < padded; i += LANES) {
        const vi bits = __builtin_convertvector(narrow(load_d(marks + i), load_d(marks + i + HALF)), vi);
        found += compress(marked + found, (vi)load(rows + i) | bits << KM_GAIN_SHIFT, bits_of(bits > 0));
    }
    memcpy(listed, marked, (size_t)found * sizeof *listed);
    return found;
}
