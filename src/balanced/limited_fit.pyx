"""The last part of a restart under size limits: Lloyd's algorithm with a SizeLimitedSweep."""

from ..runtime.context cimport begin_phase
from .limited_sweep cimport SizeLimitedSweep

cdef enum:
    # The descent takes a sample of this many rows for each center, and at least this many in all. Up to 0.1% of the inertia
    # is lost by that, so it does so only if the rows are this many times more.
    DESCENT_ROWS_PER_CENTER = 1000
    MIN_DESCENT_ROWS = 50000
    MIN_SHRINKAGE = 3


cdef int run_within_limits(Lloyd lloyd, int32_t* labels, LimitedStart start) except -1 nogil:
    """Returns the Ending. The sweep keeps its memory until the caller's scope ends."""
    cdef int64_t n = lloyd.sweep.centers.rows.n
    cdef int64_t size = max(DESCENT_ROWS_PER_CENTER * <int64_t>lloyd.sweep.centers.k, MIN_DESCENT_ROWS)
    cdef bint descends = start.descent != NULL and start.descent.iterations > 0 and not start.cancelled
    cdef bint samples = descends and n >= MIN_SHRINKAGE * size
    lloyd.allocate()
    if start.prices != NULL:
        (<SizeLimitedSweep>lloyd.sweep).adopt_prices(start.prices)
    if samples:
        (<SizeLimitedSweep>lloyd.sweep).use_rows(size)
    lloyd.start(labels)
    if descends:
        begin_phase(lloyd.sweep.context, b"balancing", 1, start.descent.iterations * lloyd.sweep.rows.n)
        lloyd.descend(start.descent[0])
    if samples:
        (<SizeLimitedSweep>lloyd.sweep).use_rows(n)
        lloyd.start(labels)
    return lloyd.run(start.cancelled) if start.cancelled or start.iterations < 0 else lloyd.run_from_means(start.iterations)
