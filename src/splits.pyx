"""Cutting a cluster in two, by a few iterations of two-means on some of its members.

Splits are only proposals, which Lloyd's algorithm then refines, so they use plain sums and means under every metric.
One thread works through a cluster, in a fixed order, which keeps the bits the same.
"""

cimport cython
from libc.math cimport isfinite, ldexp, sqrt
from libc.string cimport memcpy, memset

from .arena cimport Memory, Scope, close_scope, memory_of, open_scope, take, zeros
from .centers cimport center_at, normalize
from .distance cimport between, measure
from .kernels cimport KM_BATCH, km_batch, km_points, km_sums
from .members cimport list_members, pick_members
from .mergers cimport ward
from .rows cimport from_point, unit_weight, weight_of
from .run cimport scramble, unit_interval
from .tuning cimport FAR_ROW, SPLIT_ITERATIONS, SPLIT_ROWS

cdef enum:
    POINTS = 5  # of scratch: two poles, two sums and a mean
    HEADROOM = 70  # binary digits, so that sums of the largest values do not overflow


cdef Splitter splitter_for(Centers centers):
    cdef Splitter splitter = Splitter.__new__(Splitter)
    splitter.rows, splitter.centers = centers.rows, centers
    return splitter


@cython.final
@cython.no_gc
cdef class Splitter:
    cdef int allocate(self, int64_t most_members) except -1 nogil:
        cdef Memory* memory = memory_of(&self.rows.run.arena, <void*>self, sizeof(Splitter))
        cdef int thread
        self.members = <int64_t*>take(memory, most_members, sizeof(int64_t))
        self.splits = <Split*>take(memory, self.centers.k, sizeof(Split))
        self.spans = <double*>zeros(memory, self.centers.k * self.rows.stride, sizeof(double))
        self.scratch = <double**>take(memory, self.rows.run.threads, sizeof(double*))
        for thread in range(self.rows.run.threads):
            self.scratch[thread] = <double*>take(memory, POINTS * self.rows.stride, sizeof(double))
        return 0

    cdef int recall(self, Tally tally, const int32_t* labels) except -1 nogil:
        """Takes the clusters' members from a labelling."""
        cdef Scope scope = open_scope(&self.rows.run.arena)
        cdef int64_t* starts = <int64_t*>take(scope.memory, tally.k + 1, sizeof(int64_t))
        cdef int c
        list_members(tally, labels, False, starts, self.members)
        for c in range(tally.k):
            self.splits[c] = Split(starts[c], starts[c + 1] - starts[c], 0, 0)
        close_scope(&scope)
        return 0

    cdef void study(self, int cluster, uint64_t seed, bint recenter, int thread) noexcept nogil:
        """Finds a split. With `recenter`, the center first moves to the mean of some members."""
        cdef Split* split = &self.splits[cluster]
        cdef int64_t stride = self.rows.stride, step = 1 + split.count // SPLIT_ROWS, j
        cdef double* center = center_at(self.centers, cluster)
        cdef double* poles = self.scratch[thread]
        cdef double* mean = poles + 4 * stride
        cdef double weights[2]
        cdef int64_t far = -1
        cdef int _done
        split.gain = 0
        memcpy(poles, center, stride * sizeof(double))
        if recenter or self.rows.metric.unit:
            halve(self, split, step, False, thread, weights)
        if recenter:
            self.centers.place(cluster, poles)
        memcpy(mean, poles, stride * sizeof(double))
        cdef int64_t row = draw_member(self, cluster, scramble(seed + cluster), thread, &far)
        if row < 0:
            return
        # Through the mean, across the way to the row that was drawn.
        self.rows.read(thread, row, poles)
        for j in range(stride):
            poles[stride + j] = mean[j] - (poles[j] - mean[j])
        for _done in range(SPLIT_ITERATIONS):
            if not halve(self, split, step, True, thread, weights):
                break
        else:
            consider(self, cluster, weights, poles)
        # Or a far row, and any like it, against the rest. Such a group may be too small for `step` to meet.
        if far >= 0 or split.gain == 0:
            self.rows.read(thread, far if far >= 0 else row, poles)
            memcpy(poles + stride, center, stride * sizeof(double))
            if halve(self, split, 1, True, thread, weights):
                consider(self, cluster, weights, poles)

    cdef void half(self, int cluster, const double* center, int which, double* point) noexcept nogil:
        """The middle of half 0 or 1."""
        cdef double along = 1 - which - self.splits[cluster].share
        cdef int64_t j
        for j in range(self.rows.stride):
            point[j] = center[j] + along * self.spans[cluster * self.rows.stride + j]

    cdef void divide(self, int cluster, int other, int64_t* spare, int thread) noexcept nogil:
        """Carries a split out: the second half becomes cluster `other`. `spare` is as long as `members`."""
        cdef Split* split = &self.splits[cluster]
        cdef int64_t* members = self.members + split.start
        cdef double* poles = self.scratch[thread]
        cdef int32_t side[KM_BATCH]
        cdef int32_t picks[KM_BATCH]
        cdef int64_t done = 0, kept = 0, size, i
        spare += split.start
        self.half(cluster, center_at(self.centers, cluster), 0, poles)
        self.half(cluster, center_at(self.centers, cluster), 1, poles + self.rows.stride)
        cdef double norms[4]
        cdef km_points pair = pair_of(self.rows, poles, norms)
        while done < split.count:
            size = pick_members(self.rows, members + done, split.count - done, 1, picks)
            take_sides(self.rows, self.rows.fetch(thread, members[done], picks, size), &pair, side)
            for i in range(size):
                members[kept] = spare[done + i - kept] = members[done + i]
                kept += 1 - side[i]
            done += size
        memcpy(members + kept, spare, (split.count - kept) * sizeof(int64_t))
        self.splits[other] = Split(split.start + kept, split.count - kept, 0, 0)
        split.count, split.gain = kept, 0
        self.centers.place(cluster, poles)
        self.centers.place(other, poles + self.rows.stride)


cdef int64_t draw_member(Splitter splitter, int cluster, uint64_t seed, int thread, int64_t* far) noexcept nogil:
    """A member, by its share of the cost, or -1. `far` gets that one if it is a far row, or else the farthest if that is."""
    cdef km_points center = from_point(&splitter.centers.points, cluster)
    cdef const int64_t* members = splitter.members + splitter.splits[cluster].start
    cdef int64_t count = splitter.splits[cluster].count, done = 0, drawn = -1, farthest = -1, size, i
    cdef double raw[KM_BATCH]
    cdef int32_t picks[KM_BATCH]
    cdef double total = 0, weights = 0, ticket = 0, drawn_raw = 0, most_raw = 0, unit = unit_weight(splitter.rows), weight
    while count > 1 and done < count:
        size = pick_members(splitter.rows, members + done, count - done, 1, picks)
        measure(splitter.rows, splitter.rows.fetch(thread, members[done], picks, size), &center, NULL, NULL, size, raw)
        for i in range(size):
            weight = weight_of(splitter.rows, members[done + i]) * unit
            total, weights = total + weight * raw[i], weights + weight
            if total > ticket:  # a row holds its place until the total has grown by a random factor
                seed = scramble(seed + 1)
                drawn, drawn_raw, ticket = members[done + i], raw[i], total / (1 - unit_interval(seed))
            if raw[i] > most_raw:
                farthest, most_raw = members[done + i], raw[i]
        done += size
    total *= 1 + FAR_ROW / sqrt(splitter.rows.d)
    if most_raw * weights > total:
        far[0] = drawn if drawn_raw * weights > total else farthest
    return drawn


cdef km_points pair_of(Rows rows, double* poles, double* norms) noexcept nogil:
    cdef km_points pair = rows.points(poles)
    pair.norms = norms
    rows.renew(&pair, 0)
    rows.renew(&pair, 1)
    return pair


cdef void take_sides(Rows rows, const km_batch* batch, const km_points* poles, int32_t* side) noexcept nogil:
    cdef double raw[2][KM_BATCH]
    cdef km_points pole
    cdef int i
    for i in range(2):
        pole = from_point(poles, i)
        measure(rows, batch, &pole, NULL, NULL, batch.count, raw[i])
    for i in range(batch.count):
        side[i] = raw[1][i] < raw[0][i]


cdef bint halve(Splitter splitter, const Split* split, int64_t step, bint sided, int thread,
                double* weights) noexcept nogil:
    """One iteration on every step-th member: moves the poles, and gives their weights. False if one has none.

    Unless `sided`, all rows go to the first pole.
    """
    cdef const int64_t* members = splitter.members + split.start
    cdef int64_t stride = splitter.rows.stride, done = 0, size, i
    cdef double* poles = splitter.scratch[thread]
    cdef double no_rounding = 0, unit = unit_weight(splitter.rows)
    cdef bint weighted = splitter.rows.weight != NULL
    cdef km_sums sums = km_sums(values=poles + 2 * stride, rounder=&no_rounding, locks=NULL, stride=stride, limbs=1,
                                gain=ldexp(1, -HEADROOM if splitter.rows.digits.largest > 1 else 0))
    cdef double factors[KM_BATCH]
    cdef int32_t picks[KM_BATCH]
    cdef int32_t side[KM_BATCH]
    cdef int32_t nowhere[KM_BATCH]
    cdef km_batch* batch
    cdef double first = 0, second = 0
    cdef double norms[4]
    cdef km_points pair = pair_of(splitter.rows, poles, norms)
    memset(sums.values, 0, 2 * stride * sizeof(double))
    memset(nowhere, -1, min(split.count, <int64_t>KM_BATCH) * sizeof(int32_t))
    while done < split.count:
        size = pick_members(splitter.rows, members + done, split.count - done, step, picks)
        batch = splitter.rows.fetch(thread, members[done], picks, size)
        if sided:
            take_sides(splitter.rows, batch, &pair, side)
        else:
            memset(side, 0, size * sizeof(int32_t))
        for i in range(size):
            factors[i] = splitter.rows.weight[members[done] + picks[i]] * unit if weighted else 1
            first, second = first + factors[i] * (1 - side[i]), second + factors[i] * side[i]
        splitter.rows.run.kernels.transfer(batch, &factors[0] if weighted else NULL, nowhere, side, &sums)
        done += size * step
    for i in range(stride if first > 0 else 0):
        poles[i] = sums.values[i] / first / sums.gain
    for i in range(stride, 2 * stride if second > 0 else 0):
        poles[i] = sums.values[i] / second / sums.gain
    weights[0], weights[1] = first * step, second * step
    return first > 0 and second > 0


cdef void consider(Splitter splitter, int cluster, double* weights, double* poles) noexcept nogil:
    """Keeps the poles as the cluster's split, if they gain more than the one that it has."""
    cdef int64_t stride = splitter.rows.stride, j
    cdef Split* split = &splitter.splits[cluster]
    cdef int i
    for i in range(2 if splitter.rows.metric.unit else 0):
        weights[i] *= normalize(splitter.rows, poles + i * stride, poles + i * stride)
    cdef double gain = ward(splitter.rows.metric, weights[0], weights[1], between(splitter.rows, poles, poles + stride))
    if isfinite(gain) and gain > split.gain:
        split.gain, split.share = gain, weights[0] / (weights[0] + weights[1])
        for j in range(stride):
            splitter.spans[cluster * stride + j] = poles[j] - poles[stride + j]
