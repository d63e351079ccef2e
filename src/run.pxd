cimport cython
from libc.stdint cimport int64_t, uint64_t

from .arena cimport Arena
from .kernels cimport km_kernels
from .machine cimport Task


@cython.final
@cython.no_gc
cdef class Run:
    cdef const km_kernels* kernels
    cdef int threads
    cdef uint64_t random_state
    cdef Arena arena
    cdef double next_check
    cdef object failure
    cdef bint interrupted
    cdef bint* stop  # that flag, or the one that several runs share
    cdef bint watches_signals

    cdef int spread(self, Task task, void* context, int64_t count, double cycles) except -1 nogil
    cdef int check(self) except -1 nogil

    cdef bint stopped(self, int thread) noexcept nogil
    cdef uint64_t bits(self) noexcept nogil
    cdef double uniform(self) noexcept nogil


cdef Run new_run(object n_threads, double cycles)


cdef inline int heed(Run run, int64_t step) except -1 nogil:
    """`check`, for a loop whose steps are too short to look at the clock in each."""
    return run.check() if step & 16383 == 16383 else 0


cdef inline uint64_t scramble(uint64_t z) noexcept nogil:
    """SplitMix64's output function."""
    z = (z ^ (z >> 30)) * <uint64_t>0xbf58476d1ce4e5b9ULL
    z = (z ^ (z >> 27)) * <uint64_t>0x94d049bb133111ebULL
    return z ^ (z >> 31)


cdef inline double unit_interval(uint64_t bits) noexcept nogil:
    """A number in [0, 1)."""
    return (bits >> 11) / 9007199254740992.0


# For counters and flags that tasks share.
cdef extern from * nogil:
    """
    #define count_up(counter) __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED)
    #define peek(counter) __atomic_load_n(counter, __ATOMIC_RELAXED)
    #define raise_flag(flag) __atomic_store_n(flag, 1, __ATOMIC_RELAXED)
    """
    int64_t count_up(int64_t* counter)
    int64_t peek(int64_t* counter)
    void raise_flag(bint* flag)
    bint is_raised "peek"(bint* flag)
