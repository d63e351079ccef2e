"""The search behind init="auto": start by splitting, then improve by rounds of swaps; on a sample, if the rows are many.

The shape and the effort set the number of rounds. The clock has no say.
"""

cimport cython

from .arena cimport Scope, close_scope, open_scope, take
from .bisect cimport grow
from .centers cimport Centers, center_at, centers_for
from .distance cimport measure_labelled
from .lloyd cimport lloyd_for
from .metric cimport cost_of
from .optimum cimport place_optimum
from .rounds cimport rounds_for
from .rows cimport borrow_points, unit_weight
from .sample cimport draw_sample, sample_for
from .splits cimport Splitter
from .tuning cimport (FIRST_SWAPS, LEAST_SHRINKAGE, MOST_SHRINKAGE, RESCUE_ROUNDS, SMALL_INPUT_ROWS, SMALL_ROUNDS_WORK,
                      TINY_INPUT_ROWS)


cdef Search search_for(Lloyd lloyd, int k, Effort effort, object known):
    cdef Search search = Search.__new__(Search)
    cdef Rows rows = lloyd.centers.rows
    cdef int64_t wanted = max(effort.most_per_center * k, effort.most_rows, rows.n // MOST_SHRINKAGE)
    cdef int64_t size = min(wanted, rows.n // LEAST_SHRINKAGE)
    search.effort, search.lloyd, search.whole = effort, lloyd, rounds_for(lloyd, k, effort)
    # With sparse rows, much of an iteration's time goes to the centers, which a sample does not shrink.
    if size >= max(effort.least_per_center * k, 2 * TINY_INPUT_ROWS) and not rows.sparse:
        search.sampled = rounds_for(lloyd_for(centers_for(sample_for(rows, size)), k), k, effort)
    if rows.n > SMALL_INPUT_ROWS:
        search.whole.listener = lloyd.listener
        if search.sampled is not None:
            search.sampled.listener = lloyd.listener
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
        if not self.solved and self.sampled is not None:
            on_sample(self, self.sampled, self.lloyd.centers)
        return 0

    cdef int start(self, int32_t* labels) except -1 nogil:
        """The rest of the search. It leaves Lloyd's algorithm on all rows ready to run."""
        cdef bint small = self.lloyd.centers.rows.n <= SMALL_INPUT_ROWS
        self.lloyd.centers.rounded = False
        self.whole.begin(labels)
        if self.solved or self.called_off() or not (self.sampled is None or small or self.effort.final_rounds):
            return 0
        cdef Scope scope = open_scope(&self.lloyd.centers.rows.run.arena)
        self.whole.swapper.allocate()
        if self.sampled is None:
            explore(self, self.whole, labels)
        else:
            self.whole.improve(self.effort.final_rounds, 1 + self.lloyd.centers.k // (2 * FIRST_SWAPS))
        if not self.called_off():
            self.whole.polish(small)
        close_scope(&scope)
        return 0

    cdef int rescue(self, double beyond) except -1 nogil:
        """If the cost `beyond` the reach deserves a center, the sample has missed some rows. Then returns True."""
        if self.solved or self.sampled is None or not beyond > self.spare:
            return False
        cdef Scope scope = open_scope(&self.lloyd.centers.rows.run.arena)
        self.lloyd.centers.rounded = False
        self.whole.swapper.allocate()
        self.whole.improve(RESCUE_ROUNDS, 0)
        close_scope(&scope)
        return True

    cdef bint called_off(self) noexcept nogil:
        return self.whole.called_off or (self.sampled is not None and self.sampled.called_off)


cdef int on_sample(Search search, Rounds rounds, Centers centers) except -1 nogil:
    cdef Scope scope = open_scope(&centers.rows.run.arena)
    cdef int64_t size = rounds.centers.rows.n, row
    cdef int32_t* labels = <int32_t*>take(scope.memory, size, sizeof(int32_t))
    cdef double* raw = <double*>take(scope.memory, size, sizeof(double))
    cdef int c
    rounds.share = draw_sample(rounds.centers.rows, centers.rows) / unit_weight(centers.rows)
    rounds.centers.allocate(centers.k)
    rounds.lloyd.allocate()
    rounds.swapper.allocate()
    explore(search, rounds, labels)

    search.spare = cost_of(centers.rows.metric, rounds.swapper.price_mergers()) * rounds.share
    measure_labelled(rounds.centers.rows, &rounds.centers.points, labels, raw)
    search.reach = 1e-300
    for row in range(size):
        search.reach = max(search.reach, 2 * raw[row])
    centers.rounded = False
    for c in range(centers.k):
        centers.place(c, center_at(rounds.centers, c))
    close_scope(&scope)
    return 0


cdef int explore(Search search, Rounds rounds, int32_t* labels) except -1 nogil:
    cdef int64_t n = rounds.centers.rows.n
    cdef int k = rounds.centers.k
    cdef double work = <double>n * k * (rounds.centers.rows.longest + 4)
    cdef double count = (search.effort.rounds * search.lloyd.centers.rows.n / n
                         + search.effort.small_rounds * min(<double>k * k, SMALL_ROUNDS_WORK / work))
    if search.known is None:
        rounds.seed(labels)
    else:
        extend(search.known, rounds, rounds.swapper.splitter, labels)
        count /= 2  # the earlier fit has done the rest
    if count < 1 and rounds is search.whole and n > SMALL_INPUT_ROWS:
        return 0
    return rounds.improve(max(<int64_t>count, 1), 1 + k // FIRST_SWAPS)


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
