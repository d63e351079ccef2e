"""A Context holds the kernels, threads, memory and random numbers of one call into the core, and handles Ctrl-C for it."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals

from .arena cimport Scope, close_scope, free_since, open_scope
from .arithmetic cimport ceil_div, hash64, unit_interval
from .dispatch cimport (FloatMode, clock, current_kernels, occupy_core, pool_run, restore_floats, standard_floats,
                        thread_limit)
from .tuning cimport CYCLES_PER_TASK, CYCLES_PER_THREAD, CYCLES_WITH_GIL, SIGNAL_SECONDS


cdef struct Loop:
    void* context
    Task task
    void* job
    int64_t count, per_task


cdef Context new_context(object n_threads, double cycles):
    """A context with as many threads as `n_threads` allows and a loop of about `cycles` can keep busy."""
    cdef Context context = Context.__new__(Context)
    cdef double threads = min(<double>thread_limit(), 1 + cycles / CYCLES_PER_THREAD)
    if n_threads is not None:
        threads = min(threads, <double>n_threads)
    context.kernels = current_kernels()
    context.threads = max(1, <int>threads)
    context.stop, context.handles_signals = &context.interrupted, True
    if cycles > CYCLES_PER_TASK:  # a smaller call does not read the clock until it first checks for a signal
        context.next_signal_check = clock() + SIGNAL_SECONDS
    return context


@cython.no_gc
cdef class Context:
    def __dealloc__(self):
        free_since(&self.arena.memory, NULL)

    cdef int run(self, Work work, void* job, double cycles) except -1:
        """Runs `work` in the standard floating-point mode. It releases the GIL unless the estimated `cycles` are few."""
        if cycles >= CYCLES_WITH_GIL:
            with nogil:
                return self.run_without_gil(work, job)
        cdef FloatMode mode = standard_floats()
        try:
            return work(job)
        finally:
            restore_floats(mode)

    cdef int run_without_gil(self, Work work, void* job) except -1 nogil:
        """Like `run`, for a caller that has already released the GIL. It frees the memory that the work allocated."""
        cdef Scope scope = open_scope(&self.arena)
        cdef FloatMode mode = standard_floats()
        occupy_core(1)
        try:
            return work(job)
        finally:
            close_scope(&scope)
            occupy_core(-1)
            restore_floats(mode)

    cdef int parallel_for(self, Task task, void* job, int64_t count, int64_t per_task, double cycles) except -1 nogil:
        """Runs `task` on `count` items, `per_task` at a time. The loop's estimated `cycles` decide how many threads help."""
        cdef Loop loop = Loop(<void*>self, task, job, count, per_task)
        if 0 < count <= per_task and cycles < CYCLES_PER_THREAD:
            task(self, job, 0, count, 0)
        else:
            pool_run(run_task, &loop, ceil_div(count, per_task),
                     <int>min(<double>self.threads, 1 + cycles / CYCLES_PER_THREAD), poll_signals, <void*>self)
        return raise_signal_error(self) if is_set(self.stop) else 0

    cdef void join(self, Context leader, int threads, bint handles_signals) noexcept nogil:
        """Makes this call one of several that Ctrl-C stops together. Call it before the work has begun."""
        self.stop, self.threads, self.handles_signals = leader.stop, threads, handles_signals
        if handles_signals:
            self.next_signal_check = leader.next_signal_check

    cdef int check_interrupt(self) except -1 nogil:
        """Raises an error if Ctrl-C has been pressed. Long serial loops call this."""
        return raise_signal_error(self) if poll_signals(<void*>self) < 0 else 0

    cdef bint is_interrupted(self, int thread) noexcept nogil:
        """Whether Ctrl-C has been pressed. If so, a long task should return at once; `parallel_for` raises the error."""
        return poll_signals(<void*>self) < 0 if thread == 0 else is_set(self.stop)

    cdef uint64_t random_bits(self) noexcept nogil:
        """The next number of the SplitMix64 generator."""
        self.random_state += <uint64_t>0x9e3779b97f4a7c15ULL
        return hash64(self.random_state)

    cdef double uniform(self) noexcept nogil:
        return unit_interval(self.random_bits())


cdef void run_task(void* data, int64_t index, int thread) noexcept nogil:
    cdef Loop* loop = <Loop*>data
    loop.task(<Context>loop.context, loop.job, index * loop.per_task, min(loop.count, (index + 1) * loop.per_task), thread)


cdef int poll_signals(void* context) noexcept nogil:
    """Runs Python's signal handlers if they are due. Returns -1 if the call must stop."""
    cdef double now, due = (<Context>context).next_signal_check
    if (<Context>context).handles_signals and not is_set((<Context>context).stop):
        now = clock()
        if now >= due:
            (<Context>context).next_signal_check = now + SIGNAL_SECONDS
            if due > 0:
                handle_signals(<Context>context)
    return -1 if is_set((<Context>context).stop) else 0


cdef void handle_signals(Context context) noexcept with gil:
    try:
        PyErr_CheckSignals()
        if context.watcher is not None:
            show_meter(context)
    except BaseException as error:
        context.signal_error = error
        set_flag(context.stop)
    standard_floats()  # the handler may have loaded a library that changes the mode


cdef int show_meter(Context context) except -1:
    cdef Meter* meter = &context.meter
    cdef double part = min(<double>read_counter(&meter.rows) / meter.rows_per_step, 1) if meter.rows_per_step else 0
    context.watcher(meter.phase.decode(), meter.start, min(meter.done + part, <double>meter.total), meter.total)
    return 0


cdef int raise_signal_error(Context context) except -1 with gil:
    """A context that was stopped through a shared flag has no error of its own, and raises KeyboardInterrupt."""
    error, context.signal_error = context.signal_error, None
    raise KeyboardInterrupt if error is None else error
