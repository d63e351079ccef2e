"""An online fit: passes over all rows, always in one order, until a pass changes no label."""

from libc.string cimport memset

from ..data.reader cimport read_row
from ..data.rows cimport Rows, subset, weight_of
from ..data.sample cimport random_order
from ..lloyd.lloyd cimport CANCELLED, CONVERGED, UNFINISHED
from ..lloyd.progress cimport report
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.context cimport begin_phase, poll_interrupt, reach_step
from ..update.empty_clusters cimport find_donors


cdef int run_epochs(Online online, Sweep sweep, Epochs* epochs, object listener, int32_t* labels) except -1 nogil:
    """Returns the Ending. `sweep` makes the last labelling, from the final centers."""
    cdef Scope scope = open_scope(&online.context.arena)
    cdef int64_t* members = <int64_t*>alloc(scope.memory, 2 * <int64_t>online.centers.k, sizeof(int64_t))
    cdef Rows rows = sweep.rows[0]
    cdef int64_t* order
    cdef int64_t moved
    cdef int ending = UNFINISHED, c
    if epochs.shuffle:
        order = <int64_t*>alloc(scope.memory, rows.n, sizeof(int64_t))
        random_order(online.context, rows.n, order)
        rows = subset(sweep.rows, order, rows.n)
    online.allocate(&rows, epochs.counts, epochs.lengths)
    memset(labels, -1, rows.n * sizeof(int32_t))
    for c in range(online.centers.k):
        epochs.counts[c], epochs.lengths[c] = 0, 1
    begin_phase(online.context, b"iterating", epochs.max_epochs, rows.n)
    while ending == UNFINISHED and epochs.done < epochs.max_epochs:
        reach_step(online.context, epochs.done)
        epochs.done += 1
        moved = online.learn(labels)
        if restart_empty(online, labels, members) == 0 and moved == 0:
            ending = CONVERGED
        if listener is not None and report(listener, b"online", epochs.done, online.inertia(labels), moved, online.centers):
            ending = CANCELLED
    close_scope(&scope)

    begin_phase(online.context, b"labelling", 1, rows.n)
    sweep.allocate()
    sweep.start(labels)
    sweep.assign()
    for c in range(online.centers.k):
        if sweep.stats.counts[c].members == 0:  # this center is about to be moved, so it keeps nothing of its past
            epochs.counts[c], epochs.lengths[c] = 0, 1
    sweep.remove_empty_clusters()
    for c in range(online.centers.k):
        if epochs.counts[c] == 0:
            epochs.counts[c] = sweep.stats.weight(c)
    return ending


cdef int restart_empty(Online online, int32_t* labels, int64_t* members) except -1 nogil:
    """Starts each center that won no row in this pass afresh, on a far row. Returns how many it has moved.

    `members` is scratch, with room for two values a center.
    """
    cdef int64_t* donor = members + online.centers.k
    cdef int64_t row
    cdef int found = 0, c
    memset(members, 0, online.centers.k * sizeof(int64_t))
    for row in range(online.rows.n):
        members[labels[row]] += weight_of(online.rows, row) > 0
        poll_interrupt(online.context, row)
    for c in range(online.centers.k):
        found += members[c] == 0
    if found == 0:
        return 0
    found = find_donors(online.context, online.rows, online.centers, labels, members, donor)
    for c in range(online.centers.k):
        if donor[c] >= 0:
            read_row(online.context, online.rows, 0, donor[c], online.points)
            online.counts[c], labels[donor[c]] = 0, c
            online.absorb(c, online.points, weight_of(online.rows, donor[c]), NULL)
    return found
