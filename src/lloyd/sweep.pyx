"""The assignment step, as Lloyd's algorithm sees it. A sweep labels all rows, and keeps the clusters' statistics up to date.

LocalSweep gives rows in memory their nearest center. DistributedSweep has workers do so. SizeLimitedSweep, in balanced/,
finds the cheapest labels within limits. This class also fills empty clusters, in the same way for all three.
"""

cimport cython
from libc.stdint cimport uint64_t

from ..data.reader cimport read_row
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport hash64
from ..runtime.context cimport poll_interrupt
from ..update.cluster_stats cimport Moves, new_cluster_stats
from ..update.empty_clusters cimport find_donors


@cython.no_gc
cdef class Sweep:
    cdef int set_up(self, Context context, Centers centers, const Rows* rows) except -1:
        self.context, self.centers, self.rows = context, centers, rows
        self.stats = new_cluster_stats(context, rows, centers.k)
        return 0

    cdef void keep_bounds(self, bint keeps) noexcept nogil:
        """A hint, before `allocate`, on whether there will be more than one sweep. Without bounds the first is faster."""

    cdef int allocate(self) except -1 nogil:
        return self.stats.allocate()

    cdef int place_at_means(self, const int32_t* labels) except -1 nogil:
        """Places each center at the exact mean of the rows with its label or, if there are none, on some labelled row.

        Some rows may have the label -1, and those of weight 0 must. `start` must follow.
        """
        cdef Scope scope = open_scope(&self.context.arena)
        cdef double* point = <double*>alloc(scope.memory, self.rows.stride, sizeof(double))
        cdef int64_t row
        cdef int c
        self.stats.allocate()
        self.stats.clear()
        self.stats.record_labels(NULL, labels)
        self.stats.merge()
        self.centers.stop_rounding()
        for c in range(self.centers.k):
            if not self.stats.mean(c, point):
                row = hash64(c) % <uint64_t>self.rows.n  # a random number would let a listener's reports change the result
                while labels[row] < 0:
                    row = (row + 1) % self.rows.n
                read_row(self.context, self.rows, 0, row, point)
            self.centers.place(c, point)
            poll_interrupt(self.context, c)
        close_scope(&scope)
        return 0

    cdef int start(self, int32_t* labels) except -1 nogil:
        """Forgets all labels, after the centers have been placed anew. `labels` has room for the rows in memory."""
        self.labels = labels
        return self.stats.clear()

    cdef int64_t assign(self) except -1 nogil:
        """Labels all rows from the present centers. Returns how many rows of positive weight have changed cluster."""
        return self.stats.merge()

    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil:
        """Puts one of `rows` into another cluster, until the next `assign`. Merge the statistics before reading them."""
        cdef int32_t first = 0, left = self.labels[row]
        self.labels[row] = label
        self.stats.record(0, Moves(self.rows, row, 1, &first, &left, &label))

    cdef void regroup(self) noexcept nogil:
        """A hint that the centers now lie near the places where they will stay."""

    cdef int sum_costs(self, double threshold, Costs* costs) except -1 nogil:
        """Finds the costs of all rows under the present centers. A `threshold` of 0 asks for the inertia alone."""
        return sum_costs(self.context, self.rows, &self.centers.points, self.labels, threshold, costs)

    cdef double inertia(self) except -1 nogil:
        cdef Costs costs
        self.sum_costs(0, &costs)
        return costs.inertia

    cdef int gather_far_rows(self, int64_t count, bint weighted) except -1 nogil:
        """Makes sure that `rows` has the `count` rows that are farthest from their centers, until the next `assign`.

        With `weighted`, the rows are ranked by their costs times their weights.
        """
        return 0

    cdef int64_t min_size(self, int cluster) noexcept nogil:
        """The number of rows that a cluster must keep."""
        return 0

    cdef int fill_empty_clusters(self, bint by_center) except -1 nogil:
        """Gives each empty cluster a far row, and returns how many got one.

        The row changes cluster, and an update must follow. With `by_center` the center moves onto the row instead, and
        `assign` must follow.
        """
        if not self.stats.n_empty:
            return 0
        self.gather_far_rows(2 * <int64_t>self.centers.k, False)  # with spares, since `find_donors` passes some over
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int64_t* members = <int64_t*>alloc(scope.memory, 2 * <int64_t>self.centers.k, sizeof(int64_t))
        cdef int64_t* donor = members + self.centers.k
        cdef double* point = <double*>alloc(scope.memory, 2 * self.rows.stride, sizeof(double))  # `move` needs two
        cdef int c
        for c in range(self.centers.k):  # `find_donors` takes all but one of these, which keeps the minimum size
            members[c] = min(self.stats.counts[c].members, 1 + self.stats.counts[c].rows - self.min_size(c))
        cdef int found = find_donors(self.context, self.rows, self.centers, self.labels, members, donor)
        for c in range(self.centers.k):
            if donor[c] >= 0 and by_center:
                read_row(self.context, self.rows, 0, donor[c], point)
                self.centers.move(c, point)
            elif donor[c] >= 0:
                self.relabel(donor[c], c)
        self.stats.merge()
        close_scope(&scope)
        return found

    cdef int remove_empty_clusters(self) except -1 nogil:
        """Moves the centers of empty clusters onto far rows and labels again, until none is empty or no row can help."""
        while self.fill_empty_clusters(True):
            self.assign()
        return 0
