"""Cutting a cluster in two, by a few iterations of two-means on some of its members. The two means are its "poles".

Splits are only proposals, which Lloyd's algorithm then refines, so they use plain sums and means under every metric.
One thread works through a cluster, in a fixed order, so the result does not depend on the number of threads.
"""

cimport cython
from libc.math cimport fabs, isfinite, ldexp, sqrt
from libc.string cimport memcpy, memset

from ..data.centers cimport center_at
from ..data.metric cimport length_of, merger_cost, normalizes, project, uses_l1
from ..data.reader cimport read_row
from ..data.referee cimport measure, points_for, points_from, raw_between, update_norm
from ..data.rows cimport scale_of, weight_factor, weight_of
from ..runtime.arena cimport Memory, Scope, alloc, alloc_each, alloc_zeroed, close_scope, memory_of, open_scope
from ..runtime.arithmetic cimport hash64, unit_interval
from ..runtime.kernels cimport KM_BATCH, km_batch, km_points, km_sums
from ..runtime.tuning cimport FAR_ROW, ROUGH_SPLIT_INPUT, ROUGH_SPLIT_ROWS, SPLIT_ITERATIONS, SPLIT_ROWS
from ..update.members cimport fetch_members, list_members

cdef enum:
    GAP_STRAYS = 6  # a cut runs through a gap if at most one member in this many is not near a pole; without one, half are
    SCRATCH_POINTS = 6  # the two poles, a sum for each, and then the middle between them and the axis through them
    HEADROOM = 70  # if some value is above 1, all are divided by 2 to this power, so that no sum of rows overflows


cdef Splitter new_splitter(Context context, Centers centers):
    cdef Splitter splitter = Splitter.__new__(Splitter)
    splitter.context, splitter.rows, splitter.centers = context, centers.rows, centers
    return splitter


@cython.no_gc
cdef class Splitter:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Splitter))
        self.members = <int64_t*>alloc(memory, self.rows.n, sizeof(int64_t))
        self.splits = <Split*>alloc(memory, self.centers.k, sizeof(Split))
        self.axes = <double*>alloc_zeroed(memory, self.centers.k * self.rows.stride, sizeof(double))
        self.scratch = <double**>alloc_each(memory, self.context.threads, SCRATCH_POINTS * self.rows.stride, sizeof(double))
        return 0

    cdef int set_members(self, ClusterStats stats, const int32_t* labels) except -1 nogil:
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int64_t* starts = <int64_t*>alloc(scope.memory, stats.k + 1, sizeof(int64_t))
        cdef int c
        list_members(stats, labels, False, starts, self.members)
        for c in range(stats.k):
            self.splits[c] = Split(starts[c], starts[c + 1] - starts[c], 0, 0)
        close_scope(&scope)
        return 0

    cdef void find_split(self, int cluster, uint64_t seed, bint recenter, int thread) noexcept nogil:
        """Tries two cuts, and keeps the better. With `recenter`, the center first moves to the mean of some members."""
        cdef Split* split = &self.splits[cluster]
        cdef int64_t stride = self.rows.stride, step = 1 + split.count // SPLIT_ROWS, far = -1, j
        cdef double* center = center_at(self.centers, cluster)
        cdef double* poles = self.scratch[thread]
        cdef double weights[2]
        cdef int done
        split.gain = 0
        memcpy(poles, center, stride * sizeof(double))
        if recenter or normalizes(self.rows.metric):  # a center on the sphere is not the mean of its rows
            move_poles(self, split, step, False, thread, weights)
        if recenter:
            self.centers.place(cluster, poles)
        cdef int64_t row = draw_member(self, cluster, hash64(seed + cluster), thread, &far)
        if row < 0:
            return
        # The first try starts from the row that was drawn and its mirror image about the mean, which `poles` now holds.
        memcpy(poles + stride, poles, stride * sizeof(double))
        read_row(self.context, self.rows, thread, row, poles)
        for j in range(stride):
            poles[stride + j] -= poles[j] - poles[stride + j]
        cdef int64_t first_step = 1 + split.count // ROUGH_SPLIT_ROWS if self.rows.n <= ROUGH_SPLIT_INPUT else step
        for done in range(1, SPLIT_ITERATIONS + 1):
            if not move_poles(self, split, step if done == SPLIT_ITERATIONS else first_step, True, thread, weights):
                break
        else:
            if suits(self, split, step, thread):
                keep_if_better(self, cluster, weights, poles)
        # The second try sets a far row, and any like it, against the rest. They may be few, so it reads every member.
        if far >= 0 or split.gain == 0:
            read_row(self.context, self.rows, thread, far if far >= 0 else row, poles)
            memcpy(poles + stride, center, stride * sizeof(double))
            if move_poles(self, split, 1, True, thread, weights) and suits(self, split, step, thread):
                keep_if_better(self, cluster, weights, poles)

    cdef void mean_of_half(self, int cluster, const double* center, int half, double* point) noexcept nogil:
        """Writes the mean of half 0 or half 1, for a cluster whose own mean is `center`."""
        cdef double along = 1 - half - self.splits[cluster].share
        cdef int64_t j
        for j in range(self.rows.stride):
            point[j] = center[j] + along * self.axes[cluster * self.rows.stride + j]

    cdef void divide(self, int cluster, int other, int64_t* spare, int thread) noexcept nogil:
        """Carries a split out: the second half becomes cluster `other`. `spare` is scratch as long as `members`."""
        cdef Split* split = &self.splits[cluster]
        cdef int64_t* members = self.members + split.start
        cdef double* poles = self.scratch[thread]
        cdef int32_t side[KM_BATCH]
        cdef int64_t done = 0, kept = 0, size, i
        cdef double norms[4]
        spare += split.start
        self.mean_of_half(cluster, center_at(self.centers, cluster), 0, poles)
        self.mean_of_half(cluster, center_at(self.centers, cluster), 1, poles + self.rows.stride)
        cdef km_points pair = pair_of(self, poles, norms)
        while done < split.count:
            size = choose_sides(self, fetch_members(self.context, self.rows, thread, members + done,
                                                    split.count - done, 1), &pair, side)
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
    """Draws a member by its share of the cluster's cost, or returns -1 if there is no cost or only one member.

    If the cluster has rows that are far out, `far` gets one: the drawn row if it is such a row, or else the farthest.
    """
    cdef km_points center = points_from(&splitter.centers.points, cluster)
    cdef const int64_t* members = splitter.members + splitter.splits[cluster].start
    cdef int64_t count = splitter.splits[cluster].count, done = 0, drawn = -1, farthest = -1, i
    cdef double raw[KM_BATCH]
    cdef km_batch* batch
    cdef double total = 0, weights = 0, target = 0, drawn_raw = 0, max_raw = 0, factor = weight_factor(splitter.rows), weight
    if count < 2:
        return -1
    while done < count:
        batch = fetch_members(splitter.context, splitter.rows, thread, members + done, count - done, 1)
        measure(splitter.context, batch, &center, NULL, NULL, batch.count, raw)
        for i in range(batch.count):
            weight = weight_of(splitter.rows, members[done + i]) * factor
            total, weights = total + weight * raw[i], weights + weight
            if total > target:  # reservoir sampling: a row stays drawn until the total has grown by a random factor
                seed = hash64(seed + 1)
                drawn, drawn_raw, target = members[done + i], raw[i], total / (1 - unit_interval(seed))
            if raw[i] > max_raw:
                farthest, max_raw = members[done + i], raw[i]
        done += batch.count
    total *= 1 + FAR_ROW / sqrt(splitter.rows.d)
    if max_raw * weights > total or splitter.needs_gap:  # a group without a center may be spread over many clusters
        far[0] = drawn if drawn_raw * weights > total else farthest
    return drawn


cdef inline bint is_cut_flat(const Rows* rows) noexcept nogil:
    """Whether one dense dot product tells which pole a row is nearer to. That takes half as long as two distances."""
    return not (rows.sparse or uses_l1(rows.metric))


cdef km_points pair_of(Splitter splitter, double* poles, double* norms) noexcept nogil:
    """Presents the two poles of a thread's scratch to the kernels. `norms` has room for two values a pole."""
    cdef km_points pair = points_for(splitter.rows, poles, norms)
    cdef int64_t stride = pair.stride, j
    cdef double scale
    update_norm(splitter.context, splitter.rows, &pair, 0)
    update_norm(splitter.context, splitter.rows, &pair, 1)
    if is_cut_flat(splitter.rows):
        for j in range(stride):
            scale = scale_of(splitter.rows, j) if j < splitter.rows.d else 0
            poles[4 * stride + j] = poles[j] / 2 + poles[stride + j] / 2
            poles[5 * stride + j] = (poles[stride + j] - poles[j]) * scale * scale
    return pair


cdef inline void measure_poles(Context context, const km_batch* batch, const km_points* poles,
                               double[2][KM_BATCH] raw) noexcept nogil:
    cdef km_points pole
    cdef int i
    for i in range(2):
        pole = points_from(poles, i)
        measure(context, batch, &pole, NULL, NULL, batch.count, raw[i])


cdef int choose_sides(Splitter splitter, const km_batch* batch, const km_points* poles, int32_t* side) noexcept nogil:
    """Writes which pole each row is nearer to, and returns the number of rows."""
    cdef double raw[2][KM_BATCH]
    cdef int count = batch.count, i
    if is_cut_flat(splitter.rows):
        splitter.context.kernels.project_rows(batch, poles.values + 4 * poles.stride, poles.values + 5 * poles.stride,
                                              raw[0])
        for i in range(count):
            side[i] = raw[0][i] > 0
    else:
        measure_poles(splitter.context, batch, poles, raw)
        for i in range(count):
            side[i] = raw[1][i] < raw[0][i]
    return count


cdef bint move_poles(Splitter splitter, const Split* split, int64_t step, bint two_sides, int thread,
                     double* weights) noexcept nogil:
    """One iteration on every step-th member. Writes the poles' weights, and returns whether both have any.

    Without `two_sides`, all rows go to the first pole.
    """
    cdef const Rows* rows = splitter.rows
    cdef const int64_t* members = splitter.members + split.start
    cdef int64_t stride = rows.stride, done = 0, size, i
    cdef double* poles = splitter.scratch[thread]
    cdef double no_rounding = 0, factor = weight_factor(rows), first = 0, second = 0
    cdef bint weighted = rows.weight != NULL
    cdef km_sums sums = km_sums(values=poles + 2 * stride, rounder=&no_rounding, locks=NULL, stride=stride, limbs=1,
                                factor=ldexp(1, -HEADROOM if rows.ranges.values.largest > 1 else 0))
    cdef double weight[KM_BATCH]
    cdef int32_t side[KM_BATCH]
    cdef int32_t nowhere[KM_BATCH]  # -1 for each row, which tells the kernel that it leaves no sum
    cdef km_batch* batch
    cdef double norms[4]
    cdef km_points pair = pair_of(splitter, poles, norms)
    memset(sums.values, 0, 2 * stride * sizeof(double))
    memset(nowhere, -1, min(split.count, <int64_t>KM_BATCH) * sizeof(int32_t))
    while done < split.count:
        batch = fetch_members(splitter.context, rows, thread, members + done, split.count - done, step)
        size = batch.count
        if two_sides:
            choose_sides(splitter, batch, &pair, side)
        else:
            memset(side, 0, size * sizeof(int32_t))
        for i in range(size):
            weight[i] = rows.weight[members[done + i * step]] * factor if weighted else 1
            first, second = first + weight[i] * (1 - side[i]), second + weight[i] * side[i]
        splitter.context.kernels.move_rows(batch, &weight[0] if weighted else NULL, nowhere, side, &sums)
        done += size * step
    if first > 0:
        for i in range(stride):
            poles[i] = sums.values[i] / first / sums.factor
    if second > 0:
        for i in range(stride, 2 * stride):
            poles[i] = sums.values[i] / second / sums.factor
    weights[0], weights[1] = first * step, second * step
    return first > 0 and second > 0


cdef bint is_near_pole(Metric metric, double first, double second, double between) noexcept nogil:
    """Whether a row lies within a quarter of the way from one pole, measured along the line through both.

    It takes the raw distances from the row to each pole, and that between the poles. By the law of cosines, the two squared
    distances of a row that is level with a pole differ by the squared distance between the poles. Under L1 that holds only
    roughly.
    """
    cdef double a = length_of(metric, first / between), b = length_of(metric, second / between)
    return fabs(fabs(a * a - b * b) - 1) < 0.5


cdef bint suits(Splitter splitter, const Split* split, int64_t step, int thread) noexcept nogil:
    """Whether the cut between the present poles runs through a gap, if it needs to. One batch of members decides."""
    if not splitter.needs_gap:
        return True
    cdef const Rows* rows = splitter.rows
    cdef double* poles = splitter.scratch[thread]
    cdef double raw[2][KM_BATCH]
    cdef double norms[4]
    cdef km_points pair = pair_of(splitter, poles, norms)
    cdef double between = raw_between(splitter.context, rows, poles, poles + rows.stride)
    cdef km_batch* batch = fetch_members(splitter.context, rows, thread, splitter.members + split.start, split.count, step)
    cdef int strays = 0, i
    measure_poles(splitter.context, batch, &pair, raw)
    for i in range(batch.count):
        strays += not is_near_pole(rows.metric, raw[0][i], raw[1][i], between)
    return strays * GAP_STRAYS <= batch.count


cdef void keep_if_better(Splitter splitter, int cluster, double* weights, double* poles) noexcept nogil:
    """Makes the poles the cluster's split, if they gain more than the split that it has."""
    cdef const Rows* rows = splitter.rows
    cdef int64_t stride = rows.stride, j
    cdef Split* split = &splitter.splits[cluster]
    for j in range(2):
        weights[j] *= project(splitter.context, rows.metric, rows.d, poles + j * stride, poles + j * stride)
    cdef double raw = raw_between(splitter.context, rows, poles, poles + stride)
    cdef double gain = merger_cost(rows.metric, weights[0], weights[1], raw)
    if isfinite(gain) and gain > split.gain:
        split.gain, split.share = gain, weights[0] / (weights[0] + weights[1])
        for j in range(stride):
            splitter.axes[cluster * stride + j] = poles[j] - poles[stride + j]
