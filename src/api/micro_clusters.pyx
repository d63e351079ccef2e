"""Cutting the clusters of a stream's summary into micro-clusters, by bisecting."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from ..data.centers cimport center_at, new_centers
from ..data.dataset cimport Dataset, borrow
from ..data.metric cimport metric_named
from ..data.reader cimport read_row
from ..data.rows cimport weight_of
from ..runtime.arithmetic cimport hash64
from ..runtime.arrays cimport FLOAT64, INT32, new_matrix, new_vector
from ..runtime.context cimport new_context, poll_interrupt
from ..seeding.bisect cimport bisect
from ..seeding.two_means cimport Split, Splitter, new_splitter


cdef struct Cutting:
    void* data
    void* splitter
    const int64_t* members
    const int64_t* starts
    int clusters
    int32_t* labels
    double* means


def micro_clusters(X, scale, str metric, n_threads, weights, const int64_t[::1] members, const int64_t[::1] starts,
                   int size, uint64_t seed):
    """Returns each row's micro-cluster, and the means of all `size`. Some may be empty, and none has rows of two clusters.

    `members` lists the rows by cluster, and `starts` has the place where each cluster begins. All weights are positive.
    """
    cdef Dataset data = borrow(X, metric_named(metric, True), None, weights, scale)
    cdef double cycles = data.rows.n * (600.0 + 40 * data.rows.d)
    context = new_context(n_threads, cycles)
    context.random_state = hash64(seed)
    cdef Splitter splitter = new_splitter(context, new_centers(context, &data.rows, size, False))
    splitter.recenters = True
    cdef Cutting job = Cutting(<void*>data, <void*>splitter, &members[0], &starts[0], len(starts), NULL, NULL)
    results = new_vector(data.rows.n, INT32, &job.labels), new_matrix(size, data.rows.d, FLOAT64, &job.means)
    context.run(cutting_work, &job, cycles)
    return results


cdef int cutting_work(void* job) except -1 nogil:
    return cut(<Dataset>(<Cutting*>job).data, <Splitter>(<Cutting*>job).splitter, <Cutting*>job)


cdef int cut(Dataset data, Splitter splitter, const Cutting* job) except -1 nogil:
    cdef int64_t n = data.rows.n
    cdef int size = splitter.centers.k, c
    data.open(splitter.context)
    data.scan(splitter.context)
    splitter.centers.allocate(NULL)
    splitter.allocate()
    memset(splitter.centers.published, 0, job.clusters * data.rows.stride * sizeof(double))
    memset(splitter.splits, 0, size * sizeof(Split))
    memcpy(splitter.members, job.members, n * sizeof(int64_t))
    for c in range(job.clusters):
        splitter.splits[c] = Split(job.starts[c], (job.starts[c + 1] if c + 1 < job.clusters else n) - job.starts[c], 0, 0)
    bisect(splitter, job.clusters)
    for c in range(size):
        finish_micro_cluster(splitter, c, job.labels)
    splitter.centers.export(job.means, False)
    return 0


cdef int finish_micro_cluster(Splitter splitter, int c, int32_t* labels) except -1 nogil:
    """Labels its rows, and puts its center at their running mean. So copies of one row give exactly that row."""
    cdef double* mean = <double*>memset(center_at(splitter.centers, c), 0, splitter.rows.stride * sizeof(double))
    cdef double total = 0, weight
    cdef int64_t row, i
    for i in range(splitter.splits[c].start, splitter.splits[c].start + splitter.splits[c].count):
        row, weight = splitter.members[i], weight_of(splitter.rows, splitter.members[i])
        labels[row], total = c, total + weight
        read_row(splitter.context, splitter.rows, 0, row, splitter.scratch[0])
        splitter.context.kernels.update_mean(mean, splitter.scratch[0], weight / total, 1, &splitter.centers.points, NULL,
                                             NULL)
        poll_interrupt(splitter.context, i)
    return 0
