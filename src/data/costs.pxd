from libc.stdint cimport int32_t

from ..runtime.context cimport Context
from ..runtime.kernels cimport km_points
from .rows cimport Rows


cdef struct Costs:
    double inertia
    # The other fields describe the tail of the costs: how far out some rows are. They are 0 if the threshold is 0.
    double excess  # the weighted sum of the amounts by which costs exceed the threshold
    double worst  # the largest cost of one row, times its weight
    double farthest  # the largest cost of a row of positive weight, without that weight
    double squares  # the weighted sum of the squared costs, divided by `farthest` to keep it in range


cdef int measure_labelled(Context context, const Rows* rows, const km_points* points, const int32_t* labels,
                          double* raw) except -1 nogil
cdef int sum_costs(Context context, const Rows* rows, const km_points* points, const int32_t* labels, double threshold,
                   Costs* costs) except -1 nogil


cdef inline double inertia_of(Context context, const Rows* rows, const km_points* points,
                              const int32_t* labels) except -1 nogil:
    cdef Costs costs
    sum_costs(context, rows, points, labels, 0, &costs)
    return costs.inertia
