"""The clusters of the mini-batch search: running averages of their rows, and the codes of their centers."""

from libc.math cimport sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memset

from ..runtime.arena cimport alloc, alloc_each, alloc_zeroed
from ..runtime.arithmetic cimport hash64
from .coded_rows cimport allocate_codes
from .minibatch_tuning cimport MAX_CODE_ERROR, STRAY_COST, THIN_SHARE


cdef int start_clusters(Context context, Clusters* clusters, const CodedRows* rows, int k, int hubs,
                        Memory* memory) except -1 nogil:
    """Starts with one cluster, in the middle of the rows."""
    cdef int64_t stride = rows.codes.stride, c
    cdef float* points = <float*>alloc(memory, 2 * stride * k, sizeof(float))
    clusters.k, clusters.active, clusters.rows, clusters.limits.prices = k, 1, rows, NULL
    clusters.running = <km_running_cluster*>alloc(memory, k, sizeof(km_running_cluster))
    clusters.tallies = <Tally*>alloc_zeroed(memory, k, sizeof(Tally))
    clusters.scratch = <float**>alloc_each(memory, context.threads, 3 * stride, sizeof(float))
    allocate_codes(&clusters.codes, k + hubs, rows.codes.d, memory)
    memset(clusters.codes.values, 0, (k + hubs) * stride)  # the kernels may read the entries that pad a list
    memset(clusters.codes.scale, 0, 3 * (k + hubs) * sizeof(float))
    clusters.codes.discount = <float*>alloc(memory, k + hubs, sizeof(float))
    for c in range(k + hubs):
        clusters.codes.discount[c] = 1
    for c in range(k):
        clusters.running[c] = km_running_cluster(points + 2 * c * stride, points + (2 * c + 1) * stride, 0, 0)
        memset(points + 2 * c * stride, 0, 2 * stride * sizeof(float))
        context.check_interrupt()
    draw_axis(clusters, 0, context.random_bits())
    encode_center(context, clusters, 0, 0)
    return 0


cdef void encode_center(Context context, Clusters* clusters, int c, int thread) noexcept nogil:
    """Also sets the center's discount, and adds any price to its norm.

    A mean of m rows is off by 1 / m of their variance, which adds as much to every squared distance from it. In many
    columns that outweighs real differences, and would starve the small clusters. Hartigan's m / (m + 1) makes up for it.
    """
    cdef double weight = clusters.running[c].weight, squares = clusters.tallies[c].squares
    context.kernels.encode_point(center_of(context, clusters, c, thread), True, &clusters.codes, c)
    clusters.codes.discount[c] = 1 / (1 + min(squares / weight / weight, 1)) if weight > 0 else 1
    if clusters.limits.prices != NULL:
        clusters.codes.norm[c] += clusters.limits.prices[c]


cdef const float* center_of(Context context, Clusters* clusters, int c, int thread) noexcept nogil:
    """A cluster's mean or, if the metric normalizes, the point in that direction on the rows' sphere."""
    cdef const float* mean = clusters.running[c].mean
    cdef const float* zero = clusters.rows.zero
    cdef float* point = clusters.scratch[thread]
    cdef int64_t stride = clusters.codes.stride, j
    if zero == NULL:
        return mean
    for j in range(stride):
        point[j] = mean[j] - zero[j]
    cdef double length = sqrt(context.kernels.dot_floats(point, point, stride))
    if not length > clusters.rows.unit * 1e-6:  # rows from all sides have no mean direction
        return mean
    cdef float stretch = clusters.rows.unit / length - 1
    for j in range(stride):
        point[j] = mean[j] + stretch * point[j]
    return point


cdef void split_cluster(Context context, Clusters* clusters, int c, int twin) noexcept nogil:
    """Cuts a cluster across its long axis, as if its rows were normal. The center `twin` leaves its rows for one half."""
    cdef km_running_cluster* first = &clusters.running[c]
    cdef km_running_cluster* second = &clusters.running[twin]
    cdef double gain = split_gain(clusters, c)
    cdef float reach = sqrt(gain / first.weight)
    cdef int64_t j
    for j in range(clusters.codes.d):
        second.mean[j] = first.mean[j] + reach * first.axis[j]
        first.mean[j] -= reach * first.axis[j]
    first.weight = second.weight = first.weight / 2
    if clusters.limits.prices != NULL:
        clusters.limits.prices[twin], clusters.limits.scales[twin] = clusters.limits.prices[c], clusters.limits.scales[c]
    cdef Tally whole = clusters.tallies[c]
    for j in range(2):  # without its center, a half is twice as far from the other's as it was from the mean
        restart(context, clusters, twin if j else c, max(whole.cost - gain, 0) / 2, whole.squares / 2, 2 * gain)
        clusters.tallies[twin if j else c].error = whole.error / 2


cdef void start_at_row(Context context, Clusters* clusters, int c, int64_t row, double gain) noexcept nogil:
    """Makes a row a cluster of its own, which saves `gain`."""
    cdef const km_codes* codes = &clusters.rows.codes
    cdef double weight = clusters.rows.weight[row]
    cdef int64_t j
    for j in range(codes.d):
        clusters.running[c].mean[j] = codes.scale[row] * codes.values[row * codes.stride + j]
    clusters.running[c].weight = weight
    restart(context, clusters, c, 0, weight * weight, gain)


cdef void restart(Context context, Clusters* clusters, int c, double cost, double squares, double regret) noexcept nogil:
    """Completes a cluster that has a new mean and weight."""
    cdef Tally* tally = <Tally*>memset(&clusters.tallies[c], 0, sizeof(Tally))
    tally.cost, tally.squares, tally.regret, tally.pass_regret[1] = cost, squares, regret, regret
    clusters.running[c].spread = 0
    draw_axis(clusters, c, context.random_bits())
    encode_center(context, clusters, c, 0)


cdef void begin_pass(Clusters* clusters) noexcept nogil:
    cdef Tally* tally
    cdef int c
    for c in range(clusters.active):
        tally = &clusters.tallies[c]
        tally.pass_regret[1], tally.farthest[1] = tally.pass_regret[0], tally.farthest[0]
        tally.pass_regret[0] = tally.farthest[0] = 0


cdef double stray_cost(const Clusters* clusters) noexcept nogil:
    """The weighted cost from which a row is a stray: far more than is usual, and more than an average split gains.

    The usual cost is a mean that weights each cluster by its cost, so that many copies of one row do not lower it.
    """
    cdef double gains = 0, costs = 0, usual = 0, weight = 0, cost
    cdef int c
    for c in range(clusters.active):
        cost = clusters.tallies[c].cost
        if clusters.running[c].weight > 0:
            gains, costs, weight = gains + split_gain(clusters, c), costs + cost, weight + clusters.running[c].weight
            usual += cost / clusters.running[c].weight * cost
    if not costs > 0:  # nothing has been learned yet, and the rows cost about 1 each
        return clusters.rows.n
    return max(gains / clusters.active, STRAY_COST * usual / costs * weight / clusters.rows.n)


cdef bint are_codes_coarse(const Clusters* clusters) noexcept nogil:
    """Whether the codes hide so much of the rows that the search cannot be trusted.

    A few far rows have large errors and large costs, which say nothing about the others. So no row counts as more than 1,
    the squared length of a typical one.
    """
    cdef double error = 0, cost = 0
    cdef int c
    for c in range(clusters.active):
        error += min(clusters.tallies[c].error, clusters.running[c].weight)
        cost += min(clusters.tallies[c].cost, clusters.running[c].weight)
    return not error < MAX_CODE_ERROR * cost


cdef bint are_thin(const Clusters* clusters) noexcept nogil:
    """Whether most clusters have much of their cost along one axis. The share is about 1 over the rows' true dimension."""
    cdef const Tally* tally
    cdef double weight
    cdef int thin = 0, c
    for c in range(clusters.active):  # the long axis of m rows has 1 / m of their cost even in many dimensions
        tally, weight = &clusters.tallies[c], clusters.running[c].weight
        thin += weight > 0 and clusters.running[c].spread > (THIN_SHARE + tally.squares / weight / weight) * tally.cost
    return 2 * thin > clusters.active


cdef void draw_axis(Clusters* clusters, int c, uint64_t seed) noexcept nogil:
    """Gives a cluster a random direction from which to find its long axis."""
    cdef float size = 1 / sqrt(clusters.codes.d)
    cdef float* axis = clusters.running[c].axis
    cdef int64_t j
    for j in range(clusters.codes.d):
        if j % 64 == 0:
            seed = hash64(seed + 1)
        axis[j] = size * (<int>(seed >> j % 64 & 1) * 2 - 1)
