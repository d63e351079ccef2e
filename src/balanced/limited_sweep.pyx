"""The sweep under size limits. It keeps the prices from one iteration to the next, which leaves few rows to move."""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from ..assign.priced_screen cimport new_priced_screen
from ..data.centers cimport center_at
from ..data.rows cimport weight_factor
from ..runtime.arena cimport Memory, Scope, alloc, close_scope, memory_of, open_scope
from ..runtime.heap cimport Entry, sort_entries
from .transport cimport draw_problem, solve, start_prices


cdef SizeLimitedSweep new_size_limited_sweep(Context context, Centers centers, const int64_t[:, ::1] limits):
    """`limits` has two rows: each cluster's smallest and largest size. The caller has checked that they can be met."""
    cdef SizeLimitedSweep sweep = SizeLimitedSweep.__new__(SizeLimitedSweep)
    sweep.present.rows = centers.rows[0]
    sweep.set_up(context, centers, &sweep.present.rows)
    sweep.limits_array, sweep.limits.least, sweep.limits.most = limits, &limits[0, 0], &limits[1, 0]
    sweep.screen = new_priced_screen(context, centers)
    return sweep


@cython.no_gc
cdef class SizeLimitedSweep(Sweep):
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(SizeLimitedSweep))
        self.warm.prices = <double*>alloc(memory, self.centers.k + 1, sizeof(double))
        self.present, self.has_prices = Problem(self.centers.rows[0], self.limits), False
        self.screen.allocate()
        return self.stats.allocate()

    cdef int start(self, int32_t* labels) except -1 nogil:
        """The prices stay as they are."""
        return Sweep.start(self, <int32_t*>memset(labels, -1, self.rows.n * sizeof(int32_t)))

    cdef int64_t assign(self) except -1 nogil:
        self.centers.sort()
        self.screen.pack_centers()
        if self.labels[0] >= 0 and are_prices_stale(self):
            self.has_prices = False
        if not self.has_prices:
            start_prices(self.screen, &self.warm, &self.present)
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int32_t* labels = <int32_t*>alloc(scope.memory, self.rows.n, sizeof(int32_t))
        solve(self.screen, &self.warm, &self.present, self.labels if self.labels[0] >= 0 else NULL, labels)
        self.has_prices = True
        self.stats.record_labels(self.labels, labels)
        close_scope(&scope)
        return self.stats.merge()

    cdef int64_t min_size(self, int cluster) noexcept nogil:
        return self.present.limits.least[cluster]

    cdef int use_rows(self, int64_t count) except -1 nogil:
        """Narrows the sweeps to a sample of this many rows, or widens them to all again. `start` must follow."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(SizeLimitedSweep))
        cdef Problem whole = Problem(self.centers.rows[0], self.limits)
        self.present = whole
        if count < whole.rows.n:
            draw_problem(&whole, self.centers.k, count, &self.present, memory)
        return 0

    cdef void adopt_prices(self, const double* prices) noexcept nogil:
        """Starts from these prices, which are 0 where the limits do not bind."""
        memcpy(self.warm.prices, prices, self.centers.k * sizeof(double))
        self.warm.prices[self.centers.k], self.warm.reach, self.has_prices = 0, INFINITY, True

    cdef void export_prices(self, double* out) noexcept nogil:
        """Writes the prices in the published order, as they are for a row of the mean weight."""
        cdef double weight = 0, members = 0
        cdef int c
        for c in range(self.centers.k):
            weight += self.stats.weight(c) * weight_factor(self.rows)
            members += self.stats.counts[c].members
        for c in range(self.centers.k):
            out[self.centers.rank[c]] = self.warm.prices[c] * (members / weight)

    cdef int match_sizes(self, Sweep unlimited, int32_t* labels) except -1 nogil:
        """Renumbers the centers, so that the clusters which are larger under `unlimited` get the larger limits."""
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int64_t k = self.centers.k, stride = self.centers.points.stride, c
        cdef Entry* found = <Entry*>alloc(scope.memory, 2 * k, sizeof(Entry))
        cdef Entry* wanted = found + k
        cdef double* values = <double*>alloc(scope.memory, k * stride, sizeof(double))
        unlimited.allocate()
        unlimited.start(labels)
        unlimited.assign()
        memcpy(values, center_at(self.centers, 0), k * stride * sizeof(double))
        for c in range(k):
            found[c] = Entry(unlimited.stats.counts[c].rows, c)
            wanted[c] = Entry(self.limits.least[c] + self.limits.most[c], c)
        sort_entries(found, k)
        sort_entries(wanted, k)
        for c in range(k):
            self.centers.place(wanted[c].index, values + found[c].index * stride)
        close_scope(&scope)
        return 0


cdef int are_prices_stale(SizeLimitedSweep sweep) except -1 nogil:
    """Whether a price exceeds the whole inertia. It is then left from far worse centers, and would drown the rows' costs in
    rounding errors."""
    cdef double largest = 0
    cdef int node
    for node in range(sweep.centers.k + 1):
        largest = max(largest, fabs(sweep.warm.prices[node]))
    return largest > 0 and largest > weight_factor(sweep.rows) * sweep.inertia()
