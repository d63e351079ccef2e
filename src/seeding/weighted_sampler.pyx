"""Drawing rows at random, each with its own chance, without a pass over all of them for every draw."""

from libc.math cimport isfinite
from libc.string cimport memcpy

from ..data.errors cimport raise_nonfinite
from ..data.rows cimport weight_of
from ..runtime.arena cimport alloc
from ..runtime.arithmetic cimport ceil_div
from ..runtime.kernels cimport KM_PARTS

cdef enum:
    RUN = 64  # within a chunk, a draw skips this many rows at a time


cdef int open_sampler(Context context, Sampler* sampler, const Rows* rows, Memory* memory) except -1 nogil:
    sampler.rows, sampler.chunks = rows, ceil_div(rows.n, SAMPLER_CHUNK)
    sampler.mass = <double*>alloc(memory, rows.n, sizeof(double))
    sampler.totals = <double*>alloc(memory, sampler.chunks, sizeof(double))
    return reset_masses(context, sampler)


cdef int reset_masses(Context context, Sampler* sampler) except -1 nogil:
    """Gives mass 1 to every row of positive weight, and 0 to the others."""
    return context.parallel_for(reset_task, sampler, sampler.rows.n, SAMPLER_CHUNK, 2.0 * sampler.rows.n)


cdef void reset_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Sampler* sampler = <Sampler*>data
    cdef int64_t row
    for row in range(start, end):
        sampler.mass[row] = weight_of(sampler.rows, row) > 0
    update_total(context, sampler, start // SAMPLER_CHUNK)


cdef double chance_of(Context context, const Sampler* sampler, int64_t start, int64_t count) noexcept nogil:
    """The total chance of `count` rows from `start` on, or of all the rest if there are fewer."""
    cdef double copy[SAMPLER_CHUNK + KM_PARTS]
    cdef const double* weight = sampler.rows.weight + start if sampler.rows.weight != NULL else NULL
    count = min(count, sampler.rows.n - start)
    if weight != NULL and count % KM_PARTS:  # the kernel would read past the caller's weights
        weight = <double*>memcpy(copy, weight, count * sizeof(double))
    return context.kernels.sum_values(sampler.mass + start, weight, count)


cdef void update_total(Context context, Sampler* sampler, int64_t chunk) noexcept nogil:
    """Call this after changing a mass in the chunk."""
    sampler.totals[chunk] = chance_of(context, sampler, chunk * SAMPLER_CHUNK, SAMPLER_CHUNK)


cdef int draw_rows(Context context, const Sampler* sampler, int count, int64_t* drawn) except -1 nogil:
    """Makes `count` independent draws. Returns False instead if no row has a chance."""
    cdef double total = 0
    cdef int64_t i
    for i in range(sampler.chunks):
        total += sampler.totals[i]
    if not isfinite(total):
        raise_nonfinite(context, sampler.rows)
    if total == 0:
        return False
    for i in range(count):
        drawn[i] = find_row(context, sampler, context.uniform() * total)
    return True


cdef int64_t find_row(Context context, const Sampler* sampler, double target) noexcept nogil:
    """The row at which the running total of the chances passes the target. It finds the chunk, the run, and then the row."""
    cdef double chances[RUN]
    cdef int64_t start = SAMPLER_CHUNK * find_entry(sampler.totals, sampler.chunks, &target), i
    cdef int64_t count = ceil_div(min(<int64_t>SAMPLER_CHUNK, sampler.rows.n - start), RUN)
    for i in range(count):
        chances[i] = chance_of(context, sampler, start + i * RUN, RUN)
    start += RUN * find_entry(chances, count, &target)
    count = min(<int64_t>RUN, sampler.rows.n - start)
    for i in range(count):
        chances[i] = sampler.mass[start + i] * (sampler.rows.weight[start + i] if sampler.rows.weight != NULL else 1)
    return start + find_entry(chances, count, &target)


cdef inline int64_t find_entry(const double* chances, int64_t count, double* target) noexcept nogil:
    """Returns the entry at which the running total passes the target, and takes the earlier entries off the target.

    If rounding carries the target past the end, it returns the last positive entry.
    """
    cdef double left = target[0]
    cdef int64_t i
    for i in range(count):
        if left < chances[i]:
            target[0] = left
            return i
        left -= chances[i]
    i = count - 1
    while i > 0 and not chances[i] > 0:
        i -= 1
    target[0] = chances[i]
    return i
