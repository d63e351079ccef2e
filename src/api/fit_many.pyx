"""Many independent fits, spread over the cores with no Python between them.

A fit that fails raises an exception, which only a thread with a Python state can do. So the helpers here are Python's
threads and not the pool's. Giving a pool thread such a state would end the process if memory were short.
"""

cimport cython
from libc.stdint cimport int64_t

from ..runtime.arena cimport alloc, memory_of
from ..runtime.context cimport Context, increment_counter, is_set, new_context, set_flag
from ..runtime.dispatch cimport idle_cores
from ..runtime.tuning cimport SIGNAL_SECONDS
from .fit cimport Fit

from _thread import allocate_lock, start_new_thread
from operator import attrgetter


@cython.no_gc
cdef class FitQueue:
    cdef Context context
    cdef list owned  # keeps the fits alive for as long as any helper runs
    cdef void** fits  # the largest first, so that no thread is left with a long one at the end
    cdef int64_t count
    cdef int64_t taken  # how many turns the threads have claimed
    cdef dict errors


def execute_all(list fits, n_threads):
    """Computes every Fit, and returns a dictionary of the errors of those that failed."""
    cdef FitQueue queue = FitQueue.__new__(FitQueue)
    cdef Fit fit
    cdef double remaining = sum([fit.cycles for fit in fits])
    cdef Context context = new_context(n_threads, remaining)
    queue.context, queue.owned, queue.errors = context, fits, dict.fromkeys(fits)
    queue.fits = <void**>alloc(memory_of(&context.arena, <void*>queue, sizeof(FitQueue)), len(fits), sizeof(void*))
    context.check_interrupt()
    for fit in sorted(fits, key=attrgetter("cycles"), reverse=True):
        # A fit that is over half of one thread's share of the work runs now, on all threads. The others get one thread each.
        if fit.context.threads > 1 and fit.cycles * 2 * context.threads > remaining:
            fit.context.join(context, fit.context.threads, True)
            try:
                fit.execute()
            except Exception as error:
                record_error(queue, fit, error)
            context.check_interrupt()
            remaining -= fit.cycles
        else:
            queue.fits[queue.count] = <void*>fit
            queue.count += 1
    run_on_threads(queue)
    return {fit: error for fit, error in queue.errors.items() if error is not None}


cdef int run_on_threads(FitQueue queue) except -1:
    cdef list running = []
    try:
        for _ in range(min(queue.context.threads, idle_cores(), queue.count) - 1):
            lock = allocate_lock()
            lock.acquire()
            try:
                start_new_thread(run_helper, (queue, lock.release))
            except RuntimeError:  # the system has no thread to spare
                break
            running.append(lock)
        work_through(queue, True)
        queue.context.check_interrupt()
        for lock in running:
            while not lock.acquire(timeout=SIGNAL_SECONDS):
                queue.context.check_interrupt()
    finally:
        set_flag(queue.context.stop)
    return 0


def run_helper(FitQueue queue, when_done):
    try:
        work_through(queue, False)
    finally:
        when_done()


cdef int work_through(FitQueue queue, bint is_caller) except -1:
    """Computes fits until none is left. It holds the GIL only at the start, at the end and to record an error."""
    cdef void* current = NULL
    while not is_set(queue.context.stop):
        try:
            with nogil:
                compute_fits(queue, is_caller, &current)
            break
        except BaseException as error:
            record_error(queue, <Fit>current if current != NULL else None, error)
    return 0


cdef int compute_fits(FitQueue queue, bint is_caller, void** current) except -1 nogil:
    cdef int64_t turn = increment_counter(&queue.taken)
    while turn <= queue.count and not is_set(queue.context.stop):
        current[0] = queue.fits[turn - 1]
        (<Fit>current[0]).context.join(queue.context, 1, is_caller)
        (<Fit>current[0]).compute()
        current[0] = NULL
        if is_caller:
            queue.context.check_interrupt()
        turn = increment_counter(&queue.taken)
    return 0


cdef void record_error(FitQueue queue, Fit fit, object error) noexcept:
    """Records an error for the fit that raised it. An error from a signal handler is kept for the whole call instead."""
    if not is_set(queue.context.stop):
        queue.errors[fit] = error  # the key is already there, so this needs no memory
    elif (fit is None or fit.context.handles_signals) and queue.context.signal_error is None:
        queue.context.signal_error = error
