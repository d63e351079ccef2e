"""The search's start: from one cluster, split those that gain most until there are k.

A row takes part in about log k splits, where k-means++ would measure it against several times k candidates.
"""

from libc.stdint cimport int64_t, uint64_t

from .arena cimport Scope, close_scope, open_scope, take
from .centers cimport center_at
from .ordering cimport Entry, sort_entries
from .rows cimport weight_of
from .run cimport heed
from .splits cimport Split
from .tuning cimport SEEDING_ROWS_PER_CENTER, SPLIT_ROWS, SPLIT_TOGETHER


cdef struct Round:
    void* splitter
    Entry* chosen
    int64_t* spare
    int clusters  # before this round
    uint64_t seed


cdef int start_whole(Splitter splitter) except -1 nogil:
    """Makes cluster 0 of enough rows for a start, taken evenly from those that weigh anything."""
    cdef int64_t wanted = max(SEEDING_ROWS_PER_CENTER * <int64_t>splitter.centers.k, 4 * SPLIT_ROWS), count = 0, row, i
    cdef int64_t* members = splitter.members
    for row in range(splitter.rows.n):
        members[count] = row
        count += weight_of(splitter.rows, row) > 0
        heed(splitter.rows.run, row)
    for i in range(wanted if count > wanted else 0):
        members[i] = members[stratum(splitter, i, wanted, count)]
    splitter.splits[0] = Split(0, min(count, wanted), 0, 0)
    splitter.rows.read(0, members[0], splitter.scratch[0])
    splitter.centers.place(0, splitter.scratch[0])
    return 0


cdef inline int64_t stratum(Splitter splitter, int64_t i, int64_t parts, int64_t count) noexcept nogil:
    cdef int64_t start = i * (count // parts) + min(i, count % parts)
    return start + <int64_t>(splitter.rows.run.uniform() * (count // parts + (i < count % parts)))


cdef int study_all(Splitter splitter, int clusters) except -1 nogil:
    cdef Round job = Round(<void*>splitter, NULL, NULL, clusters, splitter.rows.run.bits())
    return splitter.rows.run.spread(study_task, &job, clusters, cycles_for(splitter, splitter.rows.n))


cdef int grow(Splitter splitter, int clusters) except -1 nogil:
    """The first `clusters` have centers and members. If the rows run out, the last centers are copies of the first."""
    cdef Scope scope = open_scope(&splitter.rows.run.arena)
    cdef int k = splitter.centers.k, count, c
    cdef Split last = splitter.splits[clusters - 1]
    cdef Round job = Round(<void*>splitter, <Entry*>take(scope.memory, k, sizeof(Entry)),
                           <int64_t*>take(scope.memory, last.start + last.count, sizeof(int64_t)), clusters, 0)
    cdef int64_t rows
    study_all(splitter, clusters if clusters < k else 0)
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
        job.seed = splitter.rows.run.bits()
        splitter.rows.run.spread(divide_task, &job, count, cycles_for(splitter, rows) / 4)
        if job.clusters + count < k:
            splitter.rows.run.spread(halves_task, &job, 2 * count, cycles_for(splitter, rows))
        job.clusters += count
    for c in range(job.clusters, k):
        splitter.centers.place(c, center_at(splitter.centers, 0))
    close_scope(&scope)
    return 0


cdef inline double cycles_for(Splitter splitter, int64_t rows) noexcept nogil:
    return rows * (60.0 + 4 * splitter.rows.d)


cdef void study_task(void* context, int64_t cluster, int thread) noexcept nogil:
    cdef Round* job = <Round*>context
    (<Splitter>job.splitter).study(cluster, job.seed, job.clusters == 1, thread)


cdef void divide_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Round* job = <Round*>context
    (<Splitter>job.splitter).divide(job.chosen[index].index, job.clusters + index, job.spare, thread)


cdef void halves_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Round* job = <Round*>context
    cdef int cluster = job.clusters + index // 2 if index % 2 else job.chosen[index // 2].index
    (<Splitter>job.splitter).study(cluster, job.seed, True, thread)
