"""The plain starts: k-means++, random rows, random points within the columns' ranges, or given centers."""

cimport cython
from libc.stdint cimport int64_t

from ..data.column_stats cimport describe_columns
from ..data.dataset cimport borrow_centers
from ..data.metric cimport normalizes
from ..data.reader cimport read_row
from ..runtime.arena cimport Scope, alloc, alloc_zeroed, close_scope, memory_of, open_scope
from .kmeans_plusplus cimport new_kmeans_plusplus
from .weighted_sampler cimport SAMPLER_CHUNK, Sampler, draw_rows, open_sampler, reset_masses, update_total


cdef Seeder new_seeder(Context context, Centers centers, object init):
    """`init` is a name, or an array with the checked centers of all restarts, one after another."""
    cdef Seeder seeder = Seeder.__new__(Seeder)
    seeder.context, seeder.centers = context, centers
    if isinstance(init, str):
        seeder.start = RANDOM_ROWS if init == "random" else WITHIN_BOUNDS if init == "bounds" else KMEANS_PLUSPLUS
        if seeder.start == KMEANS_PLUSPLUS:
            seeder.plusplus = new_kmeans_plusplus(context, centers)
    else:
        seeder.start, seeder.given = GIVEN_CENTERS, borrow_centers(init, centers.rows)
    return seeder


@cython.no_gc
cdef class Seeder:
    cdef int seed(self, int restart, int32_t* scratch) except -1 nogil:
        """Places the centers for one restart. `scratch` has an entry for each row."""
        self.centers.stop_rounding()
        if self.start == KMEANS_PLUSPLUS:
            return self.plusplus.seed(scratch)
        if self.start == RANDOM_ROWS:
            return seed_from_rows(self.context, self.centers)
        if self.start == WITHIN_BOUNDS:
            if self.columns.low == NULL:
                describe_columns(self.context, self.centers.rows, &self.columns, False,
                                 memory_of(&self.context.arena, <void*>self, sizeof(Seeder)))
            return seed_within_bounds(self.context, self.centers, &self.columns)
        self.centers.load(&self.given.rows, <int64_t>restart * self.centers.k)
        if normalizes(self.centers.rows.metric):  # so that they are published with length 1
            self.centers.copy_from(self.centers)
        return 0


cdef int seed_from_rows(Context context, Centers centers) except -1 nogil:
    """Draws k different rows by weight. If fewer than k have any weight, the draw starts over for the rest."""
    cdef Scope scope = open_scope(&context.arena)
    cdef double* point = <double*>alloc(scope.memory, centers.points.stride, sizeof(double))
    cdef Sampler sampler
    cdef int64_t row = 0
    cdef int c
    open_sampler(context, &sampler, centers.rows, scope.memory)
    for c in range(centers.k):
        if not draw_rows(context, &sampler, 1, &row):
            reset_masses(context, &sampler)
            draw_rows(context, &sampler, 1, &row)
        sampler.mass[row] = 0
        update_total(context, &sampler, row // SAMPLER_CHUNK)
        read_row(context, centers.rows, 0, row, point)
        centers.place(c, point)
        context.check_interrupt()
    close_scope(&scope)
    return 0


cdef int seed_within_bounds(Context context, Centers centers, const ColumnStats* columns) except -1 nogil:
    cdef Scope scope = open_scope(&context.arena)
    cdef double* point = <double*>alloc_zeroed(scope.memory, centers.points.stride, sizeof(double))
    cdef int64_t j
    cdef int c
    for c in range(centers.k):
        for j in range(centers.rows.d):
            point[j] = min(columns.high[j], columns.low[j] + context.uniform() * (columns.high[j] - columns.low[j]))
        centers.place(c, point)
    close_scope(&scope)
    return 0
