"""A bisecting start: from one cluster, split those that gain most until there are k.

A row takes part in about log k splits, where k-means++ would measure it against several times k candidates.
"""

from libc.stdint cimport int64_t, uint64_t

from ..data.centers cimport center_at
from ..data.reader cimport read_row
from ..data.rows cimport weight_of
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.context cimport Context, poll_interrupt, reach_step
from ..runtime.heap cimport Entry, sort_entries
from ..runtime.tuning cimport BISECTING_ROWS_PER_CENTER, SPLIT_ROWS, SPLIT_TOGETHER
from .two_means cimport Split


# One round of splits, which are made side by side.
cdef struct Level:
    void* splitter
    Entry* chosen  # the clusters to split
    int64_t* spare  # scratch for `divide`
    int clusters  # before this level's splits
    uint64_t seed


cdef int start_one_cluster(Splitter splitter) except -1 nogil:
    """Gives cluster 0 enough members for a start, one from each of some equal strata of the rows of positive weight.

    With few centers it still takes several times the rows that one split reads, so that the next levels have enough too.
    """
    cdef int64_t wanted = max(BISECTING_ROWS_PER_CENTER * <int64_t>splitter.centers.k, 4 * SPLIT_ROWS), count = 0, row, i
    cdef int64_t* members = splitter.members
    for row in range(splitter.rows.n):
        members[count] = row
        count += weight_of(splitter.rows, row) > 0
        poll_interrupt(splitter.context, row)
    cdef int64_t size = count // wanted, longer = count % wanted  # the first `longer` strata have one more row
    if count > wanted:
        for i in range(wanted):
            members[i] = members[i * size + min(i, longer) + <int64_t>(splitter.context.uniform() * (size + (i < longer)))]
    splitter.splits[0] = Split(0, min(count, wanted), 0, 0)
    read_row(splitter.context, splitter.rows, 0, members[0], splitter.scratch[0])
    splitter.centers.place(0, splitter.scratch[0])
    return 0


cdef int find_splits(Splitter splitter, int clusters) except -1 nogil:
    """Finds a split for each of the first `clusters`."""
    cdef Level job = Level(<void*>splitter, NULL, NULL, clusters, splitter.context.random_bits())
    return splitter.context.parallel_for(split_task, &job, clusters, 1, cycles_for(splitter, splitter.rows.n))


cdef int bisect(Splitter splitter, int clusters) except -1 nogil:
    """Goes on from the first `clusters`, which have centers and members. If the rows run out, the rest copy center 0."""
    cdef Scope scope = open_scope(&splitter.context.arena)
    cdef int k = splitter.centers.k, count, c
    cdef Split last = splitter.splits[clusters - 1]
    cdef Level job = Level(<void*>splitter, <Entry*>alloc(scope.memory, k, sizeof(Entry)),
                           <int64_t*>alloc(scope.memory, last.start + last.count, sizeof(int64_t)), clusters, 0)
    cdef int64_t rows
    # Even with nothing to split, this call draws a seed, and all later random numbers depend on that.
    find_splits(splitter, clusters if clusters < k else 0)
    while job.clusters < k:
        for c in range(job.clusters):
            job.chosen[c] = Entry(-splitter.splits[c].gain, c)
        sort_entries(job.chosen, job.clusters)
        count = rows = 0
        while count < min(job.clusters, k - job.clusters) and job.chosen[count].key < SPLIT_TOGETHER * job.chosen[0].key:
            rows += splitter.splits[job.chosen[count].index].count
            count += 1
        if count == 0:
            break
        job.seed = splitter.context.random_bits()
        splitter.context.parallel_for(divide_task, &job, count, 1, cycles_for(splitter, rows) / 4)
        if job.clusters + count < k:
            splitter.context.parallel_for(halves_task, &job, 2 * count, 1, cycles_for(splitter, rows))
        job.clusters += count
        reach_step(splitter.context, job.clusters)
    for c in range(job.clusters, k):
        splitter.centers.place(c, center_at(splitter.centers, 0))
    close_scope(&scope)
    return 0


cdef inline double cycles_for(Splitter splitter, int64_t rows) noexcept nogil:
    return rows * (60.0 + 4 * splitter.rows.d)


cdef void split_task(Context context, void* data, int64_t cluster, int64_t end, int thread) noexcept nogil:
    cdef Level* job = <Level*>data
    cdef bint recenter = job.clusters == 1 or (<Splitter>job.splitter).recenters
    (<Splitter>job.splitter).find_split(cluster, job.seed, recenter, thread)


cdef void divide_task(Context context, void* data, int64_t index, int64_t end, int thread) noexcept nogil:
    cdef Level* job = <Level*>data
    (<Splitter>job.splitter).divide(job.chosen[index].index, job.clusters + index, job.spare, thread)


cdef void halves_task(Context context, void* data, int64_t index, int64_t end, int thread) noexcept nogil:
    """Finds the next split of one half of a cluster that has just been divided."""
    cdef Level* job = <Level*>data
    cdef int cluster = job.clusters + index // 2 if index % 2 else job.chosen[index // 2].index
    (<Splitter>job.splitter).find_split(cluster, job.seed, True, thread)
