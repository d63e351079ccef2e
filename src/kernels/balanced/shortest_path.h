/* The inner loops of size limits, over one value for each cluster. Arrays are padded to a multiple of KM_PAD. */

/* The least values so far in each lane, and where they were. */
typedef struct {
    vd value, place;
} lowest;

INLINE void note_lowest(lowest *low, vd value, int64_t at) {
    const vl lower = value < low->value;
    low->value = choose_d(lower, value, low->value);
    low->place = choose_d(lower, (vd)((vl){EACH_HALF(LANE, 0)} + at), low->place);
}

/* The first place of the least value, or -1 if all were infinite. */
INLINE int first_lowest(const lowest low[2]) {
    double value = INFINITY;
    int64_t place = -1;
    UNROLL for (int i = 0; i < 2 * HALF; i++) {
        const double here = low[i / HALF].value[i % HALF];
        value = here < value ? here : value;
    }
    UNROLL for (int i = 0; i < 2 * HALF; i++) {
        const lowest *part = low + i / HALF;
        const uint64_t here = part->value[i % HALF] == value ? (uint64_t)((vl)part->place)[i % HALF] : UINT64_MAX;
        place = here < (uint64_t)place ? (int64_t)here : place;
    }
    return value < INFINITY ? (int)place : -1;
}

/* Lowers each least[i] to base + weight * (value[i] - less) + price[i] where that is below it, and then sets source[i]
 * to `name`. Returns the first place of the least entry, or -1. */
static int relax(const double *value, double less, double weight, double base, const double *price, int64_t name,
                 double *least, int64_t *source, int count) {
    lowest low[2] = {{splat_d(INFINITY), {0}}, {splat_d(INFINITY), {0}}};
    for (int i = 0; i < count; i += 2 * HALF)
        UNROLL for (int h = 0; h < 2; h++) {
            const int at = i + h * HALF;
            const vd offered = weight * (load_d(value + at) - less) + (base + load_d(price + at));
            const vl lower = offered < load_d(least + at);
            const vd now = choose_d(lower, offered, load_d(least + at));
            store_d(least + at, now);
            store_d(source + at, choose_d(lower, (vd)((vl){0} + name), load_d(source + at)));
            note_lowest(low + h, now, at);
        }
    return first_lowest(low);
}
