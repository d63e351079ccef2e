"""Lloyd's algorithm: give each row its nearest center, move each center to the middle of its rows, and repeat."""

cimport cython

from .arena cimport Memory, memory_of, take
from .assign cimport REPEATED, assigner_for
from .progress cimport report
from .remote cimport fetch_farthest, sweep_remotely
from .repair cimport find_donors
from .stopping cimport can_cycle, close_enough, has_cycled
from .tuning cimport MOMENTUM_ITERATIONS
from .update cimport updater_for


cdef Lloyd lloyd_for(Centers centers, int k):
    cdef Lloyd lloyd = Lloyd.__new__(Lloyd)
    lloyd.centers = centers
    lloyd.tally = Tally.__new__(Tally)
    lloyd.tally.rows = centers.rows
    lloyd.assigner = assigner_for(centers, k, centers.rows.n, REPEATED, lloyd.tally)
    lloyd.updater = updater_for(centers, lloyd.tally)
    return lloyd


@cython.final
@cython.no_gc
cdef class Lloyd:
    cdef int gain_momentum(self) except -1:
        if not can_cycle(self.updater):
            self.momentum = Momentum.__new__(Momentum)
            self.momentum.updater = self.updater
        return 0

    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Lloyd))
        self.tally.allocate(self.centers.k)
        self.assigner.allocate(1)
        self.updater.allocate()
        if self.momentum is not None:
            self.momentum.allocate()
        if self.transport is not None:
            self.transport.allocate()
        self.members = <int64_t*>take(memory, 2 * <int64_t>self.centers.k, sizeof(int64_t))
        self.donor = self.members + self.centers.k
        return 0

    cdef int start(self, int32_t* labels) except -1 nogil:
        """The centers are new."""
        self.n_iter, self.stopping.typical = 0, 0
        self.assigner.restart(labels, 0, self.centers.rows.n)
        if self.limited:
            self.transport.restart(labels)
        return self.tally.clear()

    cdef int run(self, bint to_float32) except -1 nogil:
        """Returns the Ending. Whichever it is, the labels belong to the centers, and no cluster is needlessly empty."""
        cdef int ending = iterate(self)
        if to_float32 and self.centers.round_to_float32(self.updater.scratch[0]) and ending == STABLE:
            # Centers are kept in float64 as long as possible. If rounding them moves a row, go on with rounded ones.
            if self.assign():
                self.updater.update(self.assigner.labels)
                ending = iterate(self)
        if ending != STABLE:
            self.assign()
        self.fill_all()
        return ending

    cdef int descend(self, Pace pace) except -1 nogil:
        """Iterations that are neither counted nor reported. They end with each center in the middle of its rows."""
        cdef Stopping stopping = Stopping(shift=0, share=pace.least_gain, typical=0, seen=NULL, room=0)
        cdef double cooling = max(2 * (pace.momentum - 1), 0)
        cdef int64_t moved = 0, done
        for done in range(pace.iterations):
            if step(self, &stopping, pace.momentum - cooling * done / pace.iterations, done, &moved) != UNFINISHED:
                break
        return 0

    cdef int64_t assign(self) except -1 nogil:
        """Returns how many rows of positive weight have changed cluster."""
        if self.remote is not None:
            return sweep_remotely(self.remote, self.centers, self.tally)
        if self.limited:
            self.transport.sweep()
        else:
            self.assigner.sweep()
        return self.tally.merge()

    cdef int fill_all(self) except -1 nogil:
        """Puts the centers of empty clusters on far rows and labels again, until none is empty or no row can help."""
        cdef double* point = self.updater.scratch[0]
        cdef int c
        while choose_donors(self):
            for c in range(self.centers.k):
                if self.donor[c] >= 0:
                    self.centers.rows.read(0, self.donor[c], point)
                    self.centers.move(c, point)
            self.assign()
        return 0


cdef int iterate(Lloyd lloyd) except -1 nogil:
    cdef int64_t first = lloyd.n_iter, moved = 0
    cdef int ending = UNFINISHED
    while ending == UNFINISHED and lloyd.n_iter < lloyd.max_iter:
        ending = step(lloyd, &lloyd.stopping, lloyd.push, lloyd.n_iter - first, &moved)
        lloyd.n_iter += 1
        if lloyd.listener is not None and report(lloyd.listener, b"lloyd", lloyd.n_iter, moved, lloyd.centers,
                                                 lloyd.assigner.labels):
            return CALLED_OFF
        if ending == UNFINISHED and can_cycle(lloyd.updater):
            if has_cycled(&lloyd.stopping, lloyd.updater, lloyd.n_iter - first,
                          memory_of(&lloyd.centers.rows.run.arena, <void*>lloyd, sizeof(Lloyd))):
                break
        if ending == UNFINISHED and lloyd.n_iter - first == lloyd.enough:
            return CLOSE
    return ending


cdef int step(Lloyd lloyd, Stopping* stopping, double push, int64_t done, int64_t* moved) except -1 nogil:
    """One iteration, after `done` others in a row. Returns the Ending, which is UNFINISHED if more should follow."""
    if push > 0 and lloyd.momentum is not None and 0 < done < MOMENTUM_ITERATIONS and not lloyd.centers.rounded:
        lloyd.momentum.push(push if done > 1 else 0)  # the first step is a jump, not a trend
    moved[0] = lloyd.assign()
    cdef bint refilled = fill_empty(lloyd)
    if not (lloyd.updater.update(lloyd.assigner.labels) or refilled):
        return STABLE
    return CLOSE if not refilled and close_enough(stopping, lloyd.updater, lloyd.assigner.labels) else UNFINISHED


cdef int fill_empty(Lloyd lloyd) except -1 nogil:
    """Hands each empty cluster a far row, ahead of the update. Returns whether any got one."""
    cdef int c
    if not choose_donors(lloyd):
        return False
    for c in range(lloyd.centers.k):
        if lloyd.donor[c] >= 0:
            lloyd.assigner.relabel(lloyd.donor[c], c)
    lloyd.tally.merge()
    return True


cdef int choose_donors(Lloyd lloyd) except -1 nogil:
    cdef int c
    if not lloyd.tally.empty:
        return 0
    if lloyd.remote is not None:
        fetch_farthest(lloyd.remote, lloyd.centers)
    for c in range(lloyd.centers.k):
        lloyd.members[c] = lloyd.tally.counts[c].members
        if lloyd.limited:  # a cluster gives up only the rows that it has beyond its least
            lloyd.members[c] = min(lloyd.members[c], 1 + lloyd.tally.counts[c].rows - lloyd.transport.least[c])
    return find_donors(lloyd.centers, lloyd.assigner.labels, lloyd.members, lloyd.donor)
