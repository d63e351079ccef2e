"""What one call into the core owns: its threads, its memory, its random stream and its interruption."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from .kernels cimport KM_OVERREAD
from .machine cimport clock, current_kernels, pool_run, thread_limit
from .tuning cimport CYCLES_PER_TASK, CYCLES_PER_THREAD, SIGNAL_SECONDS


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(start, size) 0
    #endif
    #ifdef __SANITIZE_ADDRESS__
    #define SLAB 0 /* so that the sanitiser sees each piece */
    #else
    #define SLAB 16384
    #endif
    """
    const size_t SLAB  # small pieces are cut from allocations of this size
    int prefer_huge_pages(void* start, size_t size)

cdef enum:
    LINE = 64  # every piece starts on a cache line of its own, and kernels may read past its end
    HUGE_PAGE = 2097152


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
        self.release(NULL)

    cdef void* try_take(self, int64_t count, size_t size) noexcept nogil:
        """Memory that lives until `release` or the end of the run; NULL if there is none."""
        if <double>count * size > 1e18:
            return NULL
        cdef size_t needed = (count * size + KM_OVERREAD + LINE - 1) // LINE * LINE
        cdef size_t alignment = HUGE_PAGE if needed >= HUGE_PAGE else LINE
        cdef Allocation* allocation
        cdef char* start
        if needed > self.spare_size:
            allocation = <Allocation*>malloc(max(needed, <size_t>SLAB) + alignment + sizeof(Allocation))
            if allocation == NULL:
                return NULL
            allocation.previous = self.newest
            self.newest = allocation
            start = <char*>((<uintptr_t>(allocation + 1) + alignment - 1) & ~<uintptr_t>(alignment - 1))
            if alignment == HUGE_PAGE:
                prefer_huge_pages(start, needed)
            if needed >= SLAB:
                return start
            self.spare, self.spare_size = start, SLAB
        self.spare += needed
        self.spare_size -= needed
        return self.spare - needed

    cdef void* if_room(self, int64_t count, size_t size) noexcept nogil:
        """Memory that the caller can do without."""
        return NULL if 0 < self.allowance < <double>count * size else self.try_take(count, size)

    cdef void* take(self, int64_t count, size_t size) except NULL nogil:
        cdef void* memory = self.try_take(count, size)
        if memory == NULL:
            out_of_memory(<double>count * size)
        return memory

    cdef void* zeros(self, int64_t count, size_t size) except NULL nogil:
        return memset(self.take(count, size), 0, count * size)

    cdef Allocation* mark(self) noexcept nogil:
        self.spare_size = 0
        return self.newest

    cdef void release(self, Allocation* mark) noexcept nogil:
        """Frees all that was taken since `mark`."""
        cdef Allocation* allocation
        self.spare_size = 0
        while self.newest != mark:
            allocation, self.newest = self.newest, self.newest.previous
            free(allocation)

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


cdef int raise_failure(Run run) except -1 with gil:
    """Raises what a signal handler raised. A run stopped by another run's `stop` has nothing of its own."""
    failure, run.failure = run.failure, None
    raise KeyboardInterrupt if failure is None else failure


cdef int out_of_memory(double size) except -1 with gil:
    raise MemoryError(f"cannot allocate {size / 1e6:,.0f} MB of working memory; use fewer rows, columns or clusters")
