/* The inner loop of k-means with size limits: the relaxation step of a shortest-path search whose nodes are the
 * clusters. Arrays have one value for each node, and are padded to a multiple of KM_PAD. */

/* The minimum so far in each lane, and its index as the bits of an int64. */
typedef struct {
    vd value, index;
} lane_minima;

INLINE void update_minima(lane_minima *minima, vd value, int64_t at) {
    const vl smaller = value < minima->value;
    minima->value = blend_d(smaller, value, minima->value);
    minima->index = blend_d(smaller, (vd)((vl){EACH_D(LANE, 0)} + at), minima->index);
}

/* The first index of the minimum over all lanes, or -1 if all values were infinite. */
INLINE int first_argmin(const lane_minima minima[2]) {
    double value = INFINITY;
    int64_t index = -1;
    UNROLL for (int i = 0; i < 2 * LANES_D; i++) {
        const double here = minima[i / LANES_D].value[i % LANES_D];
        value = here < value ? here : value;
    }
    UNROLL for (int i = 0; i < 2 * LANES_D; i++) {
        const lane_minima *part = minima + i / LANES_D;
        const uint64_t here = part->value[i % LANES_D] == value ? (uint64_t)((vl)part->index)[i % LANES_D] : UINT64_MAX;
        index = here < (uint64_t)index ? (int64_t)here : index;
    }
    return value < INFINITY ? (int)index : -1;
}

/* Wherever base + weight * (value[i] - offset) + price[i] is below minimum[i], stores it there and sets previous[i] to
 * `node`. Returns the first index of the smallest entry of `minimum`, or -1 if all are infinite. */
static int relax(const double *value, double offset, double weight, double base, const double *price, int64_t node,
                 double *minimum, int64_t *previous, int count) {
    lane_minima minima[2] = {{splat_d(INFINITY), {0}}, {splat_d(INFINITY), {0}}};
    for (int i = 0; i < count; i += 2 * LANES_D)
        UNROLL for (int h = 0; h < 2; h++) {
            const int at = i + h * LANES_D;
            const vd candidate = weight * (load_d(value + at) - offset) + (base + load_d(price + at));
            const vl smaller = candidate < load_d(minimum + at);
            const vd now = blend_d(smaller, candidate, load_d(minimum + at));
            store_d(minimum + at, now);
            store_d(previous + at, blend_d(smaller, (vd)((vl){0} + node), load_d(previous + at)));
            update_minima(minima + h, now, at);
        }
    return first_argmin(minima);
}
