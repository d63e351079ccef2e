"""The process's one choice of kernels and its one thread pool. Only this module links the C code."""

from .kernels cimport KM_MAX_TARGETS


cdef extern from "kernels.h" nogil:
    int km_available(const km_kernels** tables)

cdef extern from "runtime/float_mode.h" nogil:
    const FloatMode KM_STANDARD_FLOATS
    FloatMode km_standard_floats()
    void km_restore_floats(FloatMode mode)

cdef extern from "runtime/pool.h" nogil:
    void km_pool_run(PoolTask task, void* job, int64_t count, int threads, PoolPoll poll, void* poll_job)
    void km_pool_occupy(int change)
    int km_pool_idle()
    int km_pool_init()
    double km_clock()
    int ckmeans_get_num_threads()
    void ckmeans_set_num_threads(int threads)

cdef const km_kernels* tables[KM_MAX_TARGETS]
cdef int n_tables = km_available(tables)
cdef const km_kernels* chosen = tables[n_tables - 1]
cdef double parallel_seconds = -1  # negative until a benchmark asks for it
if km_pool_init() < 0:
    raise MemoryError("cannot set up the thread pool")


cdef const km_kernels* current_kernels() noexcept nogil:
    return chosen


cdef int thread_limit() noexcept nogil:
    return ckmeans_get_num_threads()


cdef void pool_run(PoolTask task, void* job, int64_t count, int threads, PoolPoll poll, void* poll_job) noexcept nogil:
    global parallel_seconds
    cdef bint timed = parallel_seconds >= 0 and threads > 1
    cdef double start = km_clock() if timed else 0
    km_pool_run(task, job, count, threads, poll, poll_job)
    if timed:
        parallel_seconds += km_clock() - start


cdef void occupy_core(int change) noexcept nogil:
    """Tells the pool that this thread begins (1) or ends (-1) some work, so that concurrent calls share the cores."""
    km_pool_occupy(change)


cdef int idle_cores() noexcept nogil:
    return km_pool_idle()


cdef double clock() noexcept nogil:
    return km_clock()


cdef FloatMode standard_floats() noexcept nogil:
    """Gives this thread the floating-point mode that all results assume, and returns the one that it had."""
    return km_standard_floats()


cdef void restore_floats(FloatMode mode) noexcept nogil:
    km_restore_floats(mode)


def floats_are_standard():
    cdef FloatMode mode = km_standard_floats()
    km_restore_floats(mode)
    return mode == KM_STANDARD_FLOATS


def call_with_standard_floats(function, tuple args, dict keywords):
    cdef FloatMode mode = km_standard_floats()
    try:
        return function(*args, **keywords)
    finally:
        km_restore_floats(mode)


def available_simd():
    """The instruction sets that this processor can run, slowest first."""
    return [tables[i].name.decode() for i in range(n_tables)]


def get_simd():
    return chosen.name.decode()


def set_simd(name):
    """Chooses the kernels for later calls. Calls that are under way keep the ones that they began with."""
    global chosen
    chosen = tables[<int>available_simd().index(name)]


def get_threads():
    return ckmeans_get_num_threads()


def set_threads(int threads):
    ckmeans_set_num_threads(threads)


def time_in_parallel():
    """The seconds spent on more than one thread since this was first called. Benchmarks find the serial share from it."""
    global parallel_seconds
    parallel_seconds = max(parallel_seconds, 0)
    return parallel_seconds
