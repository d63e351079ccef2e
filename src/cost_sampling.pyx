"""Drawing rows by what they cost under a first solution, with weights to match: sensitivity sampling.

A uniform sample misses most outliers, and counts the rest many times over. Here the costliest rows are all taken, at their
own weight, and every cluster is represented however small it is.
"""

from libc.math cimport ldexp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .arena cimport Scope, close_scope, open_scope, take, zeros
from .distance cimport measure_labelled
from .rows cimport Rows, unit_weight, weight_of
from .run cimport heed
from .tuning cimport CLUSTER_SHARE

cdef enum:
    EXPONENTS = 2048  # of float64


# The rows whose costs have one exponent.
cdef struct Bin:
    double count
    double cost


cdef int64_t draw_by_cost(Centers centers, const int32_t* labels, int64_t most, int64_t* drawn,
                          double* weights) except -1 nogil:
    """Lists up to `most` rows, ascending, and the weight that each stands for. Returns how many.

    A row's chance has one part in proportion to its cost, and one in proportion to its share of its cluster's weight.
    """
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    cdef double* chance = <double*>take(scope.memory, centers.rows.n, sizeof(double))
    cdef double* per_weight = <double*>zeros(scope.memory, centers.k, sizeof(double))  # at first, each cluster's weight
    cdef Bin* bins = <Bin*>zeros(scope.memory, EXPONENTS, sizeof(Bin))
    cdef double unit = unit_weight(centers.rows), weight
    cdef uint64_t bits = 0
    cdef int64_t filled = 0, row
    cdef int c
    measure_labelled(centers.rows, &centers.points, labels, chance)
    for row in range(centers.rows.n):
        weight = weight_of(centers.rows, row) * unit
        chance[row] = weight * chance[row] if weight > 0 else 0
        per_weight[labels[row]] += weight
        memcpy(&bits, chance + row, sizeof(bits))
        bins[bits >> 52 & (EXPONENTS - 1)].count += 1
        bins[bits >> 52 & (EXPONENTS - 1)].cost += chance[row]
        heed(centers.rows.run, row)
    for c in range(centers.k):
        filled += per_weight[c] > 0

    cdef double budget = max(most - 1, 1)  # the last stratum may be a part of one
    cdef double per_cost = chance_per_cost(bins, budget * (1 - CLUSTER_SHARE))
    for c in range(centers.k):
        per_weight[c] = budget * CLUSTER_SHARE / filled / max(per_weight[c], 1e-280)
    for row in range(centers.rows.n):
        chance[row] = chance[row] * per_cost + weight_of(centers.rows, row) * unit * per_weight[labels[row]]
        heed(centers.rows.run, row)
    cdef int64_t count = draw_by_chance(centers.rows, chance, most, drawn, weights)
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
        factor = max(factor, min((budget - certain) / below[exponent], ldexp(1, 1000)))
        certain += bins[exponent].count
    return factor


cdef int64_t draw_by_chance(Rows rows, const double* chance, int64_t most, int64_t* drawn, double* weights) except -1 nogil:
    """Takes every row that is certain, and one from each stratum of the others whose chances add up to 1."""
    cdef double passed = 0, stratum = 0, ticket = rows.run.uniform()
    cdef int64_t count = 0, row
    for row in range(rows.n):
        if chance[row] >= 1 and count < most:
            drawn[count], weights[count], count = row, weight_of(rows, row), count + 1
        elif chance[row] > 0:
            passed += chance[row]
            while ticket < passed and count < most:
                drawn[count], weights[count], count = row, min(weight_of(rows, row) / chance[row], 1e308), count + 1
                stratum += 1
                ticket = stratum + rows.run.uniform()
        heed(rows.run, row)
    return count
