"""A start for short sparse rows, such as texts of a few words: Hartigan's method, from random labels.

Two such rows seldom share a column, so a center on one row tells the others nothing. And a row's own part in its mean
outweighs all that it shares with other rows, so Lloyd's algorithm moves hardly any. Hartigan's method takes each row out of
its cluster before it chooses one, and so lets the faint topics of random clusters grow.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..data.batch cimport normalized_value_at
from ..data.metric cimport normalizes
from ..data.reader cimport fetch
from ..data.rows cimport scale_of, weight_factor, weight_of
from ..runtime.arena cimport Memory, Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div
from ..runtime.context cimport Context, begin_phase, poll_interrupt, reach_step
from ..runtime.heap cimport Entry, sort_entries
from ..runtime.kernels cimport km_batch
from .search_tuning cimport FIRST_SWAPS, SETTLED_SHARE, SHORT_ROW, SHORT_ROW_PASSES

cdef enum:
    ROWS_PER_CHECK = 64  # for Ctrl-C; a row takes microseconds even with thousands of centers


cdef struct Partition:
    int k
    bint spherical
    double* sums  # for each column, the weighted sum in each cluster
    double* norms  # the squared length of each cluster's sum
    double* weights
    double* dots  # of the present row with each cluster's sum
    double* values  # of that row
    int32_t* labels  # -1 for a row of weight 0


# The row whose turn it is.
cdef struct Row:
    const int32_t* columns
    double* values
    int64_t count
    double norm, weight


cdef bint has_short_rows(const Rows* rows) noexcept nogil:
    return rows.sparse and rows.starts[rows.n] <= SHORT_ROW * rows.n


cdef int seed_by_hartigan(Sweep sweep, int tries, int32_t* labels) except -1 nogil:
    """Places the sweep's centers. Each try but the first goes on from the last, if that has gained. `labels` is scratch."""
    cdef Scope scope = open_scope(&sweep.context.arena)
    cdef const Rows* rows = sweep.rows
    cdef int64_t k = sweep.centers.k, size = (rows.d + 3) * k, i
    cdef double* numbers = <double*>alloc(scope.memory, size + rows.longest, sizeof(double))
    cdef Partition partition = Partition(k, normalizes(rows.metric), numbers + 3 * k, numbers, numbers + k, numbers + 2 * k,
                                         numbers + size, <int32_t*>alloc(scope.memory, rows.n, sizeof(int32_t)))
    cdef double best = 0, total
    cdef int done
    for i in range(rows.n):
        partition.labels[i] = <int32_t>(sweep.context.uniform() * k) if weight_of(rows, i) > 0 else -1
        poll_interrupt(sweep.context, i)
    begin_phase(sweep.context, b"seeding", tries, 0)
    for done in range(tries):
        reach_step(sweep.context, done)
        if done:
            share_out_heaviest(sweep.context, rows.n, &partition, scope.memory)
        memset(numbers, 0, size * sizeof(double))
        total = settle(sweep.context, rows, &partition)
        if done and not total > best:
            break
        best = total
        memcpy(labels, partition.labels, rows.n * sizeof(int32_t))
    close_scope(&scope)
    return sweep.place_at_means(labels)


cdef int share_out_heaviest(Context context, int64_t n, Partition* partition, Memory* memory) except -1 nogil:
    """A heavy cluster may hold two topics, and a light one a part of another. So light ones take halves of heavy ones."""
    cdef int k = partition.k, c
    cdef Entry* by_weight = <Entry*>alloc(memory, k, sizeof(Entry))
    cdef int32_t* twin = <int32_t*>alloc(memory, k, sizeof(int32_t))
    cdef int64_t i
    for c in range(k):
        by_weight[c], twin[c] = Entry(partition.weights[c], c), c
    sort_entries(by_weight, k)
    for c in range(ceil_div(k, FIRST_SWAPS)):
        twin[by_weight[k - 1 - c].index] = by_weight[c].index
    for i in range(n):
        if partition.labels[i] >= 0 and context.random_bits() & 1:
            partition.labels[i] = twin[partition.labels[i]]
        poll_interrupt(context, i)
    return 0


cdef double settle(Context context, const Rows* rows, Partition* partition) except -1 nogil:
    """Fills a partition's sums from its labels, and moves rows until few do. Returns the merit of all clusters."""
    cdef double total = 0
    cdef int done, c
    for done in range(SHORT_ROW_PASSES):
        if make_pass(context, rows, partition, done == 0) < SETTLED_SHARE * rows.n and done:
            break
    for c in range(partition.k):
        total += merit(partition, partition.norms[c], partition.weights[c])
    return total


cdef int64_t make_pass(Context context, const Rows* rows, Partition* partition, bint filling) except -1 nogil:
    """Returns how many rows have changed cluster. None does while `filling`, which only adds each row to its own."""
    cdef int64_t moved = 0, i
    cdef int32_t own, label
    cdef Row row
    for i in range(rows.n):
        own = partition.labels[i]
        if own < 0:
            continue
        row = read_sparse_row(context, rows, i, partition.values)
        multiply(partition, &row)
        label = own if filling else best_cluster(partition, &row, own)
        if label != own:
            add_row(partition, &row, own, -row.weight)
            partition.labels[i], moved = label, moved + 1
        if label != own or filling:
            add_row(partition, &row, label, row.weight)
        if i % ROWS_PER_CHECK == 0:
            context.check_interrupt()
    return moved


cdef Row read_sparse_row(Context context, const Rows* rows, int64_t i, double* values) noexcept nogil:
    cdef km_batch* batch = fetch(context, rows, 0, i, NULL, 1)
    cdef Row row = Row(batch.sparse.column, values, batch.sparse.count, 0, weight_of(rows, i) * weight_factor(rows))
    cdef int64_t e
    for e in range(row.count):
        values[e] = normalized_value_at(batch, 0, e) * scale_of(rows, row.columns[e])
        row.norm += values[e] * values[e]
    return row


cdef void multiply(Partition* partition, const Row* row) noexcept nogil:
    cdef double* dots = partition.dots
    cdef const double* sums
    cdef double value
    cdef int64_t k = partition.k, e, c
    for c in range(k):
        dots[c] = 0
    for e in range(row.count):
        sums, value = partition.sums + row.columns[e] * k, row.values[e]
        for c in range(k):
            dots[c] += value * sums[c]


cdef inline double merit(const Partition* partition, double norm, double weight) noexcept nogil:
    """A cluster's inertia is a constant for each of its rows, less this function of its sum's squared length."""
    if not (norm > 0 and weight > 0):
        return 0
    return sqrt(norm) if partition.spherical else norm / weight


cdef inline double change(const Partition* partition, const Row* row, int c, double weight) noexcept nogil:
    """The merit that a cluster gains by this weight of a row, which is negative if the row leaves."""
    cdef double norm = partition.norms[c], held = partition.weights[c]
    return (merit(partition, norm + weight * (2 * partition.dots[c] + weight * row.norm), held + weight)
            - merit(partition, norm, held))


cdef int32_t best_cluster(const Partition* partition, const Row* row, int32_t own) noexcept nogil:
    cdef double best = -change(partition, row, own, -row.weight), gain
    cdef int32_t chosen = own, c
    for c in range(partition.k):
        gain = change(partition, row, c, row.weight)
        if gain > best and c != own:
            best, chosen = gain, c
    return chosen


cdef void add_row(Partition* partition, const Row* row, int64_t c, double weight) noexcept nogil:
    cdef int64_t e
    partition.norms[c] += weight * (2 * partition.dots[c] + weight * row.norm)
    partition.weights[c] += weight
    for e in range(row.count):
        partition.sums[row.columns[e] * <int64_t>partition.k + c] += weight * row.values[e]
