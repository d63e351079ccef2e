"""What one call into the core owns: its threads, its memory, its random stream and its interruption."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals

from .arena cimport free_arena
from .machine cimport clock, current_kernels, pool_run, standard_floats, thread_limit
from .tuning cimport CYCLES_PER_TASK, CYCLES_PER_THREAD, SIGNAL_SECONDS


cdef Run new_run(object n_threads, double cycles):
    """A run with as many threads as `n_threads` allows and about `cycles` of work a phase can use."""
    cdef Run run = Run.__new__(Run)
    cdef double threads = min(<double>thread_limit(), 1 + cycles / CYCLES_PER_THREAD)
    if n_threads is not None:
        threads = min(threads, <double>n_threads)
    run.kernels = current_kernels()
    run.threads = max(1, <int>threads)
    run.stop = &run.interrupted
    run.watches_signals = True
    if cycles > CYCLES_PER_TASK:  # a smaller call starts the timer if it ever looks at it
        run.next_check = clock() + SIGNAL_SECONDS
    return run


@cython.final
@cython.no_gc
cdef class Run:
    def __dealloc__(self):
        free_arena(&self.arena)

    cdef int spread(self, Task task, void* context, int64_t count, double cycles) except -1 nogil:
        """Runs `count` tasks, about `cycles` of work in all, on as many threads as that is worth."""
        cdef int threads = <int>min(<double>self.threads, 1 + cycles / CYCLES_PER_THREAD)
        if count == 1 and cycles < CYCLES_PER_THREAD:
            task(context, 0, 0)
        else:
            pool_run(task, context, count, threads, poll, <void*>self)
        return raise_failure(self) if is_raised(self.stop) else 0

    cdef int check(self) except -1 nogil:
        """Lets Ctrl-C into a long loop that spreads no tasks."""
        if poll(<void*>self) < 0:
            raise_failure(self)
        return 0

    cdef bint stopped(self, int thread) noexcept nogil:
        """The same for a long task, which then returns at once; `spread` raises the error."""
        return poll(<void*>self) < 0 if thread == 0 else is_raised(self.stop)

    cdef uint64_t bits(self) noexcept nogil:
        """The next of the random stream."""
        self.random_state += <uint64_t>0x9e3779b97f4a7c15ULL
        return scramble(self.random_state)

    cdef double uniform(self) noexcept nogil:
        return unit_interval(self.bits())


cdef int poll(void* run) noexcept nogil:
    cdef double now
    if (<Run>run).watches_signals and not is_raised((<Run>run).stop):
        now = clock()
        if (<Run>run).next_check == 0:
            (<Run>run).next_check = now + SIGNAL_SECONDS
        elif now >= (<Run>run).next_check:
            (<Run>run).next_check = now + SIGNAL_SECONDS
            handle_signals(<Run>run)
    return -1 if is_raised((<Run>run).stop) else 0


cdef void handle_signals(Run run) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        run.failure = error
        raise_flag(run.stop)
    standard_floats()  # the handler may have loaded a library that changes the mode


cdef int raise_failure(Run run) except -1 with gil:
    """Raises what a signal handler raised. A run stopped by another run's `stop` has nothing of its own."""
    failure, run.failure = run.failure, None
    raise KeyboardInterrupt if failure is None else failure
