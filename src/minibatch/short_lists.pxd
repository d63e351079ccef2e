from libc.stdint cimport int32_t, int64_t

from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.grouping cimport Grouping
from ..runtime.kernels cimport km_codes
from .clusters cimport Clusters

cdef enum:
    FULL_ROWS = 4  # this many hubs or rows are compared with all centers at a time


cdef struct ShortLists:
    Clusters* clusters
    int max_length, length  # of a list; `length` is less only while there are fewer active centers
    int32_t* lists  # for the k centers, and then for the hubs
    float* crowding  # each center's mean squared distance from its nearest others
    float* new_crowding

    int max_hubs, hubs
    float* hub_means
    int32_t* hub_numbers  # k, k + 1 and so on: the list of all hubs
    int32_t* hub_of  # each center's nearest hub, counted from 0
    Grouping by_hub
    int32_t* rank  # puts centers with the same hub together. Their lists overlap, and so stay in the cache
    int max_pool, pool  # the number of centers from which a hub's members choose their lists
    int32_t* pools

    int32_t* numbers  # 0, 1 and so on: the list of all centers
    km_codes queries  # the centers and the hubs, coded as rows
    float** scores  # for each thread
    int32_t** positions


cdef int allocate_lists(Context context, ShortLists* lists, Clusters* clusters, int length, int hubs,
                        Memory* memory) except -1 nogil
cdef int renew_lists(Context context, ShortLists* lists) except -1 nogil
cdef void find_hubs(Context context, const ShortLists* lists, const km_codes* rows, int64_t start, int count,
                    int32_t* labels, int thread) noexcept nogil


cdef inline int32_t* list_of(const ShortLists* lists, int64_t label) noexcept nogil:
    return lists.lists + label * lists.max_length
