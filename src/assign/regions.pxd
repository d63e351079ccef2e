from libc.stdint cimport int64_t, uint8_t

from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context

cdef enum:
    MAX_REGIONS = 16
    MAX_SAMPLED = 256


# Cut i moves the rows of region `parent` that lie on one side of a value into region i + 1.
cdef struct Cut:
    int64_t column
    double value
    bint above
    int parent


cdef struct Regions:
    int count
    int main  # the region with the most distinct rows
    bint saw_zero_rows  # some sampled row was a zero row, and was left out of the sample
    Cut cuts[MAX_REGIONS]


# A few rows as padded points, and what is known of each.
cdef struct RegionSample:
    int count
    double* point[MAX_SAMPLED]
    uint8_t region[MAX_SAMPLED]
    bint stray[MAX_SAMPLED]  # it is far from the rest of its region, with too few like it for a region of their own
    bint copy[MAX_SAMPLED]  # it equals an earlier one


cdef int find_regions(Context context, const Rows* rows, int k, double gap, RegionSample* sample, Regions* regions,
                      Memory* memory) except -1 nogil
cdef int sort_by_region(Context context, const Rows* rows, const Regions* regions, int64_t multiple, int64_t* order,
                        int64_t* starts, int64_t* ends) except -1 nogil
