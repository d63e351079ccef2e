"""The process's choice of kernels, its thread pool, and each thread's floating-point mode."""

from .kernels cimport KM_MAX_TARGETS


cdef extern from "kernels.h" nogil:
    int km_available(const km_kernels** tables)

cdef extern from "runtime/float_mode.h" nogil:
    const FloatMode KM_STANDARD_FLOATS
    FloatMode km_get_floats()

cdef extern from "runtime/pool.h" nogil:
    void km_pool_run(PoolTask task, void* job, int64_t count, int threads, PoolPoll poll, void* poll_job)
    int km_pool_init()
    void ckmeans_set_num_threads(int threads)

cdef const km_kernels* tables[KM_MAX_TARGETS]
cdef int n_tables = km_available(tables)
cdef const km_kernels* chosen = tables[n_tables - 1]
cdef double parallel_seconds = -1  # stays negative until `time_in_parallel` is first called
if km_pool_init() < 0:
    raise MemoryError("cannot set up the thread pool")


cdef const km_kernels* current_kernels() noexcept nogil:
    return chosen


cdef void pool_run(PoolTask task, void* job, int64_t count, int threads, PoolPoll poll, void* poll_job) noexcept nogil:
    global parallel_seconds
    cdef bint timed = parallel_seconds >= 0 and threads > 1
    cdef double start = clock() if timed else 0
    km_pool_run(task, job, count, threads, poll, poll_job)
    if timed:
        parallel_seconds += clock() - start


def floats_are_standard():
    return km_get_floats() == KM_STANDARD_FLOATS


def call_with_standard_floats(function, tuple args, dict keywords):
    cdef FloatMode mode = standard_floats()
    try:
        return function(*args, **keywords)
    finally:
        restore_floats(mode)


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
    return thread_limit()


def set_threads(int threads):
    ckmeans_set_num_threads(threads)


def time_in_parallel():
    """The seconds spent in loops that asked for several threads, since the first call of this function.

    Benchmarks use it to find how much of a call is serial.
    """
    global parallel_seconds
    parallel_seconds = max(parallel_seconds, 0)
    return parallel_seconds
