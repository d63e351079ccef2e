"""Putting centers where they gain most: into a cluster that is worth splitting, or onto a stray row.

While the tree grows these are new centers. Afterwards they are those that cost least to take away.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ..runtime.arena cimport Memory, Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div
from ..runtime.heap cimport Entry, sort_entries
from ..runtime.kernels cimport km_choice
from .clusters cimport Clusters, loss_of, split_cluster, split_gain, start_at_row
from .minibatch_tuning cimport MOVING_CENTERS, OVERFULL, STILL_STRAY
from .short_lists cimport ShortLists, list_of


# The places that could use a center, each list by falling gain. The keys are the negated gains.
cdef struct Offers:
    Entry* splits
    int n_splits
    Entry* strays
    int n_strays
    char* busy  # the clusters that have changed in this round, or are about to, so that their tallies no longer hold


cdef int add_centers(Context context, Batches* batches, int wanted) except -1 nogil:
    """Makes up to `wanted` more centers active. Returns how many have found a place."""
    cdef Scope scope = open_scope(&context.arena)
    cdef Clusters* clusters = batches.clusters
    cdef Offers offers
    list_offers(batches, &offers, scope.memory)
    cdef int added = 0
    while added < wanted and best_gain(context, batches, &offers, clusters.active) > 0:
        take_offer(context, batches, &offers, clusters.active)
        clusters.active, added = clusters.active + 1, added + 1
        context.check_interrupt()
    end_round(batches)
    close_scope(&scope)
    return added


cdef int move_centers(Context context, Batches* batches, double factor) except -1 nogil:
    """Moves the centers whose loss costs less than `factor` times what they gain elsewhere.

    The rows of such a center are left to its nearest neighbor, its heir, until they are seen again.
    """
    cdef Scope scope = open_scope(&context.arena)
    cdef int k = batches.clusters.k, moved = 0, c, heir, i
    cdef Offers offers
    list_offers(batches, &offers, scope.memory)
    cdef Entry* losses = <Entry*>alloc(scope.memory, k, sizeof(Entry))
    cdef int32_t* heirs = <int32_t*>alloc(scope.memory, k, sizeof(int32_t))
    for c in range(k):
        losses[c], heirs[c] = Entry(worth_of(batches.clusters, c), c), c
    sort_entries(losses, k)
    for i in range(min(ceil_div(k, MOVING_CENTERS) + offers.n_strays, k)):
        c = losses[i].index
        if offers.busy[c]:
            continue
        heir = nearest_listed(context, batches.lists, c)
        offers.busy[c] = True
        if not losses[i].key < factor * best_gain(context, batches, &offers, heir):
            break
        if heirs[heir] == heir:
            heirs[c], offers.busy[heir], moved = heir, True, moved + 1
            take_offer(context, batches, &offers, c)
        context.check_interrupt()
    if moved:
        for i in range(batches.seen):
            if batches.labels[i] >= 0:
                batches.labels[i] = heirs[batches.labels[i]]
    end_round(batches)
    close_scope(&scope)
    return 0


cdef inline double need_of(const Clusters* clusters, int c) noexcept nogil:
    """How much a cluster needs a second center. Under prices only sizes count."""
    cdef double weight = clusters.running[c].weight
    if clusters.limits.prices == NULL or split_gain(clusters, c) == 0:
        return split_gain(clusters, c)
    return weight if weight * clusters.k > OVERFULL * clusters.limits.band.most * clusters.rows.n else 0


cdef inline double worth_of(const Clusters* clusters, int c) noexcept nogil:
    """How much a cluster needs its center, in the same units."""
    return loss_of(clusters, c) if clusters.limits.prices == NULL else clusters.running[c].weight


cdef int list_offers(Batches* batches, Offers* offers, Memory* memory) except -1 nogil:
    cdef Clusters* clusters = batches.clusters
    offers[0] = Offers(<Entry*>alloc(memory, clusters.active, sizeof(Entry)), clusters.active, batches.strays,
                       batches.n_strays, <char*>alloc_zeroed(memory, clusters.k, 1))
    cdef int i
    for i in range(offers.n_splits):
        offers.splits[i] = Entry(-need_of(clusters, i), i)
    for i in range(offers.n_strays):
        offers.strays[i].key *= -1
    sort_entries(offers.splits, offers.n_splits)
    sort_entries(offers.strays, offers.n_strays)
    return 0


cdef void end_round(Batches* batches) noexcept nogil:
    """A stray row's new label has been stored with its bits inverted, so that it does not pass to an heir."""
    cdef int i
    for i in range(batches.n_strays):
        if batches.labels[batches.strays[i].index] < 0:
            batches.labels[batches.strays[i].index] ^= -1
    batches.n_strays = 0


cdef double best_gain(Context context, Batches* batches, Offers* offers, int besides) noexcept nogil:
    """Drops the offers that no longer hold, and returns the gain of the best one that is left, or 0."""
    while offers.n_splits and (offers.busy[offers.splits.index] or offers.splits.index == besides):
        offers.splits, offers.n_splits = offers.splits + 1, offers.n_splits - 1
    while offers.n_strays and not is_still_stray(context, batches, offers.strays[0]):
        offers.strays, offers.n_strays = offers.strays + 1, offers.n_strays - 1
    return -min(offers.splits.key if offers.n_splits else 0, offers.strays.key if offers.n_strays else 0)


cdef void take_offer(Context context, Batches* batches, Offers* offers, int c) noexcept nogil:
    """Gives center `c` the place that `best_gain` has just found."""
    cdef float* crowding = batches.lists.crowding
    if offers.n_strays and (offers.n_splits == 0 or offers.strays.key < offers.splits.key):
        start_at_row(context, batches.clusters, c, offers.strays.index, -offers.strays.key)
        batches.labels[offers.strays.index] = ~c
        crowding[c] = 0
        offers.strays, offers.n_strays = offers.strays + 1, offers.n_strays - 1
    else:
        split_cluster(context, batches.clusters, offers.splits.index, c)
        crowding[c] = crowding[offers.splits.index]
        offers.busy[offers.splits.index] = True


cdef bint is_still_stray(Context context, Batches* batches, Entry stray) noexcept nogil:
    """Compares a stray row with all centers, since a far one is in few lists. Gives it the nearest if that serves well."""
    cdef ShortLists* lists = batches.lists
    cdef int32_t row = stray.index
    cdef int active = batches.clusters.active
    if batches.labels[row] < 0:  # it was listed twice
        return False
    context.kernels.score_list(&batches.rows.codes, &row, 1, &batches.clusters.codes, lists.numbers, active, lists.scores[0])
    cdef km_choice choice = context.kernels.choose_best(lists.scores[0], lists.numbers, active)
    if choice.cost * batches.rows.weight[row] > -stray.key * STILL_STRAY:
        return True
    batches.labels[row] = ~choice.label
    return False


cdef int nearest_listed(Context context, ShortLists* lists, int32_t c) noexcept nogil:
    """The nearest other center in a center's list."""
    cdef float* scores = lists.scores[0]
    context.kernels.score_list(&lists.queries, &c, 1, &lists.clusters.codes, list_of(lists, c), lists.length, scores)
    scores[0] = INFINITY
    return context.kernels.choose_best(scores, list_of(lists, c), lists.length).label
