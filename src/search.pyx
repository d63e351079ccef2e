"""The search behind init="auto": start by splitting, then improve by rounds of swaps; on a sample, if the rows are many.

A uniform sample cannot represent outliers. If the costs of all rows show any, the search goes on with a second sample,
drawn by cost. The shape and the effort set the number of rounds. The clock has no say.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from .arena cimport Scope, close_scope, open_scope
from .bisect cimport grow
from .centers cimport Centers, center_at, centers_for
from .lloyd cimport lloyd_for
from .metric cimport Metric, cost_of
from .optimum cimport place_optimum
from .rounds cimport has_heavy_tail, is_lumpy, rounds_for
from .rows cimport borrow_points, unit_weight
from .sample cimport draw_costly_sample, draw_sample, sample_for
from .splits cimport Splitter
from .summary cimport search_summary, summary_for
from .tuning cimport (FIRST_SWAPS, JOINING_RANGE, LEAST_SHRINKAGE, MERGER_RELIEF, MOST_SHRINKAGE, RESCUE_ROUNDS,
                      SMALL_INPUT_ROWS, SMALL_ROUNDS_WORK, TINY_INPUT_ROWS)


cdef Search search_for(Lloyd lloyd, int k, Effort effort, object known):
    cdef Search search = Search.__new__(Search)
    cdef Rows rows = lloyd.centers.rows
    cdef int64_t wanted = max(effort.most_per_center * k, effort.most_rows, rows.n // MOST_SHRINKAGE)
    cdef int64_t size = min(wanted, rows.n // LEAST_SHRINKAGE)
    search.serves_far_rows = lloyd.transport is None or lloyd.transport.loose
    if not search.serves_far_rows:
        effort.sampling_error, effort.summary_rounds = INFINITY, 0
    search.effort, search.lloyd, search.whole = effort, lloyd, rounds_for(lloyd, k, effort, True)
    search.summary, search.reach = summary_for(rows, k, effort), INFINITY
    # With sparse rows, much of an iteration's time goes to the centers, which a sample does not shrink.
    if size >= max(effort.least_per_center * k, 2 * TINY_INPUT_ROWS) and not rows.sparse:
        search.sampled = rounds_for(lloyd_for(centers_for(sample_for(rows, size, False)), k), k, effort, False)
        search.resampled = rounds_for(lloyd_for(centers_for(sample_for(rows, size, True)), k), k, effort, True)
    if rows.n > SMALL_INPUT_ROWS:
        search.whole.listener = lloyd.listener
        if search.sampled is not None:
            search.sampled.listener = search.resampled.listener = lloyd.listener
    if known is not None:
        search.known = borrow_points(known, rows, None)
        search.known.run = rows.run
    return search


@cython.final
@cython.no_gc
cdef class Search:
    cdef int sketch(self) except -1 nogil:
        """The part that needs no Lloyd on all rows, and so can give its memory back before that takes any."""
        if self.lloyd.centers.rows.d == 1 and not self.lloyd.centers.rows.metric.unit:
            self.solved = place_optimum(self.lloyd.centers)
        if self.solved or self.sampled is None:
            return 0
        cdef Scope scope = open_scope(&self.lloyd.centers.rows.run.arena)
        self.sampled.share = draw_sample(self.sampled.centers.rows, self.lloyd.centers.rows)
        self.sampled.share /= unit_weight(self.lloyd.centers.rows)
        cdef int32_t* labels = self.sampled.allocate(self.lloyd.centers.k, scope.memory)
        explore(self, self.sampled, labels)
        adopt(self, self.sampled)
        self.suspect = self.serves_far_rows and looks_unreliable(self, self.sampled)
        close_scope(&scope)
        return 0

    cdef int resketch(self, const int32_t* labels) except -1 nogil:
        """The same from the present centers and their labels, on a sample that is drawn by cost."""
        cdef Scope scope = open_scope(&self.lloyd.centers.rows.run.arena)
        draw_costly_sample(self.resampled.centers.rows, self.lloyd.centers, labels)
        cdef int32_t* own_labels = self.resampled.allocate(self.lloyd.centers.k, scope.memory)
        copy_centers(self.lloyd.centers, self.resampled.centers)
        self.resampled.begin(own_labels)
        cdef bint cut_short = has_heavy_tail(self.sampled.best, 1, self.effort)  # then this sample gets those rounds too
        improve(self, self.resampled, (1 + cut_short) * count_rounds(self, self.resampled))
        adopt(self, self.resampled)
        close_scope(&scope)
        return 0

    cdef int start(self, int32_t* labels) except -1 nogil:
        """The rest of the search. It leaves Lloyd's algorithm on all rows ready to run."""
        cdef bint small = self.lloyd.centers.rows.n <= SMALL_INPUT_ROWS
        self.lloyd.centers.rounded = False
        self.whole.begin(labels)
        if self.solved or self.suspect or self.called_off():
            return 0
        if not (self.sampled is None or small or self.effort.final_rounds):
            return 0
        cdef Scope scope = open_scope(&self.lloyd.centers.rows.run.arena)
        self.whole.swapper.allocate()
        if self.sampled is None:
            explore(self, self.whole, labels)
        else:
            self.whole.improve(self.effort.final_rounds, 1 + self.lloyd.centers.k // (2 * FIRST_SWAPS))
            if self.effort.final_rounds:
                group_outliers(self, self.whole)
        if not self.called_off():
            self.whole.polish(small)
        close_scope(&scope)
        return 0

    cdef int was_misled(self, Costs costs) except -1 nogil:
        """Whether the costs of all rows show that the uniform sample did not represent them."""
        cdef double material = self.effort.free_gain * costs.inertia
        if self.solved or self.sampled is None or not self.serves_far_rows or self.called_off():
            return False
        if self.lloyd.centers.k == 1 or costs.inertia == 0:
            return False
        if costs.beyond > self.spare:  # it missed a far group
            return True
        if has_heavy_tail(costs, self.sampled.share, self.effort) or has_heavy_tail(self.sampled.best, 1, self.effort):
            return True
        cdef Scope scope = open_scope(&self.lloyd.centers.rows.run.arena)
        self.whole.swapper.mergers.allocate()
        cdef double cheapest = self.whole.swapper.mergers.price()
        self.whole.cheapest = cheapest
        close_scope(&scope)
        # Or a row may deserve a center; or one has a center only because it stood for many.
        return costs.worst > max(cheapest / MERGER_RELIEF, material) or self.spare - cheapest > max(cheapest, material)

    cdef int rescue(self, Costs costs) except -1 nogil:
        """The last check, on all rows, that no row or group costs more than the cheapest merger.

        Returns whether the centers have been changed.
        """
        cdef bint far_group = costs.beyond > self.spare, changed = False
        if self.solved or not self.serves_far_rows or self.called_off():
            return False
        if not (far_group or costs.worst * JOINING_RANGE > self.whole.cheapest):
            return False
        cdef Scope scope = open_scope(&self.lloyd.centers.rows.run.arena)
        self.lloyd.centers.rounded = False
        self.whole.swapper.allocate()
        if far_group:
            self.whole.improve(RESCUE_ROUNDS, 0)
        else:
            self.whole.keep(costs)
            changed = self.whole.serve_far_rows()
        close_scope(&scope)
        return far_group or changed

    cdef bint called_off(self) noexcept nogil:
        return self.whole.called_off or (self.sampled is not None and (self.sampled.called_off or self.resampled.called_off))


cdef int adopt(Search search, Rounds rounds) except -1 nogil:
    """Takes the centers that were found on a sample, and notes what the costs of all rows will be held against."""
    rounds.price_mergers()
    search.spare, search.reach = rounds.cheapest * rounds.share, max(2 * rounds.best.farthest, 1e-300)
    copy_centers(rounds.centers, search.lloyd.centers)
    return 0


cdef bint looks_unreliable(Search search, Rounds sampled) noexcept nogil:
    """The signs of outliers that need no pass over all rows."""
    cdef Metric metric = sampled.centers.rows.metric
    cdef double unseen = search.lloyd.centers.rows.digits.largest - sampled.centers.rows.digits.largest
    cdef int c
    if has_heavy_tail(sampled.best, 1, search.effort):
        return True
    if not metric.unit and sampled.centers.rows.scale == NULL:  # some row is at least this far from every center
        if (unseen if metric.manhattan else unseen * unseen) * MERGER_RELIEF > search.spare:
            return True
    for c in range(sampled.centers.k):  # a center on a lone row that would cost a tenth of the inertia
        if sampled.lloyd.tally.counts[c].members == 1:
            if cost_of(metric, sampled.swapper.mergers.costs[c]) > 0.1 * sampled.best.inertia:
                return True
    return False


cdef void copy_centers(Centers source, Centers target) noexcept nogil:
    cdef int c
    target.rounded = False
    for c in range(source.k):
        target.place(c, center_at(source, c))


cdef double count_rounds(Search search, Rounds rounds) noexcept nogil:
    cdef double n = rounds.centers.rows.n, k = rounds.centers.k, work = n * k * (rounds.centers.rows.longest + 4)
    return (search.effort.rounds * search.lloyd.centers.rows.n / n
            + search.effort.small_rounds * min(k * k, SMALL_ROUNDS_WORK / work))


cdef int explore(Search search, Rounds rounds, int32_t* labels) except -1 nogil:
    cdef int64_t n = rounds.centers.rows.n
    cdef double count = count_rounds(search, rounds)
    if search.known is None:
        rounds.seed(labels)
    else:
        extend(search.known, rounds, rounds.swapper.splitter, labels)
        count /= 2  # the earlier fit has done the rest
    if count < 1 and rounds is search.whole and n > SMALL_INPUT_ROWS:
        return 0
    return improve(search, rounds, count)


cdef int improve(Search search, Rounds rounds, double count) except -1 nogil:
    rounds.improve(max(<int64_t>count, 1), 1 + rounds.centers.k // FIRST_SWAPS)
    return group_outliers(search, rounds)


cdef int group_outliers(Search search, Rounds rounds) except -1 nogil:
    if search.summary is None or rounds.called_off:
        return 0
    if rounds is search.resampled or (rounds is search.whole and is_lumpy(rounds.best, rounds.centers.k)):
        search_summary(rounds, search.summary, search.lloyd.centers.rows.n)
    return 0


cdef int extend(Rows known, Rounds rounds, Splitter splitter, int32_t* labels) except -1 nogil:
    """Starts from fewer centers, and splits their clusters."""
    cdef int c
    known.open()
    for c in range(rounds.centers.k):  # the later copies lose every tie, and stay empty
        known.read(0, min(c, known.n - 1), splitter.scratch[0])
        rounds.centers.place(c, splitter.scratch[0])
    rounds.begin(labels)
    rounds.lloyd.assign()
    splitter.recall(rounds.lloyd.tally, labels)
    grow(splitter, known.n)
    return rounds.begin(labels)
