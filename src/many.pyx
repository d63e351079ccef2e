"""Many independent fits, spread over the pool with no Python between them."""

cimport cython
from libc.stdint cimport int64_t

from .fit cimport Fit
from .machine cimport occupy
from .run cimport Run, count_up, new_run

from operator import attrgetter

cdef object work_of = attrgetter("cycles")


@cython.final
@cython.no_gc
cdef class Queue:
    cdef Run run
    cdef void** fits  # the largest first, so that no thread is left with a long one at the end
    cdef int64_t count
    cdef int64_t taken
    cdef dict errors


def execute_all(list fits, n_threads):
    """Computes every Fit, and returns a dictionary of the errors of those that failed."""
    cdef Queue queue = Queue.__new__(Queue)
    cdef double left = 0
    cdef Fit fit
    for fit in fits:
        left += fit.cycles
    queue.run, queue.errors = new_run(n_threads, 10 * left), {}
    queue.fits = <void**>queue.run.take(len(fits), sizeof(void*))
    for fit in sorted(fits, key=work_of, reverse=True):
        fit.run.stop = queue.run.stop
        if fit.run.threads > 1 and fit.cycles * 2 * queue.run.threads > left:  # too large a share for one thread
            try:
                fit.execute()
            except Exception as error:
                note(queue, fit, error)
            queue.run.check()
            left -= fit.cycles
        else:
            fit.run.threads = 1
            queue.fits[queue.count] = <void*>fit
            queue.count += 1
    with nogil:
        occupy(1)
        try:
            queue.run.spread(serve, <void*>queue, min(<int64_t>queue.run.threads, queue.count), 1e18)
        finally:
            occupy(-1)
    return queue.errors


cdef void note(Queue queue, Fit fit, object error) noexcept:
    """An error is that fit's own, unless it came from a signal handler; then it ends them all."""
    if not queue.run.stop[0]:
        queue.errors[fit] = error
    elif queue.run.failure is None and (fit is None or fit.run.watches_signals):
        queue.run.failure = error


cdef void serve(void* context, int64_t index, int thread) noexcept with gil:
    """Holds the GIL only at the start, at the end and for an error, which needs this thread to have a Python state."""
    cdef Queue queue = <Queue>context
    cdef void* current = NULL
    while not queue.run.stop[0]:
        try:
            with nogil:
                drain(queue, thread, &current)
            return
        except BaseException as error:
            note(queue, <Fit>current if current != NULL else None, error)


cdef int drain(Queue queue, int thread, void** current) except -1 nogil:
    cdef int64_t turn = count_up(&queue.taken)
    while turn <= queue.count and not queue.run.stop[0]:
        current[0] = queue.fits[turn - 1]
        (<Fit>current[0]).run.watches_signals = thread == 0
        (<Fit>current[0]).run.next_check = queue.run.next_check if thread == 0 else 0
        (<Fit>current[0]).compute()
        current[0] = NULL
        if thread == 0:
            queue.run.check()
        turn = count_up(&queue.taken)
    return 0
