"""The online update: each row goes to its nearest center, which moves to the running mean of its rows."""

cimport cython
from libc.math cimport isfinite
from libc.string cimport memcpy

from .assign cimport assigner_for
from .centers cimport center_at, normalize
from .kernels cimport KM_TILE, km_points, round_up
from .metric cimport cost_of
from .rows cimport weight_of
from .tuning cimport SCREENED_BATCH_ROWS


cdef Online online_for(Centers centers, int k, int64_t batch_size, double decay):
    cdef Online online = Online.__new__(Online)
    online.rows, online.centers, online.decay = centers.rows, centers, decay
    online.batch_size = min(batch_size, centers.rows.n)
    if online.batch_size >= SCREENED_BATCH_ROWS:
        online.assigner = assigner_for(centers, k, online.batch_size, None)
    return online


@cython.final
@cython.no_gc
cdef class Online:
    cdef int allocate(self, double* counts, double* lengths) except -1 nogil:
        """The rows have been surveyed."""
        self.counts, self.lengths = counts, lengths
        self.columns = <double*>self.rows.run.take(round_up(self.centers.k, 16) * self.rows.d, sizeof(double))
        self.raw = <double*>self.rows.run.take(self.centers.k + KM_TILE, sizeof(double))
        self.points = <double*>self.rows.run.take((self.rows.capacity + 1) * self.rows.stride, sizeof(double))
        self.chosen = <int32_t*>self.rows.run.take(self.batch_size, sizeof(int32_t))
        return 0 if self.assigner is None else self.assigner.allocate(1)

    cdef int64_t learn(self, int32_t* labels) except -1 nogil:
        """One pass over the rows. Returns how many of positive weight got another label than they had."""
        cdef int64_t start = 0, moved = 0, size
        self.centers.transpose(self.columns)
        while start < self.rows.n:
            if self.batch_size == 1 or self.unfounded:
                size = min(<int64_t>self.rows.capacity if self.batch_size == 1 else 1, self.rows.n - start)
                moved += take_in(self, start, size, NULL, labels + start)
            else:
                size = min(self.batch_size, self.rows.n - start)
                label_batch(self, start, size)
                moved += take_in(self, start, size, self.chosen, labels + start)
            start += size
        return moved

    cdef int32_t closest(self, double* point) except -1 nogil:
        """By the referee alone; the distance is left in `raw`."""
        cdef km_points points = self.rows.points(point)
        cdef int64_t j = 0
        while self.rows.metric.unit and point[j] == 0:
            j += 1
            if j == self.rows.d:
                return 0  # a zero row is as near to one center as to any other
        self.rows.run.kernels.tabulate(self.columns, self.centers.k, self.rows.d, &points, 1, self.raw, 0)
        cdef int32_t center = self.rows.run.kernels.first_least(self.raw, self.centers.k)
        if not isfinite(self.raw[center]):
            self.rows.complain()
        return center

    cdef void absorb(self, int32_t center, const double* point, double weight) noexcept nogil:
        """n += w; m += w * (x - m) / n. A center with count 0 becomes the row."""
        cdef int64_t stride = self.rows.stride, j
        cdef double* value = center_at(self.centers, center)
        cdef double* mean = value
        if self.rows.metric.unit:
            mean = self.points + self.rows.capacity * stride
            for j in range(stride):
                mean[j] = value[j] * self.lengths[center]
        if self.counts[center] == 0:
            memcpy(mean, point, stride * sizeof(double))
        else:
            self.rows.run.kernels.approach(mean, point, weight, self.counts[center] + weight, stride)
        self.counts[center] += weight
        if self.rows.metric.unit:  # a mean of zero leaves the direction as it was
            self.lengths[center] = normalize(self.rows, mean, self.centers.published + center * stride)
            normalize(self.rows, self.centers.published + center * stride, value)

    cdef void park_unfounded(self) noexcept nogil:
        """Puts the centers that still wait onto the first, where they win no row."""
        cdef int64_t stride = self.rows.stride, c
        for c in range(max(1, self.centers.k - self.unfounded), self.centers.k):
            memcpy(center_at(self.centers, c), center_at(self.centers, 0), stride * sizeof(double))
            memcpy(self.centers.published + c * stride, self.centers.published, stride * sizeof(double))
            self.centers.transpose_one(c, self.columns)


cdef int label_batch(Online online, int64_t start, int64_t size) except -1 nogil:
    cdef int64_t i
    if online.assigner is not None:
        online.assigner.first, online.assigner.end = start, start + size
        online.assigner.restart(online.chosen)
        return online.assigner.sweep()
    for i in range(size):
        online.rows.read(0, start + i, online.points)
        online.chosen[i] = online.closest(online.points)
    return 0


cdef int64_t take_in(Online online, int64_t start, int64_t size, const int32_t* chosen, int32_t* labels) except -1 nogil:
    """Moves a center for each row in turn: the one chosen beforehand, or else the nearest at that moment."""
    cdef int64_t stride = online.rows.stride, moved = 0, done = 0, count, i
    cdef bint transposed = online.assigner is None or online.unfounded
    cdef double* point
    cdef double weight
    cdef int32_t center
    while done < size:
        count = min(<int64_t>online.rows.capacity, size - done)
        online.rows.run.kernels.read(online.rows.fetch(0, start + done, NULL, count), online.points, stride)
        for i in range(done, done + count):
            point, weight = online.points + (i - done) * stride, weight_of(online.rows, start + i)
            center = chosen[i] if chosen != NULL else online.closest(point)
            if weight > 0:
                if online.unfounded:
                    center = found(online, center)
                if online.decay != 1:
                    age(online.counts, online.centers.k, online.decay)
                online.absorb(center, point, weight)
                if transposed:
                    online.centers.transpose_one(center, online.columns)
                moved += labels[i] != center
            labels[i] = center
            online.work += 64 + online.centers.k * stride
            if online.work > 1 << 22:
                online.work = 0
                online.rows.run.check()
        done += count
    return moved


cdef inline int32_t found(Online online, int32_t nearest) noexcept nogil:
    """A row founds the next center unless it lies on one that has been founded."""
    cdef int32_t waiting = online.centers.k - online.unfounded
    if nearest < waiting and cost_of(online.rows.metric, online.raw[nearest]) == 0:
        return nearest
    online.unfounded -= 1
    return waiting


cdef inline void age(double* counts, int k, double decay) noexcept nogil:
    cdef int c
    for c in range(k):
        counts[c] = counts[c] * decay if counts[c] > 1e-290 else 0  # subnormal numbers are slow
