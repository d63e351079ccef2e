from libc.stdint cimport int64_t

from ..data.centers cimport Centers
from ..data.costs cimport Costs
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from ..update.exact_sums cimport ExactSums
from .sweep cimport Sweep


cdef class DistributedSweep(Sweep):
    cdef object remote
    cdef object gathered  # keeps the few rows that are here, and their labels, alive
    cdef Rows view  # those rows, with the scale and the ranges of the whole input
    cdef Costs costs  # of the last sweep; only `inertia` and `worst` are known


cdef DistributedSweep new_distributed_sweep(Context context, Centers centers, object remote)
cdef object limbs_of(ExactSums* sums, int64_t d)
