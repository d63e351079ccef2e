"""The online update: each row goes to its nearest center, which moves to the running mean of its rows.

Even the sequential update labels a stretch of rows ahead, on the screens. At its turn a row keeps that label if the
centers have not drifted by more than its margin since; otherwise the referee is asked again.
"""

cimport cython
from libc.math cimport isfinite
from libc.string cimport memcpy, memset

from .arena cimport Memory, Scope, close_scope, memory_of, open_scope, take, zeros
from .assign cimport MARGINS, REPEATED, assigner_for, holds
from .centers cimport center_at, normalize
from .distance cimport between, closest, closest_to_row
from .faults cimport complain
from .kernels cimport clamp, km_batch
from .metric cimport cost_of, length_of
from .rows cimport value_at, weight_of
from .tuning cimport FEW_ROWS, LONGEST_STRETCH, SHORTEST_STRETCH

cdef enum:
    SMALL_BATCH = 256  # at least SHORTEST_STRETCH


cdef Online online_for(Centers centers, int k, int64_t batch_size, double decay):
    cdef Online online = Online.__new__(Online)
    online.rows, online.centers, online.decay = centers.rows, centers, decay
    online.batch_size = min(batch_size, centers.rows.n)
    online.stretch = online.batch_size
    if online.batch_size >= SHORTEST_STRETCH:
        online.assigner = assigner_for(centers, k, online.stretch, REPEATED, None)
    elif centers.rows.n > 2 * FEW_ROWS:
        online.stretch = min(<int64_t>LONGEST_STRETCH // online.batch_size * online.batch_size, centers.rows.n)
        online.assigner = assigner_for(centers, k, online.stretch, MARGINS, None)
    return online


@cython.final
@cython.no_gc
cdef class Online:
    cdef int allocate(self, double* counts, double* lengths) except -1 nogil:
        """Under cosine, the rows have been surveyed."""
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(Online))
        self.counts, self.lengths = counts, lengths
        self.points = <double*>take(memory, (self.rows.capacity + 1) * self.rows.stride, sizeof(double))
        self.ahead = <int32_t*>take(memory, self.stretch, sizeof(int32_t))
        if self.assigner is not None:
            self.before = <double*>take(memory, self.centers.k * self.rows.stride, sizeof(double))
            self.assigner.allocate(1)
        return 0

    cdef int64_t learn(self, int32_t* labels) except -1 nogil:
        """One pass over the rows. Returns how many of positive weight got another label than they had."""
        cdef int64_t n = self.rows.n, start = 0, moved = 0, size = self.stretch, count
        while self.unfounded and start < n:
            moved += take_in(self, start, 1, False, labels)
            start += 1
        while start < n:
            count = min(size, n - start)
            if self.assigner is not None:
                label_ahead(self, start, count)
            if self.rows.sparse and self.assigner is not None and self.batch_size >= SHORTEST_STRETCH:
                moved += take_in_by_center(self, start, count, labels)
            else:
                moved += take_in(self, start, count, self.assigner is not None, labels)
            start += count
            if self.assigner is not None and self.batch_size < SHORTEST_STRETCH:
                # The faster the centers drift, the shorter the stretch that is worth labelling ahead.
                size = size // 2 if 4 * self.doubts > count else size * 2 if 16 * self.doubts < count else size
                size = clamp(size, min(<int64_t>SHORTEST_STRETCH, self.stretch), self.stretch)
                size = size // self.batch_size * self.batch_size
        park_unfounded(self)
        return moved

    cdef int relabel(self, int32_t* labels) except -1 nogil:
        """After `learn`, gives each row its nearest center as they are now."""
        cdef int64_t start = 0, count
        cdef double raw
        cdef int c
        if self.all_ahead:  # the bounds still serve
            for c in range(self.centers.k):
                if self.centers.drift[c] >= 0:
                    raw = between(self.rows, center_at(self.centers, c), self.before + c * self.rows.stride)
                    self.centers.drift[c] = length_of(self.rows.metric, raw)
            self.assigner.sweep()
            memcpy(labels, self.ahead, self.rows.n * sizeof(int32_t))
            return 0
        while start < self.rows.n:
            count = min(self.stretch if self.assigner is not None else 1, self.rows.n - start)
            if self.assigner is not None:
                label_ahead(self, start, count)
                memcpy(labels + start, self.ahead, count * sizeof(int32_t))
            else:
                self.rows.read(0, start, self.points)
                labels[start] = ask_referee(self, start, self.points)
            start += count
        return 0

    cdef double absorb(self, int32_t center, const double* point, double weight, double* since) noexcept nogil:
        """n += w; m += w * (x - m) / n. A center with count 0 becomes the row.

        Given a point `since`, returns the center's raw distance from it.
        """
        cdef double count = self.counts[center], raw
        self.counts[center] = count + weight
        if count == 0 or self.rows.metric.unit:
            absorb_specially(self, center, point, weight, count)
            raw = between(self.rows, center_at(self.centers, center), since) if since != NULL else 0
        else:
            raw = self.rows.run.kernels.approach(center_at(self.centers, center), point, weight, count + weight,
                                                 &self.centers.points, since)
        if self.rows.sparse:
            self.rows.renew(&self.centers.points, center)
        return raw


cdef void absorb_specially(Online online, int32_t center, const double* point, double weight,
                           double count) noexcept nogil:
    """For a first row, and for cosine, where a mean of zero leaves the direction as it was."""
    cdef int64_t stride = online.rows.stride, j
    cdef double* value = center_at(online.centers, center)
    cdef double* published = online.centers.published + center * stride
    cdef double* mean = online.points + online.rows.capacity * stride if online.rows.metric.unit else value
    if count == 0:
        memcpy(mean, point, stride * sizeof(double))
    else:
        for j in range(stride):
            mean[j] = value[j] * online.lengths[center]
        online.rows.run.kernels.approach(mean, point, weight, count + weight, &online.centers.points, NULL)
    if online.rows.metric.unit:
        online.lengths[center] = normalize(online.rows, mean, published)
        normalize(online.rows, published, value)


cdef int label_ahead(Online online, int64_t start, int64_t count) except -1 nogil:
    online.assigner.restart(online.ahead, start, start + count)
    online.assigner.sweep()
    online.fastest, online.doubts, online.all_ahead = 0, 0, count == online.rows.n
    online.needed = online.assigner.margin_for(0)
    return 0


cdef int64_t take_in(Online online, int64_t start, int64_t count, bint ahead, int32_t* labels) except -1 nogil:
    """Moves a center for each of some rows. Those of one batch get their labels before any of them moves a center."""
    cdef int64_t stride = online.rows.stride, batch_size = 1 if online.unfounded else online.batch_size
    cdef int64_t moved = 0, done = 0, size, row, i, place = 0
    cdef bint as_given = ahead and batch_size >= count, watched = ahead and not as_given
    cdef int32_t[SMALL_BATCH] batch_labels
    cdef double* point
    cdef double weight, raw
    cdef int32_t center
    while done < count:
        size = min(<int64_t>online.rows.capacity, count - done)
        if 1 < batch_size and not as_given:
            size = min(batch_size - place, size)
            if place == 0:
                for i in range(min(batch_size, count - done)):
                    online.rows.read(0, start + done + i, online.points)
                    batch_labels[i] = present_label(online, start + done + i, ahead, online.points)
        online.rows.run.kernels.read(online.rows.fetch(0, start + done, NULL, size), online.points, stride)
        for i in range(size):
            row, point = start + done + i, online.points + i * stride
            if as_given:
                center = online.ahead[done + i]
            else:
                center = present_label(online, row, ahead, point) if batch_size == 1 else batch_labels[place + i]
            weight = weight_of(online.rows, row)
            if weight > 0:
                if online.unfounded:
                    center = found(online, center)
                if online.decay != 1:
                    age(online.counts, online.centers.k, online.decay)
                if ahead:
                    remember(online, center)
                raw = online.absorb(center, point, weight, online.before + center * stride if watched else NULL)
                if not raw <= online.fastest:
                    online.fastest = raw
                    online.needed = online.assigner.margin_for(length_of(online.rows.metric, raw))
                moved += labels[row] != center
            labels[row] = center
        done, place = done + size, (place + size) % batch_size
        watch(online, size * stride)
    return moved


cdef int64_t take_in_by_center(Online online, int64_t start, int64_t count, int32_t* labels) except -1 nogil:
    """The same for a labelled batch of sparse rows. A move costs a center's length, so each center makes one, towards
    the mean of its rows."""
    cdef Scope scope = open_scope(&online.rows.run.arena)
    cdef int k = online.centers.k, c
    cdef double* weights = <double*>take(scope.memory, count, sizeof(double))  # as they are at the batch's end
    cdef double* totals = <double*>zeros(scope.memory, k, sizeof(double))
    cdef int64_t* first = <int64_t*>memset(take(scope.memory, k + count, sizeof(int64_t)), -1, k * sizeof(int64_t))
    cdef int64_t* following = first + k
    cdef int64_t moved = 0, i
    cdef double left = 1
    for i in range(count - 1, -1, -1):
        c, weights[i] = online.ahead[i], weight_of(online.rows, start + i)
        if weights[i] > 0:
            moved += labels[start + i] != c
            weights[i], left = weights[i] * left, left * online.decay
            following[i], first[c], totals[c] = first[c], i, totals[c] + weights[i]
        labels[start + i] = c
        watch(online, 16)
    age(online.counts, k if left != 1 else 0, left)
    for c in range(k):
        if totals[c] > 0:
            memset(online.points, 0, online.rows.stride * sizeof(double))
            i = first[c]
            while i >= 0:
                add_stored(online, start + i, weights[i] / totals[c])
                i = following[i]
            remember(online, c)
            online.absorb(c, online.points, totals[c], NULL)
            watch(online, online.rows.stride)
    close_scope(&scope)
    return moved


cdef inline int add_stored(Online online, int64_t row, double share) except -1 nogil:
    cdef km_batch* batch = online.rows.fetch(0, row, NULL, 1)
    cdef double unit = batch.unit[0] if batch.unit != NULL else 1
    cdef int64_t e
    for e in range(batch.stored[0].count):
        online.points[batch.stored[0].column[e]] += share * (value_at(batch.row[0], batch.wide, e) * unit)
    return watch(online, 64 + batch.stored[0].count)


cdef inline void remember(Online online, int32_t center) noexcept nogil:
    """Notes where a center was when the labels ahead were given, before its first move since."""
    cdef int64_t stride = online.rows.stride
    if online.centers.drift[center] < 0:
        memcpy(online.before + center * stride, center_at(online.centers, center), stride * sizeof(double))
        online.centers.drift[center] = 0


cdef inline int32_t present_label(Online online, int64_t row, bint ahead, const double* point) except -1 nogil:
    if ahead and holds(online.assigner, row, online.needed):
        return online.ahead[row - online.assigner.first]
    online.doubts += 1
    return ask_referee(online, row, point)


cdef int32_t ask_referee(Online online, int64_t row, const double* point) except -1 nogil:
    """`point` is the row, already read."""
    cdef int32_t center
    if online.rows.sparse:
        center = closest_to_row(online.rows, row, &online.centers.points, online.centers.k, &online.nearest_raw)
    else:
        center = closest(online.rows, point, &online.centers.points, online.centers.k, &online.nearest_raw)
    if not isfinite(online.nearest_raw):
        complain(online.rows)
    watch(online, online.centers.k * online.rows.stride)
    return center


cdef inline int watch(Online online, int64_t values) except -1 nogil:
    online.work += values
    if online.work > 1 << 20:
        online.work = 0
        online.rows.run.check()
    return 0


cdef inline int32_t found(Online online, int32_t nearest) noexcept nogil:
    """A row founds the next center unless it lies on one that has been founded."""
    cdef int32_t waiting = online.centers.k - online.unfounded
    if nearest < waiting and cost_of(online.rows.metric, online.nearest_raw) == 0:
        return nearest
    online.unfounded -= 1
    return waiting


cdef void park_unfounded(Online online) noexcept nogil:
    """Puts the centers that still wait onto the first, where they win no row."""
    cdef int64_t stride = online.rows.stride, c
    for c in range(max(1, online.centers.k - online.unfounded), online.centers.k):
        memcpy(center_at(online.centers, c), center_at(online.centers, 0), stride * sizeof(double))
        memcpy(online.centers.published + c * stride, online.centers.published, stride * sizeof(double))
        online.rows.renew(&online.centers.points, c)


cdef inline void age(double* counts, int k, double decay) noexcept nogil:
    cdef int c
    for c in range(k):
        counts[c] = counts[c] * decay if counts[c] > 1e-290 else 0  # subnormal numbers are slow
