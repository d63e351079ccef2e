"""One mini-batch: each row goes to the nearest center in the list of its last one, and the clusters follow their rows."""

from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..runtime.arena cimport alloc
from ..runtime.arithmetic cimport clamp, round_up
from ..runtime.grouping cimport allocate_grouping, group, run_length
from ..runtime.heap cimport heap_pop, heap_push
from ..runtime.kernels cimport KM_CACHE_LINE, KM_LIST_ROWS, KM_PAD, km_codes, km_running_cluster, prefetch
from .clusters cimport Tally, begin_pass, encode_center, stray_cost
from .coded_rows cimport pair_cycles
from .minibatch_tuning cimport MAX_CODE_ERROR, MAX_STRAYS
from .short_lists cimport find_hubs, list_of
from .size_prices cimport adjust_price

cdef enum:
    ROWS_PER_TASK = 256
    CLUSTERS_PER_TASK = 16


cdef int allocate_batches(Batches* batches, const CodedRows* rows, ShortLists* lists, int max_count,
                          Memory* memory) except -1 nogil:
    batches.rows, batches.clusters, batches.lists = rows, lists.clusters, lists
    batches.seen = batches.first = batches.count = batches.n_strays = 0
    batches.max_strays = min(lists.clusters.k // 2, MAX_STRAYS)
    batches.strays = <Entry*>alloc(memory, batches.max_strays, sizeof(Entry))
    batches.labels = <int32_t*>alloc(memory, rows.n, sizeof(int32_t))
    batches.choices = <km_choice*>alloc(memory, 2 * <int64_t>max_count, sizeof(km_choice))
    batches.outcomes = batches.choices + max_count
    return allocate_grouping(&batches.grouping, batches.labels, max_count, lists.clusters.k + lists.max_hubs, memory)


cdef int run_batch(Context context, Batches* batches, int count, double step) except -1 nogil:
    """Learns from the next `count` rows, which get the share `step` in the running averages. A batch that the end of a pass
    cuts short gets less."""
    cdef int n = batches.rows.n, active = batches.clusters.active
    batches.first = (batches.first + batches.count) % n
    if batches.first == 0:
        begin_pass(batches.clusters)
    batches.stray_cost = stray_cost(batches.clusters) if batches.clusters.limits.prices == NULL else INFINITY
    batches.count = min(count, n - batches.first)
    batches.step, batches.boost = step * batches.count / count, <double>n / batches.count
    label_batch(context, batches)
    group(&batches.grouping, batches.first, batches.count, active, NULL)
    return context.parallel_for(learn_task, batches, active, clamp(active // 8, 1, CLUSTERS_PER_TASK),
                                (batches.count + 4.0 * active) * (50 + batches.rows.codes.stride / 2.0))


cdef int label_batch(Context context, Batches* batches) except -1 nogil:
    cdef ShortLists* lists = batches.lists
    cdef int count = batches.count, i, row
    cdef double pair = pair_cycles(&batches.rows.codes)
    cdef int unseen = max(batches.first + count - batches.seen, 0)
    context.parallel_for(route_task, batches, unseen, KM_LIST_ROWS, unseen * lists.hubs * pair)
    batches.seen += unseen
    group(&batches.grouping, batches.first, count, batches.clusters.k + lists.hubs, lists.rank)
    context.parallel_for(choose_task, batches, count, ROWS_PER_TASK, count * (100 + lists.length * pair))
    for i in range(count):
        row = batches.grouping.items[i]
        batches.labels[row], batches.outcomes[row - batches.first] = batches.choices[i].label, batches.choices[i]
        if is_stray(batches, row):
            note_stray(batches, row)
    return 0


cdef inline bint is_stray(const Batches* batches, int row) noexcept nogil:
    cdef double cost = batches.outcomes[row - batches.first].cost
    # A far row's cost may be only rounding: that of its codes, or that of float32 in its squared length.
    return (cost * batches.rows.weight[row] > batches.stray_cost
            and cost * MAX_CODE_ERROR > batches.rows.codes.error[row] + FLT_EPSILON * batches.rows.codes.norm[row])


cdef void note_stray(Batches* batches, int row) noexcept nogil:
    cdef Entry stray = Entry(batches.outcomes[row - batches.first].cost * batches.rows.weight[row], row)
    if batches.n_strays == batches.max_strays:
        if not stray.key > batches.strays.key:
            return
        heap_pop(batches.strays, batches.n_strays)
        batches.n_strays -= 1
    heap_push(batches.strays, batches.n_strays, stray)
    batches.n_strays += 1


cdef void route_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Batches* batches = <Batches*>data
    if batches.lists.length < batches.clusters.active:
        find_hubs(context, batches.lists, &batches.rows.codes, batches.seen + start, end - start, batches.labels, thread)
    else:  # every list has all centers
        memset(batches.labels + batches.seen + start, 0, (end - start) * sizeof(int32_t))


cdef void choose_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Batches* batches = <Batches*>data
    cdef const km_codes* codes = &batches.rows.codes
    cdef const int32_t* rows = batches.grouping.items
    cdef const int32_t* listed
    cdef float* scores = batches.lists.scores[thread]
    cdef int length = batches.lists.length, pitch = round_up(length, KM_PAD), count, i
    while start < end:
        count, listed = run_length(&batches.grouping, start, end), list_of(batches.lists, batches.labels[rows[start]])
        context.kernels.score_list(codes, rows + start, count, &batches.clusters.codes, listed, length, scores)
        for i in range(count):
            if start + count + i < end:
                prefetch_codes(codes, rows[start + count + i])
            batches.choices[start + i] = context.kernels.choose_best(scores + i * pitch, listed, length)
        start += count


cdef inline void prefetch_codes(const km_codes* codes, int64_t row) noexcept nogil:
    cdef int64_t line
    for line in range(codes.stride // KM_CACHE_LINE):
        prefetch(codes.values + row * codes.stride + line * KM_CACHE_LINE)


cdef void learn_task(Context context, void* batches, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int c
    for c in range(start, end):
        learn_cluster(context, <Batches*>batches, c, thread)


cdef void learn_cluster(Context context, Batches* batches, int c, int thread) noexcept nogil:
    cdef Clusters* clusters = batches.clusters
    cdef km_running_cluster* running = &clusters.running[c]
    cdef int32_t* members = batches.grouping.items + batches.grouping.starts[c]
    cdef int count = 0, i
    for i in range(batches.grouping.starts[c + 1] - batches.grouping.starts[c]):
        members[count] = members[i]
        count += not is_stray(batches, members[i])
    update_tally(batches, c, members, count)
    running.weight *= 1 - batches.step
    running.spread *= 1 - batches.step
    if count:
        context.kernels.absorb_rows(&batches.rows.codes, members, batches.rows.weight, count, batches.step, batches.boost,
                                    running, clusters.scratch[thread])
    if clusters.limits.prices != NULL:
        adjust_price(&clusters.limits, c, batches.outcomes - batches.first, members, count,
                     <double>batches.count / clusters.k, batches.step)
    if count or clusters.limits.prices != NULL:
        encode_center(context, clusters, c, thread)


cdef void update_tally(const Batches* batches, int c, const int32_t* members, int count) noexcept nogil:
    cdef Tally* tally = &batches.clusters.tallies[c]
    cdef double kept = 1 - batches.step, share = batches.step * batches.boost, weight, error, regret
    cdef km_choice outcome
    cdef int i
    tally.cost, tally.error, tally.regret = kept * tally.cost, kept * tally.error, kept * tally.regret
    tally.squares *= kept * kept
    for i in range(count):
        weight, outcome = batches.rows.weight[members[i]], batches.outcomes[members[i] - batches.first]
        error = batches.rows.codes.error[members[i]] + batches.clusters.codes.error[c]
        regret = weight * max(outcome.regret - error, 0)
        tally.cost += share * weight * outcome.cost
        tally.error += share * weight * error
        tally.squares += (share * weight) * (share * weight)
        tally.regret += share * regret
        tally.pass_regret[0] += regret
        if error < MAX_CODE_ERROR * outcome.cost:
            tally.farthest[0] = max(tally.farthest[0], outcome.cost)
