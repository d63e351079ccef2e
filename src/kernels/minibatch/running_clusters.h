/* Moving a cluster's running averages towards one batch of its rows.
 *
 * Beside its mean, a cluster follows its long axis by Oja's rule: each batch makes a step of the power method on its rows'
 * scatter about the mean. */

/* `step` is the share that the batch gets in each average, and `boost` the number of rows that each of its rows stands for.
 * The cluster's weight and spread have already been multiplied by 1 - step. `weight` has an entry for each of `rows`.
 * `scratch` has room for three padded points. */
static void absorb_rows(const km_codes *rows, const int32_t *picks, const float *weight, int count, float step,
                        float boost, km_running_cluster *cluster, float *scratch) {
    const int64_t width = coded_width(rows);
    float *restrict mean = cluster->mean, *restrict axis = cluster->axis;
    float *restrict apart = scratch, *restrict sum = scratch + width, *restrict pull = scratch + 2 * width;
    float total = 0;
    memset(sum, 0, 2 * (size_t)width * sizeof(float));
    for (int i = 0; i < count; i++) {
        const int8_t *codes = rows->values + picks[i] * rows->stride;
        const float scale = rows->scale[picks[i]], share = weight[picks[i]] * step * boost;
        vf along[PERIOD_VECTORS] = {0};
        if (i + 2 < count) prefetch_row((const char *)rows->values + picks[i + 2] * rows->stride, width);
        for (int64_t j = 0; j < width; j += STRAND_PERIOD)
            UNROLL for (int p = 0; p < PERIOD_VECTORS; p++) {
                const int64_t at = j + p * LANES;
                const vf x = load_int8(codes + at) * scale - load(mean + at);
                store(apart + at, x);
                store(sum + at, load(sum + at) + x * share);
                along[p] += x * load(axis + at);
            }
        const float force = add_period(along) * share;
        for (int64_t j = 0; j < width; j += LANES) store(pull + j, load(pull + j) + load(apart + j) * force);
        total += share;
    }
    if (!(total > 0)) return;
    cluster->weight += total;
    const float per_weight = 1 / cluster->weight, held = cluster->spread * per_weight;
    for (int64_t j = 0; j < width; j += LANES) {
        store(mean + j, load(mean + j) + load(sum + j) * per_weight);
        store(pull + j, load(pull + j) * per_weight + load(axis + j) * held);
    }
    const float variance = __builtin_sqrtf(dot_floats(pull, pull, width));
    cluster->spread = variance * cluster->weight;
    if (variance > 0)
        for (int64_t j = 0; j < width; j += LANES) store(axis + j, load(pull + j) * (1 / variance));
}
