from libc.stdint cimport int64_t, uint64_t

from .kernels cimport km_kernels


ctypedef void (*PoolTask)(void* job, int64_t index, int thread) noexcept nogil
ctypedef int (*PoolPoll)(void* job) noexcept nogil
ctypedef uint64_t FloatMode


cdef const km_kernels* current_kernels() noexcept nogil
cdef int thread_limit() noexcept nogil
cdef void pool_run(PoolTask task, void* job, int64_t count, int threads, PoolPoll poll, void* poll_job) noexcept nogil
cdef void occupy_core(int change) noexcept nogil
cdef int idle_cores() noexcept nogil
cdef double clock() noexcept nogil
cdef FloatMode standard_floats() noexcept nogil
cdef void restore_floats(FloatMode mode) noexcept nogil
