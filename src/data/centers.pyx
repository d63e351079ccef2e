"""The centers, their order, and how far each has moved."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX
from libc.string cimport memcmp, memcpy, memmove

from ..runtime.arena cimport Memory, alloc, alloc_zeroed, memory_of
from ..runtime.arithmetic cimport clamp
from ..runtime.context cimport set_flag
from ..runtime.kernels cimport KM_FLOAT64, km_kernels
from .errors cimport raise_value_error, require_finite_centers
from .metric cimport length_of, normalize_points, normalizes, project
from .reader cimport fetch, reserve_batches
from .referee cimport points_for, raw_between, update_norm
from .rows cimport input_row

cdef enum:
    VALUES_PER_TASK = 16384  # a task's values are still in the cache when it checks them


cdef struct Loading:
    void* centers
    const Rows* source
    int64_t first
    bint suspect  # some center may not be finite, or may have no direction


cdef Centers new_centers(Context context, const Rows* rows, int k, bint sorted_by_value):
    cdef Centers centers = Centers.__new__(Centers)
    centers.context, centers.rows, centers.k, centers.sorted_by_value = context, rows, k, sorted_by_value
    return centers


@cython.no_gc
cdef class Centers:
    cdef int allocate(self, double* storage) except -1 nogil:
        """The published centers are kept in `storage`, unless that is NULL."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Centers))
        cdef int64_t k = self.k, c
        self.published = storage if storage != NULL else <double*>alloc(memory, k * self.rows.stride, sizeof(double))
        self.points = points_for(self.rows, self.published, NULL)
        if normalizes(self.rows.metric):
            self.points.values = <double*>alloc(memory, k * self.rows.stride, sizeof(double))
        if self.rows.sparse:
            self.points.norms = <double*>alloc(memory, 2 * k, sizeof(double))
        self.drift = <double*>alloc_zeroed(memory, k, sizeof(double))
        self.rank = <int32_t*>alloc(memory, 2 * k, sizeof(int32_t))
        self.order = self.rank + k
        for c in range(k):
            self.rank[c] = self.order[c] = c
        return 0

    cdef int load(self, const Rows* source, int64_t first) except -1 nogil:
        """Copies k rows of `source`, from `first` on. They are published just as they are."""
        cdef Loading job = Loading(<void*>self, source, first, False)
        cdef int per_task = clamp(VALUES_PER_TASK // self.points.stride, 1, source.batch_rows), c
        reserve_batches(self.context, source)
        self.context.parallel_for(load_task, &job, self.k, per_task, loading_cycles(self.k, self.rows.d))
        if job.suspect:
            require_finite_centers(self.context, source)
            for c in range(self.k):
                if project(self.context, self.rows.metric, self.rows.d, published_at(self, c), center_at(self, c)) == 0:
                    raise_value_error('center {} is zero, so it has no direction for metric="cosine"', input_row(source, c))
                update_norm(self.context, self.rows, &self.points, c)
        return 0

    cdef int load_fixed(self, const Rows* source) except -1 nogil:
        """Allocates and loads centers that will not move.

        Measuring sparse rows needs no padding, so for those the centers stay in the caller's array if its layout allows.
        """
        cdef bint in_place = (self.rows.sparse and not normalizes(self.rows.metric) and source.type == KM_FLOAT64
                              and source.in_place and source.row_stride == <int64_t>sizeof(double) * source.d
                              and <size_t>source.data % sizeof(double) == 0)
        self.k = source.n
        self.allocate(<double*>source.data if in_place else NULL)
        if in_place:
            self.points.stride = source.d
        return self.load(source, 0)

    cdef bint prepare(self, double* value, double* point) noexcept nogil:
        """Turns a mean or a row into the center that would be published for it, and writes the referee's form to `point`.

        `value` is changed in place. Returns False if the metric normalizes and `value` has no direction.
        """
        cdef int64_t j
        if project(self.context, self.rows.metric, self.rows.d, value, value) == 0:
            return False
        if self.rounded:
            for j in range(self.rows.d):
                value[j] = <float>value[j]
        project(self.context, self.rows.metric, self.rows.d, value, point)
        return True

    cdef void place(self, int center, const double* value) noexcept nogil:
        """Starts a center at a padded point. Its drift is not recorded, so the sweeps must start afresh."""
        cdef double* published = published_at(self, center)
        memmove(published, value, self.points.stride * sizeof(double))
        if normalizes(self.rows.metric) and not self.prepare(published, center_at(self, center)):
            published[0] = 1  # any direction will do for a start
            self.prepare(published, center_at(self, center))
        update_norm(self.context, self.rows, &self.points, center)

    cdef void copy_from(self, Centers other) noexcept nogil:
        cdef int c
        self.rounded = False
        for c in range(self.k):
            self.place(c, center_at(other, c))

    cdef double move(self, int center, double* value) noexcept nogil:
        """Moves a center to `value`, and returns the length of the move, or -1 if the center is unchanged.

        `value` is overwritten, and must have room for two padded points.
        """
        cdef size_t size = self.points.stride * sizeof(double)
        cdef double* point = value + self.points.stride
        if not self.prepare(value, point) or memcmp(value, published_at(self, center), size) == 0:
            return -1
        cdef double length = length_to(self, center, point)
        self.drift[center] = max(self.drift[center], 0) + length
        memcpy(center_at(self, center), point, size)
        if self.published != self.points.values:
            memcpy(published_at(self, center), value, size)
        update_norm(self.context, self.rows, &self.points, center)
        return length

    cdef void measure_drift(self, int center, const double* start) noexcept nogil:
        """Replaces a center's drift by the straight distance from where it was at the last sweep."""
        self.drift[center] = length_to(self, center, start)

    cdef void clear_drift(self) noexcept nogil:
        """Marks every center as unchanged. Call it once a sweep has seen the centers as they are now."""
        cdef int c
        for c in range(self.k):
            self.drift[c] = -1

    cdef bint round_to_float32(self, double* scratch) noexcept nogil:
        """Rounds the centers, and all later moves until `stop_rounding`. Returns whether any center changed.

        `scratch` must have room for two padded points.
        """
        cdef bint changed = False
        cdef int c
        self.rounded = True
        for c in range(self.k):
            memcpy(scratch, published_at(self, c), self.points.stride * sizeof(double))
            changed |= self.move(c, scratch) >= 0
        return changed

    cdef void stop_rounding(self) noexcept nogil:
        self.rounded = False

    cdef void sort(self) noexcept nogil:
        """Brings `order` and `rank` up to date. This Shell sort is fast when the order has changed little."""
        cdef int64_t gap = 1, i, at
        cdef int32_t center
        if not self.sorted_by_value:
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
        """Writes the published centers, without padding and in the order of their ranks."""
        cdef int64_t d = self.rows.d, c, j
        cdef const double* value
        if out == self.published:
            return
        for c in range(self.k):
            value = published_at(self, self.order[c])
            if float32:
                for j in range(d):
                    (<float*>out)[c * d + j] = <float>value[j]
            else:
                memcpy(<double*>out + c * d, value, d * sizeof(double))


cdef void load_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Loading* job = <Loading*>data
    if not load_some(<Centers>job.centers, job.source, job.first, start, end, thread):
        set_flag(&job.suspect)


cdef bint load_some(Centers centers, const Rows* source, int64_t first, int64_t start, int64_t end,
                    int thread) noexcept nogil:
    """Loads the centers from `start` up to `end`. Returns False if one may not be finite, or may have no direction."""
    cdef int64_t stride = centers.points.stride, c
    cdef double* values = published_at(centers, start)
    cdef const km_kernels* kernels = centers.context.kernels
    cdef bint sound = True
    # The kernel also copies rows that need no conversion, because memcpy is slow between some pairs of arrays on AMD Zen.
    if <const char*>centers.published != source.data:
        kernels.read_points(fetch(centers.context, source, thread, first + start, NULL, end - start), values, stride)
    if normalizes(centers.rows.metric):
        sound = normalize_points(centers.context, centers.rows.d, values, end - start, center_at(centers, start))
    elif not centers.rows.sparse:  # the kernel's count is an int, so a wider center is left to the slow check
        return stride < INT32_MAX and isfinite(kernels.sum_values(values, NULL, (end - start) * stride))
    if centers.rows.sparse:
        for c in range(start, end):
            update_norm(centers.context, centers.rows, &centers.points, c)
            sound &= isfinite(centers.points.norms[2 * c]) != 0
    return sound


cdef inline double length_to(Centers centers, int center, const double* point) noexcept nogil:
    return length_of(centers.rows.metric, raw_between(centers.context, centers.rows, point, center_at(centers, center)))


cdef inline bint sorts_before(Centers centers, int32_t a, int32_t b) noexcept nogil:
    cdef const double* first = published_at(centers, a)
    cdef const double* second = published_at(centers, b)
    cdef int64_t j
    for j in range(centers.rows.d):
        if first[j] != second[j]:
            return first[j] < second[j]
    return a < b
