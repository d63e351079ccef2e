/* The passes of k-means++ over each row's raw distance to its center so far, its `mass`. */

/* Lists the rows whose mass is above reach[owner]. */
static int beyond(const double *mass, const int32_t *owner, const double *reach, int count, int32_t *rows) {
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
 * savings[t], and lists the rows that gain, each with a bit for those trials from KM_GAIN_SHIFT on. Only those rows are
 * added, one after another, so the sums do not depend on which others a screen has let through. */
static int gains(const double *offered, int64_t pitch, int trials, const int32_t *rows, int count, const double *mass,
                 const double *weight, double *restrict savings, int32_t *listed) {
    int32_t places[KM_BATCH + LANES], marked[KM_BATCH + LANES];
    int found = 0;
    for (int i = 0; i < count; i += LANES) {
        int32_t index[LANES];
        vd marks[2];
        UNROLL for (int r = 0; r < LANES; r++) index[r] = rows[i + r < count ? i + r : i];
        UNROLL for (int h = 0; h < 2; h++) {
#define MASS_OF(lane, unused) mass[index[h * HALF + (lane)]]
            const vd current = {EACH_HALF(MASS_OF, 0)};
            marks[h] = splat_d(0);
            for (int t = 0; t < trials; t++)
                marks[h] += (vd)((load_d(offered + t * pitch + i + h * HALF) < current) & (vl)splat_d(1 << t));
        }
        const vi bits = __builtin_convertvector(narrow(marks[0], marks[1]), vi);
        const uint32_t keep = bits_of(bits > 0) & first_bits(count - i);
        compress(places + found, lane_numbers() + i, keep);
        found += compress(marked + found, (vi)load(index) | bits << KM_GAIN_SHIFT, keep);
    }
    memcpy(listed, marked, (size_t)found * sizeof *listed);
    for (int t = 0; t < trials; t += 4) { /* four sums at a time, in registers */
        double sum[4];
        UNROLL for (int s = 0; s < 4; s++) sum[s] = savings[t + s];
        for (int g = 0; g < found; g++) {
            const int row = marked[g] & ((1 << KM_GAIN_SHIFT) - 1);
            UNROLL for (int s = 0; s < 4; s++) {
                const double current = mass[row], offer = offered[(t + s < trials ? t + s : t) * pitch + places[g]];
                const double saved = current - (offer < current ? offer : current);
                sum[s] += weight ? saved * weight[row] : saved;
            }
        }
        UNROLL for (int s = 0; s < 4; s++) savings[t + s] = sum[s];
    }
    return found;
}
