from libc.stdint cimport int32_t

from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.grouping cimport Grouping
from ..runtime.heap cimport Entry
from ..runtime.kernels cimport km_choice
from .clusters cimport Clusters
from .coded_rows cimport CodedRows
from .short_lists cimport ShortLists


cdef struct Batches:
    const CodedRows* rows
    Clusters* clusters
    ShortLists* lists
    int32_t* labels  # each coded row's cluster when it was last seen, or a hub if that is unknown
    int seen  # the rows before this one have labels
    int first, count  # the present batch
    float step, boost  # see `absorb_rows` in the kernels
    # A stray row would drag its cluster away, so it is left out of the batch, and offered a center in the next round.
    double stray_cost
    Entry* strays  # a heap of the costliest since the last round
    int n_strays, max_strays
    Grouping grouping
    km_choice* choices  # in the order of the grouping, in which no two threads write side by side
    km_choice* outcomes  # the same in the order of the rows


cdef int allocate_batches(Batches* batches, const CodedRows* rows, ShortLists* lists, int max_count,
                          Memory* memory) except -1 nogil
cdef int run_batch(Context context, Batches* batches, int count, double step) except -1 nogil
