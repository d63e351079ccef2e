"""The centers of one run, and how far each has moved."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX
from libc.string cimport memcmp, memcpy

from .arena cimport Memory, memory_of, take, zeros
from .distance cimport between
from .faults cimport require_finite_centers
from .kernels cimport KM_FLOAT64, KM_TILE, batch_of, ceil_div, clamp, km_batch
from .metric cimport length_of
from .rows cimport careful_factor, number_of
from .run cimport raise_flag

cdef enum:
    LOADED_PER_TASK = 16384  # values; they are checked while still in the cache


cdef struct Load:
    void* centers
    void* source
    int64_t first, size
    bint doubtful


cdef Centers centers_for(Rows rows):
    cdef Centers centers = Centers.__new__(Centers)
    centers.rows = rows
    return centers


@cython.final
@cython.no_gc
cdef class Centers:
    cdef int allocate(self, int k) except -1 nogil:
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(Centers))
        cdef int64_t size = k * self.rows.stride
        cdef int c
        self.k = k
        if not self.lent:
            self.published = <double*>take(memory, size, sizeof(double))
        self.points = self.rows.points(self.published)
        if self.rows.metric.unit:
            self.points.values = <double*>take(memory, size, sizeof(double))
        if self.rows.sparse:
            self.points.norms = <double*>take(memory, 2 * <int64_t>k, sizeof(double))
        self.drift = <double*>zeros(memory, k, sizeof(double))
        self.rank = <int32_t*>take(memory, 2 * <int64_t>k, sizeof(int32_t))
        self.order = self.rank + k
        for c in range(k):
            self.rank[c] = self.order[c] = c
        return 0

    cdef int load(self, Rows source, int64_t first) except -1 nogil:
        """Takes k rows of `source`, from `first` on, just as they are."""
        cdef int64_t size = clamp(LOADED_PER_TASK // self.points.stride, 1, source.capacity), c
        cdef Load job = Load(<void*>self, <void*>source, first, size, False)
        self.rows.run.spread(load_task, &job, ceil_div(self.k, size), loading_cycles(self.k, self.rows.d))
        if job.doubtful:
            require_finite_centers(source)
            for c in range(self.k if self.rows.metric.unit else 0):
                if normalize(self.rows, self.published + c * self.points.stride, center_at(self, c)) == 0:
                    reject_direction(number_of(source, c))
        return 0

    cdef int read(self, Rows source) except -1 nogil:
        """`allocate` and `load`, for centers that will not move. Sparse rows need no padded copy, so they get none."""
        self.lent = (self.rows.sparse and not self.rows.metric.unit and source.type == KM_FLOAT64 and source.in_place
                     and source.row_stride == 8 * source.d and <size_t>source.data % 8 == 0)
        self.published = <double*>source.data
        self.allocate(source.n)
        if self.lent:
            self.points.stride = source.d
        return self.load(source, 0)

    cdef bint prepare(self, double* value, double* point) noexcept nogil:
        """Turns a mean or a row into the center that would be published for it, and gives the referee's form of that.

        Under cosine a zero has no center, and the answer is False.
        """
        cdef int64_t j
        if self.rows.metric.unit and normalize(self.rows, value, value) == 0:
            return False
        if self.rounded:
            for j in range(self.rows.d):
                value[j] = <float>value[j]
        if self.rows.metric.unit:
            normalize(self.rows, value, point)
        else:
            memcpy(point, value, self.points.stride * sizeof(double))
        return True

    cdef void place(self, int center, const double* value) noexcept nogil:
        """Starts a center at a padded point."""
        cdef double* published = self.published + center * self.points.stride
        memcpy(published, value, self.points.stride * sizeof(double))
        if self.rows.metric.unit and not self.prepare(published, center_at(self, center)):
            published[0] = 1  # any direction will do for a start
            self.prepare(published, center_at(self, center))
        self.rows.renew(&self.points, center)

    cdef double move(self, int center, double* value) noexcept nogil:
        """Moves a center to the first of two points of scratch. Returns the length of the move, or -1 if there was none."""
        cdef size_t size = self.points.stride * sizeof(double)
        cdef double* published = self.published + center * self.points.stride
        cdef double* point = value + self.points.stride
        if not self.prepare(value, point) or memcmp(value, published, size) == 0:
            return -1
        cdef double length = length_of(self.rows.metric, between(self.rows, point, center_at(self, center)))
        self.drift[center] = max(self.drift[center], 0) + length
        memcpy(center_at(self, center), point, size)
        if self.rows.metric.unit:
            memcpy(published, value, size)
        self.rows.renew(&self.points, center)
        return length

    cdef bint round_to_float32(self, double* scratch) noexcept nogil:
        """From now on, every center is one that float32 can hold. Returns whether any changed."""
        cdef bint changed = False
        cdef int c
        self.rounded = True
        for c in range(self.k):
            memcpy(scratch, self.published + c * self.points.stride, self.points.stride * sizeof(double))
            changed |= self.move(c, scratch) >= 0
        return changed

    cdef void sort(self) noexcept nogil:
        """Brings `order` and `rank` up to date. Shell's sort: the order has mostly changed little."""
        cdef int64_t gap = 1, i, at
        cdef int32_t center
        if not self.by_value:
            return
        while 3 * gap < self.k:
            gap = 3 * gap + 1
        while gap:
            for i in range(gap, self.k):
                center, at = self.order[i], i
                while at >= gap and sorts_before(self, center, self.order[at - gap]):
                    self.order[at] = self.order[at - gap]
                    at -= gap
                self.order[at] = center
            gap //= 3
        for i in range(self.k):
            self.rank[self.order[i]] = i

    cdef void export(self, void* out, bint float32) noexcept nogil:
        """Writes the published centers, unpadded and in the order of their ranks."""
        cdef int64_t d = self.rows.d, c, j
        cdef const double* value
        if out == self.published:
            return
        if d == self.points.stride and not float32 and not self.by_value:
            memcpy(out, self.published, self.k * d * sizeof(double))
            return
        for c in range(self.k):
            value = self.published + self.order[c] * self.points.stride
            if float32:
                for j in range(d):
                    (<float*>out)[c * d + j] = <float>value[j]
            else:
                memcpy(<double*>out + c * d, value, d * sizeof(double))


cdef void load_task(void* context, int64_t index, int thread) noexcept nogil:
    cdef Load* job = <Load*>context
    if not load_some(<Centers>job.centers, <Rows>job.source, job.first, index * job.size, job.size, thread):
        raise_flag(&job.doubtful)


cdef bint load_some(Centers centers, Rows source, int64_t first, int64_t start, int64_t count,
                    int thread) noexcept nogil:
    """Returns False if a center may not be finite, or under cosine has no direction."""
    cdef int64_t stride = centers.points.stride, c
    cdef double* values = centers.published + start * stride
    cdef bint sound = True
    count = min(count, centers.k - start)
    if <const char*>centers.published != source.data:  # not by memcpy, which is slow between some pairs of arrays on Zen
        centers.rows.run.kernels.read(source.fetch(thread, first + start, NULL, count), values, stride)
    if not (centers.rows.sparse or centers.rows.metric.unit):
        return stride < INT32_MAX and isfinite(centers.rows.run.kernels.total(values, NULL, count * stride))
    for c in range(start, start + count):
        if centers.rows.metric.unit:
            sound &= normalize(centers.rows, centers.published + c * stride, center_at(centers, c)) > 0
        if centers.rows.sparse:
            centers.rows.renew(&centers.points, c)
            sound &= isfinite(centers.points.norms[2 * c]) != 0
    return sound


cdef inline bint sorts_before(Centers centers, int32_t a, int32_t b) noexcept nogil:
    cdef const double* first = centers.published + a * centers.points.stride
    cdef const double* second = centers.published + b * centers.points.stride
    cdef int64_t j
    for j in range(centers.rows.d):
        if first[j] != second[j]:
            return first[j] < second[j]
    return a < b


cdef void transpose_points(Rows rows, const double* points, const int32_t* order, int64_t count,
                           double* columns) noexcept nogil:
    """Lays padded points out for the kernels that take them in lanes, repeating the last up to a multiple of KM_TILE.

    `order` lists them; without it they are taken as they come.
    """
    cdef const char* row[KM_TILE]
    cdef km_batch batch = batch_of(&row[0], KM_TILE, rows.d)
    cdef int64_t tile, at, i
    for tile in range(ceil_div(count, KM_TILE)):
        for i in range(KM_TILE):
            at = min(tile * KM_TILE + i, count - 1)
            row[i] = <const char*>(points + (at if order == NULL else order[at]) * rows.stride)
        rows.run.kernels.transpose(&batch, columns + tile * KM_TILE * rows.d)


cdef double normalize(Rows rows, const double* value, double* out) noexcept nogil:
    """Gives a padded point length 1, as `Rows` does a row. Returns its length before, or 0 if it has no direction."""
    cdef const char* row = <const char*>value
    cdef km_batch batch = batch_of(&row, 1, rows.d)
    cdef double factor = 0
    if not rows.run.kernels.unit_factors(&batch, &factor) and not 1e-140 < factor < 1e140:
        factor = careful_factor(row, True, rows.d)
    if factor == 0 or not isfinite(factor):
        return 0
    batch.unit = &factor
    rows.run.kernels.read(&batch, out, rows.stride)
    return 1 / factor


cdef int reject_direction(int center) except -1 with gil:
    raise ValueError(f'center {center} is zero, so it has no direction for metric="cosine"')
