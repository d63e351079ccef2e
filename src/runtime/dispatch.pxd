from libc.stdint cimport int64_t, uint64_t

from .kernels cimport km_kernels


ctypedef void (*PoolTask)(void* job, int64_t index, int thread) noexcept nogil
ctypedef int (*PoolPoll)(void* job) noexcept nogil
ctypedef uint64_t FloatMode


cdef extern from "runtime/pool.h" nogil:
    int thread_limit "ckmeans_get_num_threads"()
    # A thread passes 1 when it begins some work and -1 when it ends it, so that concurrent calls share the cores.
    void occupy_core "km_pool_occupy"(int change)
    int idle_cores "km_pool_idle"()
    double clock "km_clock"()

cdef extern from "runtime/float_mode.h" nogil:
    # This gives the thread the floating-point mode that all results assume, and returns the mode that it had.
    FloatMode standard_floats "km_standard_floats"()
    void restore_floats "km_restore_floats"(FloatMode mode)


cdef const km_kernels* current_kernels() noexcept nogil
cdef void pool_run(PoolTask task, void* job, int64_t count, int threads, PoolPoll poll, void* poll_job) noexcept nogil
