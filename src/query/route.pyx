"""Each row's cheapest center under the prices that a fit with size limits has learned."""

from libc.stdint cimport int64_t

from ..assign.priced_screen cimport CHUNK_ROWS, Choices, Wish
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope


cdef int fill_routes(PricedScreen screen, const double* prices, int32_t* labels) except -1 nogil:
    cdef Scope scope = open_scope(&screen.context.arena)
    cdef Wish wish = Wish(screen.float32.rows, 1, 0, NULL)
    cdef Choices* choices = <Choices*>alloc(scope.memory, min(wish.rows.n, <int64_t>CHUNK_ROWS), sizeof(Choices))
    cdef int64_t start = 0, count, i
    screen.allocate()
    screen.pack_centers()
    screen.set_prices(prices)
    while start < wish.rows.n:
        count = min(wish.rows.n - start, <int64_t>CHUNK_ROWS)
        screen.choose(&wish, start, NULL, count, choices)
        for i in range(count):
            labels[start + i] = choices[i].center[0]
        start += count
    close_scope(&scope)
    return 0
