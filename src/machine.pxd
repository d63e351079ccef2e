from libc.stdint cimport int64_t, uint64_t

from .kernels cimport km_kernels

ctypedef void (*Task)(void* context, int64_t index, int thread) noexcept nogil
ctypedef int (*Poll)(void* context) noexcept nogil
ctypedef uint64_t FloatMode

cdef const km_kernels* current_kernels() noexcept nogil
cdef int thread_limit() noexcept nogil
cdef void pool_run(Task task, void* context, int64_t count, int threads, Poll poll, void* poll_context) noexcept nogil
cdef void occupy(int change) noexcept nogil
cdef int idle_cores() noexcept nogil
cdef double clock() noexcept nogil
cdef FloatMode standard_floats() noexcept nogil
cdef void restore_floats(FloatMode mode) noexcept nogil
