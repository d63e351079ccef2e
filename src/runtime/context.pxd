cimport cython
from libc.stdint cimport int64_t, uint64_t

from .arena cimport Arena
from .kernels cimport km_batch, km_kernels, km_sparse_row

cdef enum:
    STEPS_PER_POLL = 16384  # this many steps of a few cycles each make the cost of reading the clock negligible


# data/reader.pyx puts one thread's current batch together in this buffer, whichever Rows the batch comes from.
cdef struct BatchBuffer:
    km_batch batch
    const char** source  # the rows in the input, if they must be converted
    km_sparse_row* sparse
    char* staging  # converted or copied values
    double* inverse_norm
    bint all_ordinary  # True if the inverse norms that were last computed are sure to be positive and finite


cdef struct BatchBuffers:
    BatchBuffer** of_thread
    int64_t max_rows, max_bytes  # the capacity of each buffer's lists, and of its `staging`


# How far a fit has come. A phase is a number of steps, and sweeps fill in the present step by counting their rows.
cdef struct Meter:
    const char* phase
    int start  # which of the `n_init`, counted from 0
    int64_t done, total
    int64_t rows, rows_per_step  # the latter is 0 if the phase's steps are short enough as they are


# A task does the items of a parallel loop from `start` up to `end`. It reports an error by setting a flag in `job`.
ctypedef void (*Task)(Context context, void* job, int64_t start, int64_t end, int thread) noexcept nogil
# The part of a call that needs no GIL.
ctypedef int (*Work)(void* job) except -1 nogil


@cython.final
cdef class Context:
    cdef const km_kernels* kernels
    cdef int threads
    cdef Arena arena
    cdef BatchBuffers batches
    cdef uint64_t random_state

    cdef bint handles_signals  # False on a helper thread of `fit_many`
    cdef double next_signal_check  # a time on the clock, or 0 if the timer has not been started
    cdef object signal_error  # what a signal handler has raised
    cdef bint interrupted
    cdef bint* stop  # points to `interrupted`, or to a flag that several contexts share

    cdef Meter meter
    cdef object watcher  # is shown the meter whenever signals are handled; may be None

    cdef int run(self, Work work, void* job, double cycles) except -1
    cdef int run_without_gil(self, Work work, void* job) except -1 nogil
    cdef int parallel_for(self, Task task, void* job, int64_t count, int64_t per_task, double cycles) except -1 nogil
    cdef void join(self, Context leader, int threads, bint handles_signals) noexcept nogil
    cdef int check_interrupt(self) except -1 nogil
    cdef bint is_interrupted(self, int thread) noexcept nogil
    cdef uint64_t random_bits(self) noexcept nogil
    cdef double uniform(self) noexcept nogil


cdef Context new_context(object n_threads, double cycles)


cdef inline int poll_interrupt(Context context, int64_t step) except -1 nogil:
    """Calls `check_interrupt` once in STEPS_PER_POLL steps, for a loop whose steps are too short to call it in each."""
    return context.check_interrupt() if step & (STEPS_PER_POLL - 1) == STEPS_PER_POLL - 1 else 0


# Atomic operations on counters and flags that tasks share. `increment_counter` returns the new value.
cdef extern from * nogil:
    """
    #define increment_counter(counter) __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED)
    #define add_to_counter(counter, amount) __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED)
    #define read_counter(counter) __atomic_load_n(counter, __ATOMIC_RELAXED)
    #define set_flag(flag) __atomic_store_n(flag, 1, __ATOMIC_RELAXED)
    """
    int64_t increment_counter(int64_t* counter)
    void add_to_counter(int64_t* counter, int64_t amount)
    int64_t read_counter(int64_t* counter)
    void set_flag(bint* flag)
    bint is_set "read_counter"(bint* flag)


cdef inline void begin_phase(Context context, const char* phase, int64_t total, int64_t rows_per_step) noexcept nogil:
    context.meter = Meter(phase, context.meter.start, 0, total, 0, rows_per_step)


cdef inline void reach_step(Context context, int64_t done) noexcept nogil:
    context.meter.done, context.meter.rows = done, 0


cdef inline void count_swept_rows(Context context, int64_t rows) noexcept nogil:
    """Tasks may call this."""
    if context.watcher is not None:
        add_to_counter(&context.meter.rows, rows)
