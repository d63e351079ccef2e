"""The short list of each center: the others that its rows are most likely to move to.

In many columns a few centers, those near the middle of the data, are near to all others. They would fill every list
without winning many rows. So a candidate is ranked by its squared distance less its *crowding*, which is its mean squared
distance from its own nearest centers.

Ranking all pairs would take k^2 products. Instead the centers are clustered around a few *hubs*. Each hub ranks all centers
and keeps a pool of the best, from which its members choose. A hub also has a short list, for rows that have no label yet.
"""

from libc.string cimport memcpy, memset

from ..runtime.arena cimport alloc, alloc_each, alloc_zeroed
from ..runtime.arithmetic cimport round_up
from ..runtime.grouping cimport allocate_grouping, group, run_length
from ..runtime.kernels cimport KM_LIST_ROWS, KM_PAD
from .clusters cimport center_of
from .coded_rows cimport allocate_codes, pair_cycles
from .minibatch_tuning cimport CROWD, CROWDING_SHARE, POOL_LISTS


cdef int allocate_lists(Context context, ShortLists* lists, Clusters* clusters, int length, int hubs,
                        Memory* memory) except -1 nogil:
    cdef int k = clusters.k, i
    lists.clusters, lists.max_length, lists.max_hubs, lists.hubs = clusters, length, hubs, 0
    lists.max_pool = round_up(min(k, POOL_LISTS * length), KM_PAD)
    lists.lists = <int32_t*>alloc(memory, k + hubs, lists.max_length * sizeof(int32_t))
    lists.pools = <int32_t*>alloc(memory, hubs, lists.max_pool * sizeof(int32_t))
    lists.crowding = <float*>alloc_zeroed(memory, k + KM_PAD, sizeof(float))
    lists.new_crowding = <float*>alloc_zeroed(memory, k + KM_PAD, sizeof(float))
    lists.hub_means = <float*>alloc(memory, hubs * clusters.codes.stride, sizeof(float))
    lists.hub_of = <int32_t*>alloc(memory, k, sizeof(int32_t))
    lists.numbers = <int32_t*>alloc(memory, k + hubs + KM_PAD, sizeof(int32_t))
    lists.hub_numbers = lists.numbers + k
    for i in range(k + hubs + KM_PAD):
        lists.numbers[i] = i if i < k + hubs else 0
    lists.rank = <int32_t*>memcpy(alloc(memory, k + hubs, sizeof(int32_t)), lists.numbers, (k + hubs) * sizeof(int32_t))
    allocate_grouping(&lists.by_hub, lists.hub_of, k, hubs, memory)
    allocate_codes(&lists.queries, k + hubs, clusters.codes.d, memory)
    cdef int64_t longest = max(lists.max_pool, round_up(hubs, KM_PAD))
    lists.scores = <float**>alloc_each(memory, context.threads, max(KM_LIST_ROWS * longest, FULL_ROWS * round_up(k, KM_PAD)),
                                       sizeof(float))
    lists.positions = <int32_t**>alloc_each(memory, context.threads, lists.max_pool + KM_PAD, sizeof(int32_t))
    return 0


cdef int renew_lists(Context context, ShortLists* lists) except -1 nogil:
    cdef Clusters* clusters = lists.clusters
    cdef int active = clusters.active, i
    cdef int64_t stride = clusters.codes.stride
    cdef double pair = pair_cycles(&clusters.codes)
    lists.length, lists.pool = min(active, lists.max_length), min(active, lists.max_pool)
    while lists.hubs < min(active, lists.max_hubs):
        memcpy(lists.hub_means + lists.hubs * stride, clusters.running[lists.hubs].mean, stride * sizeof(float))
        encode_hub(context, lists, lists.hubs)
        lists.hubs += 1
    context.parallel_for(join_hubs_task, lists, active, KM_LIST_ROWS, active * (lists.hubs * pair + stride))
    group(&lists.by_hub, 0, active, lists.hubs, NULL)
    for i in range(active):
        lists.rank[lists.by_hub.items[i]] = i
    context.parallel_for(pools_task, lists, lists.hubs, FULL_ROWS, 2 * pair * active * lists.hubs)
    context.parallel_for(lists_task, lists, active, KM_LIST_ROWS, 2 * pair * active * lists.pool)
    lists.crowding, lists.new_crowding = lists.new_crowding, lists.crowding
    return 0


cdef void find_hubs(Context context, const ShortLists* lists, const km_codes* rows, int64_t start, int count,
                    int32_t* labels, int thread) noexcept nogil:
    """Labels up to KM_LIST_ROWS rows, from `start` on, by their nearest hubs."""
    cdef int32_t picks[KM_LIST_ROWS]
    cdef float* scores = lists.scores[thread]
    cdef int i
    for i in range(KM_LIST_ROWS):
        picks[i] = start + i
    context.kernels.score_list(rows, picks, count, &lists.clusters.codes, lists.hub_numbers, lists.hubs, scores)
    for i in range(count):
        labels[start + i] = context.kernels.choose_best(scores + i * round_up(lists.hubs, KM_PAD), lists.hub_numbers,
                                                        lists.hubs).label


cdef void encode_hub(Context context, ShortLists* lists, int hub) noexcept nogil:
    cdef const float* mean = lists.hub_means + hub * lists.queries.stride
    context.kernels.encode_point(mean, True, &lists.clusters.codes, lists.hub_numbers[hub])
    context.kernels.encode_point(mean, False, &lists.queries, lists.hub_numbers[hub])


cdef void join_hubs_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef ShortLists* lists = <ShortLists*>data
    cdef int c
    for c in range(start, end):
        context.kernels.encode_point(center_of(context, lists.clusters, c, thread), False, &lists.queries, c)
    find_hubs(context, lists, &lists.queries, start, end - start, lists.hub_of, thread)
    for c in range(start, end):
        lists.hub_of[c] -= lists.clusters.k


cdef void pools_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    """Moves some hubs to the means of their members, and gives them their pools and their lists."""
    cdef ShortLists* lists = <ShortLists*>data
    cdef int active = lists.clusters.active, hub, c
    cdef float* scores = lists.scores[thread]
    for hub in range(start, end):
        move_hub(context, lists, hub)
    context.kernels.score_list(&lists.queries, lists.hub_numbers + start, end - start, &lists.clusters.codes, lists.numbers,
                               active, scores)
    for hub in range(start, end):
        for c in range(active):
            scores[c] -= lists.crowding[c]
        keep_lowest(context, lists, scores, lists.numbers, active, lists.pool, lists.pools + hub * lists.max_pool, thread)
        keep_lowest(context, lists, scores, lists.numbers, active, lists.length, list_of(lists, lists.hub_numbers[hub]),
                    thread)
        scores += round_up(active, KM_PAD)


cdef void move_hub(Context context, ShortLists* lists, int hub) noexcept nogil:
    cdef int64_t stride = lists.queries.stride, j
    cdef int first = lists.by_hub.starts[hub], count = lists.by_hub.starts[hub + 1] - first, i
    cdef float* mean = lists.hub_means + hub * stride
    cdef const float* member
    cdef float share = 1.0 / max(count, 1)
    if count:
        memset(mean, 0, stride * sizeof(float))
        for i in range(first, first + count):
            member = lists.clusters.running[lists.by_hub.items[i]].mean
            for j in range(stride):
                mean[j] += share * member[j]
        encode_hub(context, lists, hub)


cdef void lists_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef ShortLists* lists = <ShortLists*>data
    cdef const int32_t* centers
    cdef const int32_t* pool
    cdef int count, i
    while start < end:
        centers, count = lists.by_hub.items + start, run_length(&lists.by_hub, start, end)
        pool = lists.pools + lists.hub_of[centers[0]] * lists.max_pool
        context.kernels.score_list(&lists.queries, centers, count, &lists.clusters.codes, pool, lists.pool,
                                   lists.scores[thread])
        for i in range(count):
            choose_list(context, lists, centers[i], pool, lists.scores[thread] + i * round_up(lists.pool, KM_PAD), thread)
        start += count


cdef void choose_list(Context context, ShortLists* lists, int c, const int32_t* pool, float* scores,
                      int thread) noexcept nogil:
    """Finds a center's crowding and its list, from its scores against its pool. The list starts with the center itself."""
    cdef int crowd = min(CROWD + 1, lists.pool), i  # the center itself is among them
    cdef int32_t* positions = lists.positions[thread]
    cdef int32_t* chosen = list_of(lists, c)
    cdef const float* crowding = lists.crowding
    cdef double total = 0
    context.kernels.select_lowest(scores, lists.pool, crowd, positions)
    for i in range(crowd):
        total += scores[positions[i]]
    lists.new_crowding[c] = CROWDING_SHARE * total / max(crowd - 1, 1)
    for i in range(lists.pool):
        scores[i] -= crowding[pool[i]]
    keep_lowest(context, lists, scores, pool, lists.pool, lists.length, chosen, thread)
    i = 0
    while i < lists.length - 1 and chosen[i] != c:
        i += 1
    chosen[i], chosen[0] = chosen[0], c


cdef void keep_lowest(Context context, ShortLists* lists, const float* scores, const int32_t* candidates, int count,
                      int wanted, int32_t* kept, int thread) noexcept nogil:
    cdef int32_t* positions = lists.positions[thread]
    cdef int i
    if wanted == count:  # otherwise `wanted` is a multiple of KM_PAD
        memcpy(kept, candidates, round_up(count, KM_PAD) * sizeof(int32_t))  # with the padding
        return
    context.kernels.select_lowest(scores, count, wanted, positions)
    for i in range(wanted):
        kept[i] = candidates[positions[i]]
