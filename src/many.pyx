"""Many independent fits, spread over the cores with no Python between them.

A fit that fails raises, which takes a thread that Python knows. So the helpers here are Python's threads, not the
pool's: giving one of those a Python state ends the process if memory is short.
"""

cimport cython
from libc.stdint cimport int64_t

from .arena cimport memory_of, take
from .fit cimport Fit
from .machine cimport idle_cores
from .run cimport Run, count_up, is_raised, new_run, raise_flag
from .tuning cimport SIGNAL_SECONDS

from _thread import allocate_lock, start_new_thread
from operator import attrgetter

cdef object work_of = attrgetter("cycles")


@cython.final
@cython.no_gc
cdef class Queue:
    cdef Run run
    cdef list owned  # keeps the fits alive for as long as any helper runs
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
    queue.run, queue.owned, queue.errors = new_run(n_threads, left), fits, dict.fromkeys(fits)
    queue.fits = <void**>take(memory_of(&queue.run.arena, <void*>queue, sizeof(Queue)), len(fits), sizeof(void*))
    queue.run.check()
    for fit in sorted(fits, key=work_of, reverse=True):
        fit.run.stop = queue.run.stop
        if fit.run.threads > 1 and fit.cycles * 2 * queue.run.threads > left:  # too large a share for one thread
            fit.run.next_check = queue.run.next_check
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
    share_out(queue)
    return {fit: error for fit, error in queue.errors.items() if error is not None}


cdef int share_out(Queue queue) except -1:
    cdef list running = []
    try:
        for _ in range(min(queue.run.threads, idle_cores(), queue.count) - 1):
            lock = allocate_lock()
            lock.acquire()
            try:
                start_new_thread(assist, (queue, lock.release))
            except RuntimeError:  # the system has no thread to spare
                break
            running.append(lock)
        serve(queue, True)
        queue.run.check()
        for lock in running:
            while not lock.acquire(timeout=SIGNAL_SECONDS):
                queue.run.check()
    finally:
        raise_flag(queue.run.stop)
    return 0


def assist(Queue queue, when_done):
    try:
        serve(queue, False)
    finally:
        when_done()


cdef int serve(Queue queue, bint calling) except -1:
    """Holds the GIL only at the start, at the end and for an error."""
    cdef void* current = NULL
    while not is_raised(queue.run.stop):
        try:
            with nogil:
                drain(queue, calling, &current)
            break
        except BaseException as error:
            note(queue, <Fit>current if current != NULL else None, error)
    return 0


cdef int drain(Queue queue, bint calling, void** current) except -1 nogil:
    cdef int64_t turn = count_up(&queue.taken)
    while turn <= queue.count and not is_raised(queue.run.stop):
        current[0] = queue.fits[turn - 1]
        (<Fit>current[0]).run.watches_signals = calling
        (<Fit>current[0]).run.next_check = queue.run.next_check if calling else 0
        (<Fit>current[0]).compute()
        current[0] = NULL
        if calling:
            queue.run.check()
        turn = count_up(&queue.taken)
    return 0


cdef void note(Queue queue, Fit fit, object error) noexcept:
    """An error is that fit's own, unless it came from a signal handler; then it ends them all."""
    if not is_raised(queue.run.stop):
        queue.errors[fit] = error  # the key is there, so this needs no memory
    elif (fit is None or fit.run.watches_signals) and queue.run.failure is None:
        queue.run.failure = error
