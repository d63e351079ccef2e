"""The online update: each row goes to its nearest center, which moves to the running mean of its rows.

The screens are fast only on many rows at once, so a run of rows is labelled ahead even if the batches are small. At its
turn a row keeps that label if the centers have since drifted too little to change it. Otherwise the referee labels it.
"""

cimport cython
from libc.math cimport isfinite
from libc.string cimport memcpy, memset

from ..assign.assigner cimport label_holds, new_assigner
from ..assign.screen cimport MINI_BATCHES, SEQUENTIAL
from ..data.batch cimport normalized_value_at
from ..data.centers cimport center_at, published_at
from ..data.costs cimport inertia_of
from ..data.errors cimport raise_nonfinite
from ..data.metric cimport cost_of, length_of, normalizes, project
from ..data.reader cimport fetch, read_row
from ..data.referee cimport measure, nearest_to_point, nearest_to_row, raw_between, update_norm
from ..data.rows cimport has_no_direction, weight_of
from ..runtime.arena cimport Memory, Scope, alloc, alloc_zeroed, close_scope, memory_of, open_scope
from ..runtime.arithmetic cimport clamp
from ..runtime.context cimport poll_interrupt
from ..runtime.kernels cimport km_batch, km_points
from ..runtime.tuning cimport FEW_ROWS, MAX_LOOKAHEAD, MIN_LOOKAHEAD
from .watch cimport is_review_due, observe

cdef enum:
    MAX_SMALL_BATCH = 256  # must be at least MIN_LOOKAHEAD, the size from which a batch is labelled ahead as a whole
    VALUES_PER_POLL = 1048576
    ROW_OVERHEAD = 64  # handling a sparse row takes about as long as reading this many values

cdef extern from *:
    const double MIN_COUNT "1e-290"  # a count that has aged below this becomes 0, because subnormal numbers are slow


cdef Online new_online(Context context, Centers centers, int64_t batch_size, double decay, int n_unseeded):
    cdef Online online = Online.__new__(Online)
    cdef int64_t n = centers.rows.n
    online.context, online.centers, online.decay, online.n_unseeded = context, centers, decay, n_unseeded
    online.batch_size = online.lookahead = min(batch_size, n)
    if online.batch_size >= MIN_LOOKAHEAD:
        online.assigner = new_assigner(context, centers, MINI_BATCHES, online.lookahead, 1, None)
    elif n > 2 * FEW_ROWS:
        online.lookahead = min(<int64_t>MAX_LOOKAHEAD // online.batch_size * online.batch_size, n)
        online.assigner = new_assigner(context, centers, SEQUENTIAL, online.lookahead, 1, None)
    return online


@cython.no_gc
cdef class Online:
    cdef int allocate(self, const Rows* rows, double* counts, double* lengths) except -1 nogil:
        """`rows` are in the order in which they will be learned. If the metric normalizes, they have been scanned."""
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Online))
        self.rows, self.counts, self.lengths = rows, counts, lengths
        self.points = <double*>alloc(memory, (rows.batch_rows + 1) * rows.stride, sizeof(double))
        self.ahead = <int32_t*>alloc(memory, self.lookahead, sizeof(int32_t))
        if self.assigner is not None:
            self.before = <double*>alloc(memory, self.centers.k * rows.stride, sizeof(double))
            self.assigner.allocate(rows)
        return 0

    cdef int64_t learn(self, int32_t* labels) except -1 nogil:
        """Makes one pass over the rows. Returns how many of positive weight got another label than they had."""
        cdef int64_t start = 0, moved = 0, size = self.lookahead, count
        cdef bint looks_ahead = self.assigner is not None
        self.end = self.rows.n
        while self.n_unseeded and start < self.end:
            moved += learn_rows(self, start, 1, False, labels)
            start += 1
        while start < self.end:
            count = min(size, self.end - start)
            if looks_ahead:
                label_ahead(self, start, count)
            if self.rows.sparse and self.batch_size >= MIN_LOOKAHEAD:
                moved += learn_sparse_batch(self, start, count, labels)
            else:
                moved += learn_rows(self, start, count, looks_ahead, labels)
            start += count
            self.context.meter.rows = start  # this corrects the assigner, which does not sweep every row exactly once
            if looks_ahead and self.batch_size < MIN_LOOKAHEAD:
                # The run is halved if over a quarter of its labels were in doubt, and doubled if under a sixteenth were.
                size = size // 2 if 4 * self.doubts > count else size * 2 if 16 * self.doubts < count else size
                size = clamp(size, min(<int64_t>MIN_LOOKAHEAD, self.lookahead), self.lookahead)
                size = size // self.batch_size * self.batch_size
        park_unseeded(self)
        return moved

    cdef int relabel(self, int32_t* labels) except -1 nogil:
        """After `learn`, gives each row its nearest center as they are now."""
        cdef int64_t start = 0, count, row, c
        if self.assigner is None:
            for row in range(self.rows.n):
                read_row(self.context, self.rows, 0, row, self.points)
                labels[row] = ask_referee(self, row, self.points)
        elif self.all_ahead:  # the bounds from the lookahead still serve
            for c in range(self.centers.k):
                if self.centers.drift[c] >= 0:
                    self.centers.measure_drift(c, self.before + c * self.rows.stride)
            self.assigner.sweep()
            memcpy(labels, self.ahead, self.rows.n * sizeof(int32_t))
        else:
            while start < self.rows.n:
                count = min(self.lookahead, self.rows.n - start)
                label_ahead(self, start, count)
                memcpy(labels + start, self.ahead, count * sizeof(int32_t))
                start += count
        return 0

    cdef double inertia(self, const int32_t* labels) except -1 nogil:
        return inertia_of(self.context, self.rows, &self.centers.points, labels)

    cdef double absorb(self, int32_t center, const double* point, double weight, const double* since) noexcept nogil:
        """Adds a weighted point to a running mean: n += w, and m += w * (x - m) / n.

        A center with count 0 becomes the point. Unless `since` is NULL, returns the center's new raw distance from there.
        """
        cdef double count = self.counts[center], raw
        self.counts[center] = count + weight
        if count == 0 or normalizes(self.rows.metric):
            replace_mean(self, center, point, weight, count)
            raw = raw_between(self.context, self.rows, center_at(self.centers, center), since) if since != NULL else 0
        else:
            raw = self.context.kernels.update_mean(center_at(self.centers, center), point, weight, count + weight,
                                                   &self.centers.points, since, &self.gap if self.watch != NULL else NULL)
        update_norm(self.context, self.rows, &self.centers.points, center)
        return raw


cdef void replace_mean(Online online, int32_t center, const double* point, double weight, double count) noexcept nogil:
    """The update for a center's first row, and for a center that is only the direction of its running mean.

    If such a mean becomes zero, the direction stays as it was.
    """
    cdef const Rows* rows = online.rows
    cdef double* value = center_at(online.centers, center)
    cdef double* published = published_at(online.centers, center)
    cdef double* mean = online.points + rows.batch_rows * rows.stride if normalizes(rows.metric) else value
    cdef int64_t j
    if online.watch != NULL:
        online.gap = raw_between(online.context, rows, point, value)
    if count == 0:
        memcpy(mean, point, rows.stride * sizeof(double))
    else:
        for j in range(rows.stride):
            mean[j] = value[j] * online.lengths[center]
        online.context.kernels.update_mean(mean, point, weight, count + weight, &online.centers.points, NULL, NULL)
    if mean != value:
        online.lengths[center] = project(online.context, rows.metric, rows.d, mean, published)
        project(online.context, rows.metric, rows.d, published, value)


cdef int label_ahead(Online online, int64_t start, int64_t count) except -1 nogil:
    online.assigner.restart(online.ahead, start, count)
    online.assigner.sweep()
    online.max_drift, online.doubts, online.all_ahead = 0, 0, count == online.rows.n
    online.margin = online.assigner.margin_needed(0)
    return 0


cdef int64_t learn_rows(Online online, int64_t start, int64_t count, bint ahead, int32_t* labels) except -1 nogil:
    """Moves a center for each of some rows. All rows of one batch get their labels before any of them moves a center."""
    cdef const Rows* rows = online.rows
    cdef int64_t stride = rows.stride, batch_size = 1 if online.n_unseeded else online.batch_size
    cdef int64_t moved = 0, done = 0, in_batch = 0, size, row, i
    cdef bint one_batch = ahead and batch_size >= count  # then the labels ahead are the right ones, whatever the drift
    cdef bint tracks_drift = ahead and not one_batch
    cdef int32_t[MAX_SMALL_BATCH] batch_labels
    cdef double* point
    cdef double weight, raw, before
    cdef int32_t center
    while done < count:
        size = min(<int64_t>rows.batch_rows, count - done)
        if 1 < batch_size and not one_batch:
            size = min(batch_size - in_batch, size)
            if in_batch == 0:
                for i in range(min(batch_size, count - done)):
                    read_row(online.context, rows, 0, start + done + i, online.points)
                    batch_labels[i] = present_label(online, start + done + i, ahead, online.points)
        online.context.kernels.read_points(fetch(online.context, rows, 0, start + done, NULL, size), online.points, stride)
        for i in range(size):
            row, point = start + done + i, online.points + i * stride
            if one_batch:
                center = online.ahead[done + i]
            else:
                center = present_label(online, row, ahead, point) if batch_size == 1 else batch_labels[in_batch + i]
            weight = weight_of(rows, row)
            if weight > 0:
                if online.n_unseeded:
                    center = seed_next(online, center)
                if online.decay != 1:
                    age_counts(online.counts, online.centers.k, online.decay)
                if ahead:
                    note_position(online, center)
                before = online.counts[center]
                raw = online.absorb(center, point, weight, online.before + center * stride if tracks_drift else NULL)
                if online.watch != NULL:
                    observe(online.watch, row, center, online.gap, weight, before)
                if not raw <= online.max_drift:
                    online.max_drift, online.margin = raw, online.assigner.margin_needed(length_of(rows.metric, raw))
                moved += labels[row] != center
            labels[row] = center
            if is_review_due(online.watch) and (done + i + 1) % online.batch_size == 0:
                online.end = row + 1
                return moved
        done, in_batch = done + size, (in_batch + size) % batch_size
        count_work(online, size * stride)
    return moved


cdef int64_t learn_sparse_batch(Online online, int64_t start, int64_t count, int32_t* labels) except -1 nogil:
    """Does the work of `learn_rows` for one batch of sparse rows that has been labelled ahead.

    Moving a dense center costs far more than reading a sparse row. So each center moves once, towards the mean of its rows.
    """
    cdef Scope scope = open_scope(&online.context.arena)
    cdef int k = online.centers.k, c
    cdef double* weights = <double*>alloc(scope.memory, count, sizeof(double))  # aged to the end of the batch
    cdef double* totals = <double*>alloc_zeroed(scope.memory, k, sizeof(double))
    cdef int64_t* first = <int64_t*>memset(alloc(scope.memory, k + count, sizeof(int64_t)), -1, k * sizeof(int64_t))
    cdef int64_t* following = first + k  # with `first`, a linked list of each center's rows
    cdef int64_t moved = 0, i
    cdef double aged = 1
    if online.watch != NULL:
        observe_sparse_batch(online, start, count, <double*>alloc(scope.memory, k, sizeof(double)))
    for i in range(count - 1, -1, -1):
        c, weights[i] = online.ahead[i], weight_of(online.rows, start + i)
        if weights[i] > 0:
            moved += labels[start + i] != c
            weights[i], aged = weights[i] * aged, aged * online.decay
            following[i], first[c], totals[c] = first[c], i, totals[c] + weights[i]
        labels[start + i] = c
        poll_interrupt(online.context, i)
    if aged != 1:
        age_counts(online.counts, k, aged)
    for c in range(k):
        if totals[c] > 0:
            memset(online.points, 0, online.rows.stride * sizeof(double))
            i = first[c]
            while i >= 0:
                add_sparse_row(online, start + i, weights[i] / totals[c])
                i = following[i]
            note_position(online, c)
            online.absorb(c, online.points, totals[c], NULL)
            count_work(online, online.rows.stride)
    close_scope(&scope)
    return moved


cdef int observe_sparse_batch(Online online, int64_t start, int64_t count, double* counts) except -1 nogil:
    """`counts` is scratch, with room for a value for each center."""
    cdef double raw = 0, weight
    cdef int32_t center
    cdef int64_t row
    memcpy(counts, online.counts, online.centers.k * sizeof(double))
    for row in range(start, start + count):
        center, weight = online.ahead[row - start], weight_of(online.rows, row)
        if weight > 0:
            measure(online.context, fetch(online.context, online.rows, 0, row, NULL, 1), &online.centers.points, NULL,
                    &center, 1, &raw)
            observe(online.watch, row, center, raw, weight, counts[center])
            counts[center] += weight
        poll_interrupt(online.context, row)
    if is_review_due(online.watch):
        online.end = start + count
    return 0


cdef inline int add_sparse_row(Online online, int64_t row, double share) except -1 nogil:
    cdef km_batch* batch = fetch(online.context, online.rows, 0, row, NULL, 1)
    cdef int64_t e
    for e in range(batch.sparse[0].count):
        online.points[batch.sparse[0].column[e]] += share * normalized_value_at(batch, 0, e)
    return count_work(online, ROW_OVERHEAD + batch.sparse[0].count)


cdef inline void note_position(Online online, int32_t center) noexcept nogil:
    """Before a center's first move since the lookahead, notes where it was."""
    cdef int64_t stride = online.rows.stride
    if online.centers.drift[center] < 0:
        memcpy(online.before + center * stride, center_at(online.centers, center), stride * sizeof(double))
        online.centers.drift[center] = 0


cdef inline int32_t present_label(Online online, int64_t row, bint ahead, const double* point) except -1 nogil:
    if ahead and label_holds(online.assigner, row, online.margin):
        return online.ahead[row - online.assigner.first]
    online.doubts += 1
    return ask_referee(online, row, point)


cdef int32_t ask_referee(Online online, int64_t row, const double* point) except -1 nogil:
    """Returns a row's nearest center. `point` has the row's values."""
    cdef const km_points* centers = &online.centers.points
    cdef int32_t center
    if online.rows.sparse or has_no_direction(online.rows, row):
        center = nearest_to_row(online.context, online.rows, row, centers, online.centers.k, &online.nearest_raw)
    else:
        center = nearest_to_point(online.context, online.rows, point, centers, online.centers.k, &online.nearest_raw)
    if not isfinite(online.nearest_raw):
        raise_nonfinite(online.context, online.rows)
    count_work(online, online.centers.k * online.rows.stride)
    return center


cdef inline int count_work(Online online, int64_t values) except -1 nogil:
    """Lets Ctrl-C in after every so much work."""
    online.work += values
    if online.work > VALUES_PER_POLL:
        online.work = 0
        online.context.check_interrupt()
    return 0


cdef inline int32_t seed_next(Online online, int32_t nearest) noexcept nogil:
    """A row becomes the next unseeded center, unless it lies on a center that has been seeded. Returns the row's center."""
    cdef int32_t unseeded = online.centers.k - online.n_unseeded
    if nearest < unseeded and cost_of(online.rows.metric, online.nearest_raw) == 0:
        return nearest
    online.n_unseeded -= 1
    return unseeded


cdef void park_unseeded(Online online) noexcept nogil:
    """Puts the centers that are still unseeded onto the first one. There they lose every tie, and so win no row."""
    cdef int64_t stride = online.rows.stride, c
    for c in range(max(1, online.centers.k - online.n_unseeded), online.centers.k):
        memcpy(center_at(online.centers, c), center_at(online.centers, 0), stride * sizeof(double))
        memcpy(published_at(online.centers, c), published_at(online.centers, 0), stride * sizeof(double))
        update_norm(online.context, online.rows, &online.centers.points, c)


cdef inline void age_counts(double* counts, int k, double decay) noexcept nogil:
    cdef int c
    for c in range(k):
        counts[c] = counts[c] * decay if counts[c] > MIN_COUNT else 0
