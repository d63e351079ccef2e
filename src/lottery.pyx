"""Drawing rows at random, each with its own chance, without a pass over all of them for every draw."""

from libc.math cimport isfinite
from libc.string cimport memcpy

from .arena cimport Memory, take
from .faults cimport complain
from .kernels cimport KM_PARTS, ceil_div
from .rows cimport weight_of

cdef enum:
    STRIDE = 64  # rows that a draw skips at a time within a chunk


cdef int open_lottery(Lottery* lottery, Rows rows, Memory* memory) except -1 nogil:
    lottery.chunks = ceil_div(rows.n, CHUNK)
    lottery.mass = <double*>take(memory, rows.n, sizeof(double))
    lottery.totals = <double*>take(memory, lottery.chunks, sizeof(double))
    return even_chances(lottery, rows)


cdef struct Filling:
    Lottery* lottery
    void* rows


cdef int even_chances(Lottery* lottery, Rows rows) except -1 nogil:
    """Mass 1 for every row that weighs anything."""
    cdef Filling job = Filling(lottery, <void*>rows)
    return rows.run.spread(fill_task, &job, lottery.chunks, 2.0 * rows.n)


cdef void fill_task(void* context, int64_t chunk, int thread) noexcept nogil:
    cdef Filling* job = <Filling*>context
    cdef int64_t row
    for row in range(chunk * CHUNK, min((<Rows>job.rows).n, (chunk + 1) * CHUNK)):
        job.lottery.mass[row] = weight_of(<Rows>job.rows, row) > 0
    recount(job.lottery, <Rows>job.rows, chunk)


cdef double total_of(Lottery* lottery, Rows rows, int64_t start, int count) noexcept nogil:
    cdef double last[CHUNK + KM_PARTS]
    cdef const double* weight = rows.weight + start if rows.weight != NULL else NULL
    if weight != NULL and count % KM_PARTS:  # the kernel would read past the caller's weights
        weight = <double*>memcpy(last, weight, count * sizeof(double))
    return rows.run.kernels.total(lottery.mass + start, weight, count)


cdef void recount(Lottery* lottery, Rows rows, int64_t chunk) noexcept nogil:
    """Call this after changing a mass in the chunk."""
    lottery.totals[chunk] = total_of(lottery, rows, chunk * CHUNK, min(<int64_t>CHUNK, rows.n - chunk * CHUNK))


cdef int draw_rows(Lottery* lottery, Rows rows, int count, int64_t* drawn) except -1 nogil:
    """Makes `count` independent draws. Returns False instead if no row has a chance."""
    cdef double total = 0
    cdef int64_t chunk
    cdef int i
    for chunk in range(lottery.chunks):
        total += lottery.totals[chunk]
    if not isfinite(total):
        complain(rows)
    if total == 0:
        return False
    for i in range(count):
        drawn[i] = find_row(lottery, rows, rows.run.uniform() * total)
    return True


cdef int64_t find_row(Lottery* lottery, Rows rows, double ticket) noexcept nogil:
    """Narrows down by chunk, stride and row. Where rounding carries the ticket past the end, the last chance has it."""
    cdef double chances[STRIDE]
    cdef int64_t start = CHUNK * pick(lottery.totals, lottery.chunks, &ticket), i
    cdef int64_t count = min(<int64_t>CHUNK, rows.n - start)
    for i in range(ceil_div(count, STRIDE)):
        chances[i] = total_of(lottery, rows, start + i * STRIDE, min(<int64_t>STRIDE, count - i * STRIDE))
    start += STRIDE * pick(chances, ceil_div(count, STRIDE), &ticket)
    count = min(<int64_t>STRIDE, rows.n - start)
    for i in range(count):
        chances[i] = lottery.mass[start + i] * (rows.weight[start + i] if rows.weight != NULL else 1)
    return start + pick(chances, count, &ticket)


cdef inline int64_t pick(const double* chances, int64_t count, double* ticket) noexcept nogil:
    cdef double left = ticket[0]
    cdef int64_t i
    for i in range(count):
        if left < chances[i]:
            ticket[0] = left
            return i
        left -= chances[i]
    i = count - 1
    while i > 0 and not chances[i] > 0:
        i -= 1
    ticket[0] = chances[i]
    return i
