from libc.stdint cimport int64_t

from ..lloyd.lloyd cimport Schedule
from ..minibatch.minibatch cimport BatchEffort


# What an `effort` allows the search. ckmeans/_effort.py has the values and their meanings.
cdef struct Effort:
    int64_t min_per_center
    int64_t max_per_center
    int64_t max_rows
    double rounds
    double small_rounds
    double free_gain
    int64_t final_rounds
    int64_t patience
    int64_t rival_centers
    int rival_starts
    int hartigan_tries
    double hartigan_work
    double sampling_error
    int64_t summary_rounds
    int breaths
    bint rough_column
    bint settles
    Schedule descent
    Schedule shake
    Schedule limited
    Schedule finish
    BatchEffort batches
