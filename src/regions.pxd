from libc.stdint cimport int64_t, uint8_t

from .arena cimport Memory
from .rows cimport Rows


cdef enum:
    MOST_REGIONS = 16
    MOST_SAMPLED = 256


# Cut i moves the rows of region `parent` that lie on one side of a value into region i + 1.
cdef struct Cut:
    int64_t column
    double value
    bint above
    int parent


cdef struct Regions:
    int count
    int main  # the one with the most distinct rows
    Cut cuts[MOST_REGIONS]


# A few rows as padded points, and what is known of each.
cdef struct Sample:
    int count
    double* point[MOST_SAMPLED]
    uint8_t region[MOST_SAMPLED]
    bint stray[MOST_SAMPLED]  # far from the rest of its region, with too few like it for a region of their own
    bint copy[MOST_SAMPLED]  # of an earlier one
    bint saw_zero_rows  # under cosine; they are left out


cdef int read_sample(Rows rows, Sample* sample, Memory* memory) except -1 nogil
cdef void find_regions(Rows rows, Sample* sample, int k, bint for_int8, Regions* regions) noexcept nogil
cdef int sort_by_region(Rows rows, const Regions* regions, int64_t multiple, int64_t* order, int64_t* starts,
                        int64_t* ends) except -1 nogil
