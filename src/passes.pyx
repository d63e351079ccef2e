"""An online fit: passes over all rows, in one order, until a pass changes no label."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from .arena cimport Scope, close_scope, memory_of, open_scope, take
from .lloyd cimport CALLED_OFF, STABLE, UNFINISHED
from .progress cimport report
from .repair cimport find_donors
from .rows cimport Rows, weight_of
from .run cimport heed


cdef int run_passes(Online online, Lloyd lloyd, bint shuffle, int32_t* labels) except -1 nogil:
    """Returns the Ending. `lloyd` lends its limit and listener, and makes the last labelling."""
    cdef Scope scope = open_scope(&online.rows.run.arena)
    cdef int64_t* members = <int64_t*>take(scope.memory, 2 * <int64_t>online.centers.k, sizeof(int64_t))
    cdef int64_t passes = 0, moved
    cdef int ending = UNFINISHED, c
    if shuffle:
        shuffle_rows(online.rows)
    memset(labels, -1, online.rows.n * sizeof(int32_t))
    for c in range(online.centers.k):
        online.counts[c], online.lengths[c] = 0, 1
    while ending == UNFINISHED and passes < lloyd.max_iter:
        passes += 1
        moved = online.learn(labels)
        if fill_empty(online, labels, members) == 0 and moved == 0:
            ending = STABLE
        if lloyd.listener is not None and report(lloyd.listener, b"online", passes, moved, online.centers, labels):
            ending = CALLED_OFF
    online.rows.unselect()
    close_scope(&scope)

    lloyd.allocate()
    lloyd.start(labels)
    lloyd.assign()
    for c in range(online.centers.k):
        if lloyd.tally.counts[c].members == 0:  # about to be moved, so it keeps nothing of its past
            online.counts[c], online.lengths[c] = 0, 1
    lloyd.fill_all()
    for c in range(online.centers.k):
        if online.counts[c] == 0:
            online.counts[c] = lloyd.tally.weight(c)
    lloyd.n_iter = passes
    return ending


cdef int shuffle_rows(Rows rows) except -1 nogil:
    """Puts the rows in a random order until the scope is closed."""
    cdef int64_t* order = <int64_t*>take(memory_of(&rows.run.arena, <void*>rows, sizeof(Rows)), rows.n, sizeof(int64_t))
    cdef int64_t i, other
    for i in range(rows.n):  # Fisher and Yates, inside out
        other = min(i, <int64_t>(rows.run.uniform() * (i + 1)))
        order[i] = order[other] if other < i else i
        order[other] = i
        heed(rows.run, i)
    rows.select(order, rows.n)
    return 0


cdef int fill_empty(Online online, int32_t* labels, int64_t* members) except -1 nogil:
    """Starts each center that won no row in this pass afresh, on a far row. Returns how many there were."""
    cdef int64_t* donor = members + online.centers.k
    cdef int64_t row
    cdef int empty = 0, c
    memset(members, 0, online.centers.k * sizeof(int64_t))
    for row in range(online.rows.n):
        members[labels[row]] += weight_of(online.rows, row) > 0
        heed(online.rows.run, row)
    for c in range(online.centers.k):
        empty += members[c] == 0
    if empty:
        empty = find_donors(online.centers, labels, members, donor)
    for c in range(online.centers.k if empty else 0):
        if donor[c] >= 0:
            online.rows.read(0, donor[c], online.points)
            online.counts[c], labels[donor[c]] = 0, c
            online.absorb(c, online.points, weight_of(online.rows, donor[c]), NULL)
    return empty
