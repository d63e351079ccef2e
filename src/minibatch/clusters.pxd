from libc.stdint cimport int64_t

from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_codes, km_running_cluster
from .coded_rows cimport CodedRows
from .size_prices cimport SizePrices


# What a cluster's rows add up to, beside its mean. Most are running averages over the batches, scaled to all rows.
cdef struct Tally:
    double cost
    double error  # the part of the cost that may be only the rounding of the codes
    double squares  # the sum of the squares of the weights that rows have in the mean
    double regret  # how much more the rows would cost without this center
    # A running average soon forgets a rare row. So these are kept for the present pass, and for the whole last one.
    double pass_regret[2]
    double farthest[2]  # the highest cost of one row, leaving out those that their codes cannot place


cdef struct Clusters:
    int k
    int active  # the search starts with one cluster, and splits clusters until all k are active
    km_running_cluster* running
    Tally* tallies
    km_codes codes  # of the k centers, and then of the hubs
    const CodedRows* rows
    SizePrices limits
    float** scratch  # three points for each thread


cdef bint are_codes_coarse(const Clusters* clusters) noexcept nogil
cdef bint are_thin(const Clusters* clusters) noexcept nogil
cdef int start_clusters(Context context, Clusters* clusters, const CodedRows* rows, int k, int hubs,
                        Memory* memory) except -1 nogil
cdef void encode_center(Context context, Clusters* clusters, int c, int thread) noexcept nogil
cdef const float* center_of(Context context, Clusters* clusters, int c, int thread) noexcept nogil
cdef void split_cluster(Context context, Clusters* clusters, int c, int twin) noexcept nogil
cdef void start_at_row(Context context, Clusters* clusters, int c, int64_t row, double gain) noexcept nogil
cdef void begin_pass(Clusters* clusters) noexcept nogil
cdef double stray_cost(const Clusters* clusters) noexcept nogil


cdef inline double split_gain(const Clusters* clusters, int c) noexcept nogil:
    """Cutting a normal distribution in half takes away 2 / pi of its variance. Rounding errors gain nothing."""
    return 0.6366 * max(clusters.running[c].spread - clusters.tallies[c].error, 0)


cdef inline double loss_of(const Clusters* clusters, int c) noexcept nogil:
    """What it would cost to take a center away."""
    return max(clusters.tallies[c].regret, clusters.tallies[c].pass_regret[0], clusters.tallies[c].pass_regret[1])
