"""Trial and error on one set of rows: change the best centers so far, descend, and keep the result if it is better."""

cimport cython
from libc.math cimport INFINITY

from .arena cimport take
from .bisect cimport grow, start_whole
from .distance cimport add_costs, inertia_of
from .far_rows cimport move_far_rows
from .hartigan cimport move_rows
from .metric cimport Metric
from .plusplus cimport plusplus_for
from .progress cimport tell
from .seeding cimport seed_rows
from .swaps cimport swapper_for
from .tuning cimport (FAR_ROW_PASSES, HARTIGAN_HOPE, JOINING_RANGE, NEGLIGIBLE_GAIN, REGROUPING_SWAPS, SETTLING_ITERATIONS,
                      TINY_INPUT_ROWS)


cdef Rounds rounds_for(Lloyd lloyd, int k, Effort effort, bint true_weights):
    cdef Rounds rounds = Rounds.__new__(Rounds)
    rounds.effort, rounds.lloyd, rounds.centers, rounds.swapper = effort, lloyd, lloyd.centers, swapper_for(lloyd, k)
    rounds.share, rounds.true_weights = 1, true_weights
    lloyd.gain_momentum()
    cdef Metric metric = lloyd.centers.rows.metric
    if k > 1 and (lloyd.centers.rows.sparse or ((metric.manhattan or metric.unit) and k <= effort.rival_centers)):
        rounds.plusplus = plusplus_for(lloyd.centers)
    return rounds


@cython.final
@cython.no_gc
cdef class Rounds:
    cdef int32_t* allocate(self, int k, Memory* memory) except NULL nogil:
        """For a sample that has been drawn. Returns room for its labels."""
        self.centers.allocate(k)
        self.lloyd.allocate()
        self.swapper.allocate()
        return <int32_t*>take(memory, self.centers.rows.n, sizeof(int32_t))

    cdef int begin(self, int32_t* labels) except -1 nogil:
        """The centers are new, and already near the places where they will stay."""
        self.lloyd.start(labels)
        self.lloyd.assigner.regroup_at = 0
        self.cheapest = 0
        return 0

    cdef int seed(self, int32_t* labels) except -1 nogil:
        """Where costs are not squares, a few tight clusters and one for the rest can beat even ones. And a few sparse rows
        share too few columns to show a split. k-means++ does better in both cases, so there it is tried as well."""
        start_whole(self.swapper.splitter)
        grow(self.swapper.splitter, 1)
        self.begin(labels)
        if self.plusplus is None:
            return 0
        cdef double best = INFINITY, inertia = descend(self, self.effort.descent, INFINITY)
        cdef int _start
        for _start in range(self.effort.rival_starts):
            if inertia < best:
                best = inertia
                self.swapper.keep()
            self.plusplus.seed(labels)
            self.begin(labels)
            inertia = descend(self, self.effort.descent, best)
        return 0 if inertia < best else go_back(self)

    cdef int improve(self, int64_t rounds, int most) except -1 nogil:
        """Rounds of swaps, at first `most` at a time; with 0, only those that are sure to pay."""
        descend(self, self.effort.descent, INFINITY)
        cdef double best = accept(self), inertia
        cdef bint tiny = self.centers.rows.n <= TINY_INPUT_ROWS, failed = False
        cdef int64_t failures = 0, patience = min(self.effort.patience, <int64_t>self.centers.k)
        cdef int made = 1
        while rounds > 0 and best > 0 and (tiny or failures < patience) and self.centers.k > 1:
            if not failed and report(self, best):
                break
            if not self.true_weights and has_heavy_tail(self.best, 1, self.effort):  # a better sample will be drawn
                break
            if self.is_summary and failures:
                gamble_on_outliers(self, failures)
            elif tiny and failures:
                gamble(self, failures)
            else:
                if not failed:
                    self.price_mergers()
                    self.swapper.study()
                    made = self.swapper.swap(0, 0, True)
                if failed or not self.swapper.promise > self.effort.free_gain * best:  # or a guess could spoil them
                    made = self.swapper.swap(most, failures * failures, not failed)
                if made == 0 and not tiny:
                    break
                if made * REGROUPING_SWAPS > self.centers.k:
                    self.lloyd.assigner.regroup_at = self.lloyd.assigner.sweeps
            inertia = descend(self, self.effort.descent, best)
            rounds -= not inertia < best * (1 - self.effort.free_gain)
            failed = not inertia < best * (1 - 1e-12)
            if failed:
                failures += made <= 1
                most = made // 2 or min(most, 1)
            else:
                best, failures = accept(self), 0
        return go_back(self) if failed else 0

    cdef double try_centers(self) except -1 nogil:
        """Descends from centers that have been moved, and keeps the result if it is better. Returns the best inertia."""
        if descend(self, self.effort.descent, self.best.inertia) < self.best.inertia * (1 - 1e-12):
            return accept(self)
        go_back(self)
        return self.best.inertia

    cdef int serve_far_rows(self) except -1 nogil:
        """Gives centers to the rows that cost more than the cheapest merger, until none does. Returns whether it tried.

        The present centers are the kept ones, before and after.
        """
        cdef int tries = 0
        cdef double negligible = max(self.effort.finish.least_gain, NEGLIGIBLE_GAIN), least_cost, before
        cdef bint lumpy
        while tries < FAR_ROW_PASSES and self.centers.k > 1 and self.best.worst * JOINING_RANGE > self.cheapest:
            self.price_mergers()
            lumpy, before = is_lumpy(self.best, self.centers.k), self.best.inertia
            if lumpy:  # then it matters, too, which outliers share a center
                least_cost = self.cheapest / JOINING_RANGE
            elif self.swapper.mergers.most_gain(self.best.worst) > negligible * self.best.inertia:
                least_cost = self.cheapest
            else:
                break
            if not self.best.worst > least_cost:
                break
            if not move_far_rows(self.swapper.mergers, self.lloyd.assigner.labels, least_cost, lumpy):
                break
            tries, self.priced = tries + 1, False
            if not descend(self, self.effort.descent, self.best.inertia) < self.best.inertia * (1 - 1e-12):
                go_back(self)
                break
            self.keep(self.costs)
            if not lumpy and self.best.inertia > before * (1 - negligible):
                break
        return tries > 0

    cdef void keep(self, Costs costs) noexcept nogil:
        """The present centers, which have these costs, are the best so far."""
        self.swapper.keep()
        self.best, self.priced = costs, False

    cdef int price_mergers(self) except -1 nogil:
        if not self.priced:
            self.cheapest, self.priced = self.swapper.mergers.price(), True
        return 0

    cdef int polish(self, bint settle) except -1 nogil:
        """Shakes the centers, if the effort allows it. To `settle` is to descend until no label changes."""
        cdef Pace pace = self.effort.descent
        pace.iterations, pace.least_gain = SETTLING_ITERATIONS, 0
        if self.effort.shake.iterations and self.centers.k > 1 and self.centers.rows.n > TINY_INPUT_ROWS:
            descend(self, self.effort.descent, INFINITY)
            self.keep(self.costs)
            self.lloyd.descend(self.effort.shake)
            self.try_centers()
        if settle and self.centers.rows.n > TINY_INPUT_ROWS:
            descend(self, pace, INFINITY)
        return 0


cdef double accept(Rounds rounds) except -1 nogil:
    """Keeps the result of the last descent, once any outliers are served. Returns its inertia."""
    rounds.keep(rounds.costs)
    if rounds.true_weights and is_lumpy(rounds.best, rounds.centers.k):  # otherwise splits may gain more, and go first
        rounds.serve_far_rows()
    return rounds.best.inertia


cdef int gamble(Rounds rounds, int64_t failures) except -1 nogil:
    """Where rounds are cheap, chance finds optima that no likely swap leads to. Every other one is a jiggle."""
    if failures % 4 == 0:
        seed_rows(rounds.centers)
        return rounds.begin(rounds.lloyd.assigner.labels)
    rounds.swapper.restore()
    return rounds.swapper.jiggle() if failures % 2 else rounds.swapper.relocate()


cdef int gamble_on_outliers(Rounds rounds, int64_t failures) except -1 nogil:
    """The same on a summary, where the rows to try are the costly ones."""
    if failures % 4 == 0:
        rounds.plusplus.seed(rounds.lloyd.assigner.labels)
        return rounds.begin(rounds.lloyd.assigner.labels)
    rounds.swapper.restore()
    return rounds.swapper.found_far() if failures % 2 else rounds.swapper.jiggle()


cdef int go_back(Rounds rounds) except -1 nogil:
    rounds.swapper.restore()
    rounds.lloyd.assign()
    return 0


cdef double descend(Rounds rounds, Pace pace, double best) except -1 nogil:
    """Returns the inertia of the labels, with each center in the middle of its cluster."""
    cdef int64_t n = rounds.centers.rows.n, k = rounds.centers.k
    if n <= TINY_INPUT_ROWS:
        pace = Pace(momentum=0, iterations=SETTLING_ITERATIONS, least_gain=0)
    rounds.lloyd.descend(pace)
    cdef double inertia = measure_costs(rounds, best)
    if (pace.least_gain == 0 and <double>n * k * rounds.centers.rows.d <= rounds.effort.hartigan_work
            and inertia != best and inertia < best * (1 + HARTIGAN_HOPE * k / n)
            and not (rounds.centers.rows.metric.manhattan or rounds.centers.rows.metric.unit or rounds.centers.rows.sparse)
            and move_rows(rounds.lloyd)):
        return measure_costs(rounds, best)
    return inertia


cdef inline double measure_costs(Rounds rounds, double best) except -1 nogil:
    """On a tiny input most rounds fail, and then their inertia is all that is needed."""
    cdef double inertia
    if rounds.centers.rows.n <= TINY_INPUT_ROWS and best < INFINITY:
        inertia = inertia_of(rounds.centers.rows, &rounds.centers.points, rounds.lloyd.assigner.labels)
        if not inertia < best:
            return inertia
    add_costs(rounds.centers.rows, &rounds.centers.points, rounds.lloyd.assigner.labels, INFINITY, &rounds.costs)
    return rounds.costs.inertia


cdef int report(Rounds rounds, double inertia) except -1 nogil:
    """Returns whether a listener wants the fit to end."""
    if rounds.listener is not None:
        rounds.reports += 1
        rounds.called_off = tell(rounds.listener, b"search", rounds.reports, inertia * rounds.share, 0, rounds.centers)
    return rounds.called_off
