"""The mini-batch search, for wide rows and many centers.

It never compares a row with all centers. It grows a tree of clusters by splitting, and then makes passes of mini-batches
with a falling step, in which each row meets only the short list of its last center. Between batches, centers that are cheap
to lose move to split other clusters. All this works on codes. The centers end at the exact means of the last labels.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

from ..data.metric cimport cost_of, uses_l1, uses_medians
from ..data.rows cimport weight_factor
from ..lloyd.progress cimport report
from ..runtime.arena cimport Memory, Scope, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div, clamp, round_up
from ..runtime.context cimport Context, begin_phase, poll_interrupt, reach_step
from ..runtime.kernels cimport KM_PAD
from .audit cimport missed_share
from .balancing cimport balance
from .batches cimport Batches, allocate_batches, run_batch
from .center_moves cimport add_centers, move_centers
from .clusters cimport Clusters, are_codes_coarse, are_thin, loss_of, start_clusters
from .coded_rows cimport CodedRows, encode_rows
from .minibatch_tuning cimport (APART_LOSS, APART_ROWS, BATCHES_MAX_COLUMNS, BATCHES_MIN_CENTERS, BATCHES_MIN_COLUMNS,
                                BATCHES_MIN_PRODUCTS, BATCHES_MIN_ROWS, BATCHES_MIN_ROWS_PER_CENTER, BATCHES_PER_ROUND,
                                BATCH_ROWS_PER_CENTER, FIRST_MOVE_FACTOR, FIRST_STEP, GROWTH, GROWTH_BATCHES, GROWTH_SHARE,
                                GROWTH_STEP, HARD_PASSES, HUBS_PER_ROOT, LAST_MOVE_FACTOR, LAST_STEP, LENGTHENING,
                                LONG_LIST_PER_COLUMN, MAX_GROWTH_ROWS_PER_CENTER, MAX_LIST, MAX_LONG_LIST, MAX_MISSED,
                                MAX_SHORTFALLS, MIN_BATCHES_PER_PASS, MIN_GROWTH_ROWS, MIN_GROWTH_ROWS_PER_CENTER, MIN_LIST,
                                SETTLING_SHARE)
from .short_lists cimport ShortLists, allocate_lists, renew_lists


cdef struct Run:
    CodedRows rows
    Clusters clusters
    ShortLists lists
    Batches batches
    int batch_rows, max_rows  # in a batch of the passes, and in any batch
    int growth_rows  # for each center
    int total  # the number of batches after the tree has grown


cdef bint suits_batches(const Rows* rows, int64_t k) noexcept nogil:
    if rows.sparse or uses_l1(rows.metric) or uses_medians(rows.metric):
        return False
    return (BATCHES_MIN_COLUMNS <= rows.d <= BATCHES_MAX_COLUMNS and k >= BATCHES_MIN_CENTERS
            and k * rows.d >= BATCHES_MIN_PRODUCTS and rows.n >= max(BATCHES_MIN_ROWS, BATCHES_MIN_ROWS_PER_CENTER * k))


cdef int search_by_batches(Sweep sweep, BatchEffort effort, object listener, int32_t* labels, SizeBand band, double* prices,
                           Findings* findings) except -1 nogil:
    """Places a sweep's centers, unless `findings` says otherwise. The sweep has no memory yet, and `labels` is scratch.

    Unless `prices` is NULL, it then tries to bring the sizes within the band, and writes the prices that do so.
    """
    cdef Scope scope = open_scope(&sweep.context.arena)
    cdef int k = sweep.centers.k
    cdef Run run
    findings[0] = Findings(False, False, False, False, False, 0, 0, 0)
    if encode_rows(sweep.context, sweep.rows, k, effort.rows_per_center * k, &run.rows, scope.memory):
        plan_run(sweep.context, &run, k, effort, scope.memory)
        findings.placed = grow(sweep.context, &run) and anneal(sweep, &run, listener, labels, findings, scope.memory)
    if findings.placed:
        sum_up(sweep.rows, &run, findings)
        export_labels(sweep.context, &run, sweep.rows.n, labels)
    if findings.placed and prices != NULL and not findings.cancelled:
        findings.priced = balance(sweep.context, &run.batches, run.batch_rows, run.total, band, prices, scope.memory)
        if findings.priced:
            export_labels(sweep.context, &run, sweep.rows.n, labels)
    close_scope(&scope)
    return sweep.place_at_means(labels) if findings.placed else 0


cdef int plan_run(Context context, Run* run, int k, BatchEffort effort, Memory* memory) except -1 nogil:
    """Sets the sizes from the shape, and allocates the parts."""
    cdef double per_center = <double>run.rows.n / k
    cdef int per_pass = max(<int>min(per_center / BATCH_ROWS_PER_CENTER + 0.5, effort.max_batches / effort.passes),
                            MIN_BATCHES_PER_PASS)
    cdef int length = clamp(round_up(<int64_t>(effort.list_factor * sqrt(k)), KM_PAD), MIN_LIST, MAX_LIST)
    cdef int hubs = min(round_up(<int64_t>(HUBS_PER_ROOT * sqrt(k)), KM_PAD), k)
    run.batch_rows, run.total = ceil_div(run.rows.n, per_pass), <int>(effort.passes * per_pass + 0.5)
    run.growth_rows = clamp(<int64_t>(GROWTH_SHARE * effort.passes * per_center * GROWTH / GROWTH_BATCHES),
                            MIN_GROWTH_ROWS_PER_CENTER, MAX_GROWTH_ROWS_PER_CENTER)
    start_clusters(context, &run.clusters, &run.rows, k, hubs, memory)
    allocate_lists(context, &run.lists, &run.clusters, length, hubs, memory)
    run.max_rows = clamp(<int64_t>run.growth_rows * k, max(run.batch_rows, MIN_GROWTH_ROWS), run.rows.n)
    return allocate_batches(&run.batches, &run.rows, &run.lists, run.max_rows, memory)


cdef inline int growth_batch(const Run* run, int64_t centers) noexcept nogil:
    return min(max(run.growth_rows * centers, MIN_GROWTH_ROWS), run.max_rows)


cdef int grow(Context context, Run* run) except -1 nogil:
    """Splits clusters until there are k. Returns False if it keeps finding too few that can be split."""
    cdef Clusters* clusters = &run.clusters
    cdef int shortfalls = 0, wanted, _batch
    begin_phase(context, b"seeding", clusters.k, 0)
    renew_lists(context, &run.lists)
    while clusters.active < clusters.k and shortfalls < MAX_SHORTFALLS:
        for _batch in range(GROWTH_BATCHES):
            run_batch(context, &run.batches, growth_batch(run, clusters.active), GROWTH_STEP)
        wanted = clamp(<int64_t>(GROWTH * clusters.active), 1, clusters.k - clusters.active)
        if add_centers(context, &run.batches, wanted) < wanted:  # most rows may be copies, so the batches grow
            shortfalls, run.growth_rows = shortfalls + 1, min(2 * <int64_t>run.growth_rows, run.max_rows)
        reach_step(context, clusters.active)
        renew_lists(context, &run.lists)
    return clusters.active == clusters.k


cdef int anneal(Sweep sweep, Run* run, object listener, int32_t* labels, Findings* findings, Memory* memory) except -1 nogil:
    """Makes the passes. Returns False as soon as the codes prove too coarse. A listener hears of each pass."""
    cdef double fullness = min(<double>run.batch_rows / run.clusters.k / BATCH_ROWS_PER_CENTER, 1), done
    cdef double first_step = FIRST_STEP * sqrt(sqrt(fullness))
    cdef int per_pass = ceil_div(run.rows.n, run.batch_rows), batch = 0, passes = 0
    begin_phase(sweep.context, b"searching", run.total, 0)
    while batch < run.total and not findings.cancelled:
        reach_step(sweep.context, batch)
        done, batch = <double>batch / run.total, batch + 1
        run_batch(sweep.context, &run.batches, run.batch_rows, first_step + done * (LAST_STEP - first_step))
        if batch % BATCHES_PER_ROUND == 0 and batch < run.total:
            if are_codes_coarse(&run.clusters):
                return False
            if done < 1 - SETTLING_SHARE:
                move_centers(sweep.context, &run.batches, FIRST_MOVE_FACTOR + done * (LAST_MOVE_FACTOR - FIRST_MOVE_FACTOR))
            renew_lists(sweep.context, &run.lists)
        if batch % per_pass:
            continue
        passes += 1
        if listener is not None:
            export_labels(sweep.context, run, sweep.rows.n, labels)
            sweep.place_at_means(labels)
            findings.cancelled = report(listener, b"search", passes, estimate_inertia(sweep.rows, run), 0, sweep.centers)
        if 2 * batch <= run.total and lengthen_lists(sweep.context, run, batch // per_pass, memory):
            batch, run.total = 0, max(run.total, HARD_PASSES * per_pass)
            begin_phase(sweep.context, b"searching", run.total, 0)
    return True


cdef int lengthen_lists(Context context, Run* run, int passes, Memory* memory) except -1 nogil:
    """Makes the lists longer if they miss too much after this many passes. Returns whether it has."""
    cdef int longest = round_up(min(clamp(LONG_LIST_PER_COLUMN * run.rows.codes.d, MAX_LIST, MAX_LONG_LIST), run.clusters.k),
                                KM_PAD)
    if run.lists.max_length >= longest or missed_share(context, &run.batches) * sqrt(passes) < MAX_MISSED:
        return False
    allocate_lists(context, &run.lists, &run.clusters, min(LENGTHENING * run.lists.max_length, longest), run.lists.max_hubs,
                   memory)
    renew_lists(context, &run.lists)  # this finds the crowding, by which the next one ranks
    renew_lists(context, &run.lists)
    return True


cdef inline double to_cost(const Rows* rows, const Run* run, double coded) noexcept nogil:
    return cost_of(rows.metric, coded / run.rows.unit / run.rows.unit)


cdef inline double to_inertia(const Rows* rows, const Run* run, double coded) noexcept nogil:
    """Converts a weighted sum of the coded rows' costs to what it stands for among all rows."""
    return to_cost(rows, run, coded) * run.rows.share / weight_factor(rows)


cdef double estimate_inertia(const Rows* rows, const Run* run) noexcept nogil:
    cdef double total = 0
    cdef int c
    for c in range(run.clusters.k):
        total += run.clusters.tallies[c].cost
    return to_inertia(rows, run, total)


cdef void sum_up(const Rows* rows, const Run* run, Findings* findings) noexcept nogil:
    cdef double cheapest = INFINITY, farthest = 0, typical_weight = 0
    cdef int apart = 0, c
    for c in range(run.clusters.k):
        typical_weight += run.clusters.running[c].weight / run.rows.n
    for c in range(run.clusters.k):
        cheapest = min(cheapest, loss_of(&run.clusters, c))
        farthest = max(farthest, run.clusters.tallies[c].farthest[0], run.clusters.tallies[c].farthest[1])
        apart += (loss_of(&run.clusters, c) > APART_LOSS * run.clusters.running[c].spread > 0
                  and run.clusters.running[c].weight > APART_ROWS * typical_weight)
    findings.cheapest, findings.farthest = to_inertia(rows, run, cheapest), to_cost(rows, run, farthest)
    findings.apart = <double>apart / run.clusters.k
    findings.thin = are_thin(&run.clusters)
    findings.sampled = run.rows.share > 1


cdef int export_labels(Context context, const Run* run, int64_t n, int32_t* labels) except -1 nogil:
    """Gives each of the input's `n` rows its last label, or -1 if the search has not seen it."""
    cdef int i
    memset(labels, -1, n * sizeof(int32_t))
    for i in range(run.rows.n):
        if run.rows.place[i] < run.batches.seen:
            labels[run.rows.drawn[i]] = run.batches.labels[run.rows.place[i]]
        poll_interrupt(context, i)
    return 0
