from libc.stdint cimport int32_t, int64_t


# Consecutive rows that one thread labels in one task.
cdef struct Block:
    int thread
    int64_t index
    int64_t start
    int count
    bint fresh  # no bounds are known
    bint unmeasurable  # the distance from some row to its nearest center is not finite
    int32_t* labels  # of this block's rows
    float* bound  # for each of them: its margin, or under the group screen its upper bound


# Rows, counted from `start`, that have changed cluster.
cdef struct Moves:
    int64_t start
    int count
    int32_t* row
    int32_t* left  # negative if the row had no cluster
    int32_t* joined
