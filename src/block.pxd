from libc.stdint cimport int32_t, int64_t


# Consecutive rows that one thread labels in one task, and the changes that it has found so far.
cdef struct Block:
    int thread
    int64_t index
    int64_t start
    int count
    bint fresh  # no bounds are known
    bint unmeasurable  # the distance from some row to its nearest center is not finite
    int32_t* labels  # of this block's rows
    int moved
    int32_t* row  # of each change, counted from `start`; NULL if nobody wants the changes
    int32_t* left
    int32_t* joined


cdef inline void set_label(Block* block, int32_t row, int32_t label) noexcept nogil:
    cdef int moved = block.moved
    cdef int32_t old
    if block.row != NULL:
        old = block.labels[row]
        block.row[moved], block.left[moved], block.joined[moved] = row, old, label
        block.moved = moved + (old != label)
    block.labels[row] = label
