"""The exact optimum for one column: the cheapest k - 1 cuts between its sorted values.

A table of every cut at every position would be slow, so it is made from coarse to fine. Positions are gathered into cells,
and the values inside a cut's cell are left out, so that the table gives lower bounds on the true costs. If a cell's bounds
from both ends add up to more than a known solution, it cannot hold that cut, and the next, finer table omits it.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

from ..data.metric cimport uses_medians
from ..runtime.arena cimport Memory, Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.context cimport begin_phase, poll_interrupt, reach_step
from ..runtime.tuning cimport MAX_TABLE_ENTRIES, MEDIAN_SLOWNESS
from .monotone_search cimport CutCell, Layer, LayerStep, best_step, next_layer
from .segment_cost cimport Segments, index_segments, moments_between, segment_center, segment_cost, segment_weight
from .sorted_column cimport sort_column

cdef enum:
    COARSEST = 8  # the first table has about this many cells for each cluster
    FINER = 4  # each later table has this many times more
    ROUGH_SLACK = 5  # a grid that was laid for this many times the cost still has over four cells for each cluster
    TABLE_EXCESS = 4  # a table may turn out this many times larger than the limit on its estimate

cdef extern from *:
    # This is far more than the relative rounding error of a sum of costs, so the optimum is never omitted.
    const double COST_SLACK "1e-9"


# Cut j lies before value cuts[j]. Cuts 0 and k are the column's ends.
cdef struct Problem:
    Segments segments
    int k
    int64_t* low  # the first and the last position that each cut can still have
    int64_t* high
    int64_t* cuts  # of the last table's cheapest path
    double bound  # the cost of the best solution known


cdef struct Table:
    int64_t* starts  # of each cell, and of one past the last
    int64_t count
    CutCell* cells
    Layer* layers


cdef int place_optimum(Context context, Centers centers, bint roughly) except -1 nogil:
    """Puts the centers at the optimum. Returns False instead, and leaves them alone, if the table would be too large.

    If it is to be found only `roughly`, the cuts come from the first table whose cells suit the costs.
    """
    cdef Scope scope = open_scope(&context.arena)
    cdef double* point = <double*>alloc_zeroed(scope.memory, centers.points.stride, sizeof(double))
    cdef Problem problem
    cdef int64_t start
    cdef int c
    sort_column(context, centers.rows, &problem.segments.column, scope.memory)
    problem.segments.median = uses_medians(centers.rows.metric)
    problem.k = min(<int64_t>centers.k, problem.segments.column.count)
    cdef bint solved = solve(&problem, roughly, context, scope.memory)
    centers.stop_rounding()
    if solved:
        for c in range(centers.k):  # with fewer distinct values than centers, the last center is repeated
            if c < problem.k:
                start = min(problem.cuts[c], problem.segments.column.count - 1)
                point[0] = segment_center(&problem.segments, start, max(problem.cuts[c + 1], start + 1))
            centers.place(c, point)
    close_scope(&scope)
    return solved


cdef int solve(Problem* problem, bint roughly, Context context, Memory* memory) except -1 nogil:
    cdef int64_t count = problem.segments.column.count, k = problem.k, j
    cdef double fineness = COARSEST, before
    cdef Scope scope
    cdef Table table
    cdef bint exact
    # The last table has about 2 k sqrt(k count) entries, or all of them.
    if min(<double>k * (count - k + 1), 2 * k * sqrt(<double>k * count)) > max_entries(problem):
        return False
    index_segments(&problem.segments, context, memory)
    problem.low = <int64_t*>alloc(memory, 3 * (k + 1), sizeof(int64_t))
    problem.high, problem.cuts = problem.low + k + 1, problem.low + 2 * (k + 1)
    for j in range(k + 1):
        problem.low[j], problem.high[j], problem.cuts[j] = j, count - k + j, j * count // k
    problem.high[0], problem.low[k], problem.bound = 0, count, INFINITY
    update_bound(problem)
    while problem.bound > 0:
        scope, before = open_scope(&context.arena), problem.bound
        exact = lay_grid(problem, &table, fineness, context, scope.memory)
        if not forward(problem, &table, context, scope.memory):
            return False
        update_bound(problem)
        # If the bound has more than halved, this table's rounding errors were on the scale of a far worse solution.
        if (exact and 2 * problem.bound >= before) or (roughly and ROUGH_SLACK * problem.bound >= before):
            break
        backward(problem, &table, context, scope.memory)
        close_scope(&scope)
        fineness = fineness * FINER if 2 * problem.bound >= before else COARSEST
    return True


cdef inline double max_entries(const Problem* problem) noexcept nogil:
    return MAX_TABLE_ENTRIES / (MEDIAN_SLOWNESS if problem.segments.median else 1)


cdef void update_bound(Problem* problem) noexcept nogil:
    """Lowers the bound to the true cost of the present cuts, if that is less."""
    cdef double cost = 0
    cdef int j
    for j in range(problem.k):
        cost += segment_cost(&problem.segments, problem.cuts[j], problem.cuts[j + 1])
    problem.bound = min(problem.bound, cost)


cdef inline double limit_of(const Problem* problem) noexcept nogil:
    return problem.bound * (1 + COST_SLACK)


cdef int lay_grid(const Problem* problem, Table* table, double fineness, Context context, Memory* memory) except -1 nogil:
    """Makes cells of about 1 / fineness of a cluster. Returns whether every cell that can hold a cut is one position."""
    cdef int64_t count = problem.segments.column.count, place = 0, span
    # An even cluster of weight W and width h costs W h^2 / 12, or W h / 4 about its median. A cell may have the W h^2,
    # or the W h, of a part of an average cluster that is `fineness` times lighter and narrower.
    cdef double shape = 4 if problem.segments.median else 12 / fineness
    cdef double max_cost = problem.bound / problem.k / (fineness * fineness) * shape
    cdef bint exact = True
    cdef int j = 0
    # There are count + 1 positions, and `starts` has one entry more than there are cells.
    table.starts, table.count = <int64_t*>alloc(memory, count + 2, sizeof(int64_t)), 0
    while place <= count:
        while problem.high[j] < place:
            j += 1
        table.starts[table.count] = place
        table.count += 1
        poll_interrupt(context, table.count)
        if place < problem.low[j]:
            place = problem.low[j]
            continue
        span = widest_cell(&problem.segments, place, min(problem.high[j], count - 1) - place, max_cost)
        exact &= span == 0
        place += span + 1
    table.starts[table.count] = count + 1
    table.cells = <CutCell*>alloc(memory, table.count, sizeof(CutCell))
    return exact


cdef int64_t widest_cell(const Segments* segments, int64_t place, int64_t room, double max_cost) noexcept nogil:
    """How many values a cell can leave out. Its width is measured between its neighbors, so that no outlier is left out."""
    cdef int64_t span = 0, further = 2
    cdef double width
    while further <= room:
        width = segments.column.values[place + further] - segments.column.values[place - 1]
        if not segment_weight(segments, place, place + further) * width * (1 if segments.median else width) < max_cost:
            break
        span, further = further, further + (further + 1) // 2
    return span


cdef int list_cells(const Problem* problem, Table* table, bint downward, Context context) except -1 nogil:
    cdef CutCell* cells = table.cells
    cdef int64_t last = table.count - 1, i
    for i in range(table.count):
        if downward:
            cells[i].entry, cells[i].exit = table.starts[last - i + 1] - 1, table.starts[last - i]
        else:
            cells[i].entry, cells[i].exit = table.starts[i], table.starts[i + 1] - 1
    for i in range(last):
        cells[i].onward = moments_between(&problem.segments, cells[i].exit, cells[i + 1].exit)
        poll_interrupt(context, i)
    return 0


cdef int64_t cell_of(const Table* table, int64_t place) noexcept nogil:
    cdef int64_t low = 0, high = table.count - 1, middle
    while low < high:
        middle = (low + high + 1) // 2
        if table.starts[middle] <= place:
            low = middle
        else:
            high = middle - 1
    return low


cdef int forward(Problem* problem, Table* table, Context context, Memory* memory) except -1 nogil:
    """Fills the table, and puts the cuts on its cheapest path. Returns False instead if it would be too large."""
    cdef Layer* layers = <Layer*>alloc(memory, problem.k + 1, sizeof(Layer))
    cdef int64_t entries = 0, cell = table.count - 1
    cdef int j
    for j in range(problem.k + 1):
        layers[j] = Layer(cell_of(table, problem.low[j]), cell_of(table, problem.high[j]) + 1, NULL)
        entries += layers[j].end - layers[j].first
    if entries > TABLE_EXCESS * max_entries(problem):
        return False
    table.layers = layers
    layers[0].costs = <double*>alloc(memory, entries, sizeof(double))
    layers[0].costs[0] = 0
    list_cells(problem, table, False, context)
    begin_phase(context, b"optimizing", problem.k, 0)
    for j in range(1, problem.k + 1):
        reach_step(context, j - 1)
        layers[j].costs = layers[j - 1].costs + layers[j - 1].end - layers[j - 1].first
        next_layer(context, LayerStep(&problem.segments, table.cells, &layers[j - 1]), &layers[j], limit_of(problem))
        if layers[j].end == layers[j].first:  # this happens only if costs have underflowed
            return False
    for j in range(problem.k - 1, 0, -1):
        cell = best_step(context, LayerStep(&problem.segments, table.cells, &layers[j]), cell)
        problem.cuts[j] = (table.starts[cell] + table.starts[cell + 1] - 1) // 2
    return True


cdef int backward(Problem* problem, Table* table, Context context, Memory* memory) except -1 nogil:
    """Fills a table from the other end, and narrows each cut's range to the cells that a good enough path goes through."""
    cdef double* room = <double*>alloc(memory, 2 * table.count, sizeof(double))  # for two layers, used in turn
    cdef int64_t last = table.count - 1, first, end, i
    cdef Layer before = Layer(0, 1, room), layer
    cdef const Layer* ahead
    cdef int j
    room[0] = 0
    list_cells(problem, table, True, context)
    for j in range(problem.k - 1, 0, -1):
        ahead = &table.layers[j]
        layer = Layer(max(table.count - ahead.end, before.first), table.count - ahead.first,
                      room + (problem.k - j) % 2 * table.count)
        next_layer(context, LayerStep(&problem.segments, table.cells, &before), &layer, limit_of(problem))
        first, end = layer.end, layer.first
        for i in range(layer.first, layer.end):
            if layer.costs[i - layer.first] + ahead.costs[last - i - ahead.first] <= limit_of(problem):
                first, end = min(first, i), i + 1
        if first >= end:  # this too happens only after underflow
            break
        before = Layer(first, end, layer.costs + first - layer.first)
        problem.low[j] = max(problem.low[j], table.cells[end - 1].exit)
        problem.high[j] = min(problem.high[j], table.cells[first].entry)
    for j in range(1, problem.k):
        problem.low[j] = max(problem.low[j], problem.low[j - 1])
    for j in range(problem.k - 1, 0, -1):
        problem.high[j] = min(problem.high[j], problem.high[j + 1])
    return 0
