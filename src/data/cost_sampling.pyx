"""Drawing rows by what they cost under a first solution, with weights to match: sensitivity sampling.

A uniform sample misses most outliers, and gives far too much weight to those that it does draw. Here the costliest rows
are all taken, at their own weight, and every cluster is represented however small it is.
"""

from libc.math cimport ldexp
from libc.stdint cimport uint64_t

from ..runtime.arena cimport Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport HUGE, MAX_EXPONENT
from ..runtime.context cimport poll_interrupt
from ..runtime.tuning cimport CLUSTER_SHARE
from .costs cimport measure_labelled
from .rows cimport weight_factor, weight_of

cdef enum:
    EXPONENTS = 2048  # the values that a float64's exponent field can have
    MANTISSA_BITS = 52

cdef extern from *:
    # A cluster counts as at least this heavy, so that a sample's size divided by its weight stays finite.
    const double MIN_CLUSTER_WEIGHT "1e-280"


# A bin has the number and the total cost of the rows whose weighted costs have the same exponent.
cdef struct Bin:
    double count
    double cost


cdef int64_t draw_by_cost(Context context, const Rows* rows, Centers centers, const int32_t* labels, int64_t max_rows,
                          int64_t* drawn, double* weights) except -1 nogil:
    """Lists up to `max_rows` rows, ascending, and the weight that each stands for. Returns how many there are.

    A row's chance has one part in proportion to its cost, and one in proportion to its share of its cluster's weight.
    """
    cdef Scope scope = open_scope(&context.arena)
    cdef double* chance = <double*>alloc(scope.memory, rows.n, sizeof(double))
    cdef double* per_weight = <double*>alloc_zeroed(scope.memory, centers.k, sizeof(double))  # first the clusters' weights
    cdef Bin* bins = <Bin*>alloc_zeroed(scope.memory, EXPONENTS, sizeof(Bin))
    cdef double factor = weight_factor(rows), weight
    cdef int64_t filled = 0, row, exponent
    cdef int c
    measure_labelled(context, rows, &centers.points, labels, chance)
    for row in range(rows.n):
        weight = weight_of(rows, row) * factor
        chance[row] = weight * chance[row] if weight > 0 else 0
        per_weight[labels[row]] += weight
        exponent = (<uint64_t*>chance)[row] >> MANTISSA_BITS & (EXPONENTS - 1)
        bins[exponent].count += 1
        bins[exponent].cost += chance[row]
        poll_interrupt(context, row)
    for c in range(centers.k):
        filled += per_weight[c] > 0

    cdef double budget = max(max_rows - 1, 1)  # one row is kept back for a last, incomplete stratum
    cdef double per_cost = chance_per_cost(bins, budget * (1 - CLUSTER_SHARE))
    for c in range(centers.k):
        per_weight[c] = budget * CLUSTER_SHARE / filled / max(per_weight[c], MIN_CLUSTER_WEIGHT)
    for row in range(rows.n):
        chance[row] = chance[row] * per_cost + weight_of(rows, row) * factor * per_weight[labels[row]]
        poll_interrupt(context, row)
    cdef int64_t count = draw_by_chance(context, rows, chance, max_rows, drawn, weights)
    close_scope(&scope)
    return count


cdef double chance_per_cost(const Bin* bins, double budget) noexcept nogil:
    """A factor for the costs such that the chances, each cut off at 1, add up to just under the budget."""
    cdef double certain = 0, rest = 0, factor = 0
    cdef double below[EXPONENTS]  # the cost in each bin and all lower ones
    cdef int exponent
    for exponent in range(EXPONENTS):
        rest = below[exponent] = rest + bins[exponent].cost
    for exponent in range(EXPONENTS - 1, 0, -1):
        if not (below[exponent] > 0 and certain < budget):
            break
        factor = max(factor, min((budget - certain) / below[exponent], ldexp(1, MAX_EXPONENT)))
        certain += bins[exponent].count
    return factor


cdef int64_t draw_by_chance(Context context, const Rows* rows, const double* chance, int64_t max_rows, int64_t* drawn,
                            double* weights) except -1 nogil:
    """Takes every row whose chance is 1 or more. The others form strata whose chances add up to 1, and each gives a row."""
    cdef double passed = 0, stratum = 0, target = context.uniform()
    cdef int64_t count = 0, row
    for row in range(rows.n):
        if chance[row] >= 1 and count < max_rows:
            drawn[count], weights[count], count = row, weight_of(rows, row), count + 1
        elif chance[row] > 0:
            passed += chance[row]
            while target < passed and count < max_rows:
                drawn[count], weights[count], count = row, min(weight_of(rows, row) / chance[row], HUGE), count + 1
                stratum += 1
                target = stratum + context.uniform()
        poll_interrupt(context, row)
    return count
