"""The textbook starts."""

cimport cython
from libc.stdint cimport int64_t

from .arena cimport Scope, close_scope, memory_of, open_scope, take, zeros
from .centers cimport center_at
from .columns cimport describe_columns
from .lottery cimport CHUNK, Lottery, draw_rows, even_chances, open_lottery, recount
from .plusplus cimport plusplus_for
from .rows cimport borrow_points


cdef Seeder seeder_for(Centers centers, object init):
    """`init` is a name, or the checked centers of all restarts, one after another."""
    cdef Seeder seeder = Seeder.__new__(Seeder)
    seeder.centers = centers
    if isinstance(init, str):
        seeder.start = RANDOM if init == "random" else BOUNDS if init == "bounds" else PLUSPLUS
        if seeder.start == PLUSPLUS:
            seeder.plusplus = plusplus_for(centers)
    else:
        seeder.start = GIVEN
        seeder.given = borrow_points(init, centers.rows, None)
        seeder.given.run = centers.rows.run
    return seeder


@cython.final
@cython.no_gc
cdef class Seeder:
    cdef int allocate(self) except -1 nogil:
        if self.start == GIVEN:
            self.given.open()
        elif self.start == BOUNDS:
            describe_columns(self.centers.rows, &self.columns, False,
                             memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Seeder)))
        return 0

    cdef int seed(self, int restart, int32_t* scratch) except -1 nogil:
        """`scratch` has an entry for each row."""
        self.centers.rounded = False
        cdef int c
        if self.start == GIVEN:
            self.centers.load(self.given, <int64_t>restart * self.centers.k)
            for c in range(self.centers.k if self.centers.rows.metric.unit else 0):
                self.centers.place(c, center_at(self.centers, c))  # so that it is published with length 1
            return 0
        if self.start == PLUSPLUS:
            return self.plusplus.seed(scratch)
        if self.start == RANDOM:
            return seed_rows(self.centers)
        return seed_between(self.centers, &self.columns)


cdef int seed_rows(Centers centers) except -1 nogil:
    """k different rows, drawn by weight; if fewer weigh anything, the draw starts over."""
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    cdef double* point = <double*>take(scope.memory, centers.points.stride, sizeof(double))
    cdef Lottery lottery
    cdef int64_t row = 0
    cdef int c
    open_lottery(&lottery, centers.rows, scope.memory)
    for c in range(centers.k):
        if not draw_rows(&lottery, centers.rows, 1, &row):
            even_chances(&lottery, centers.rows)
            draw_rows(&lottery, centers.rows, 1, &row)
        lottery.mass[row] = 0
        recount(&lottery, centers.rows, row // CHUNK)
        centers.rows.read(0, row, point)
        centers.place(c, point)
        centers.rows.run.check()
    close_scope(&scope)
    return 0


cdef int seed_between(Centers centers, const Columns* columns) except -1 nogil:
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    cdef double* point = <double*>zeros(scope.memory, centers.points.stride, sizeof(double))
    cdef int64_t j
    cdef int c
    for c in range(centers.k):
        for j in range(centers.rows.d):
            point[j] = min(columns.high[j],
                           columns.low[j] + centers.rows.run.uniform() * (columns.high[j] - columns.low[j]))
        centers.place(c, point)
    close_scope(&scope)
    return 0
