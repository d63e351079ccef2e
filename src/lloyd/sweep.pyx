"""The assignment step, as Lloyd's algorithm sees it. A sweep labels all rows, and keeps the clusters' statistics up to date.

LocalSweep gives rows in memory their nearest center. DistributedSweep has workers do so. SizeLimitedSweep, in balanced/,
finds the cheapest labels within limits. This class also fills empty clusters, in the same way for all three.
"""

cimport cython

from ..data.reader cimport read_row
from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..update.cluster_stats cimport Moves, new_cluster_stats
from ..update.empty_clusters cimport find_donors


@cython.no_gc
cdef class Sweep:
    cdef int set_up(self, Context context, Centers centers, const Rows* rows) except -1:
        self.context, self.centers, self.rows = context, centers, rows
        self.stats = new_cluster_stats(context, rows, centers.k)
        return 0

    cdef int allocate(self) except -1 nogil:
        return self.stats.allocate()

    cdef int start(self, int32_t* labels) except -1 nogil:
        """The centers are new, and no row has a cluster. `labels` has room for the rows in memory."""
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
        """The costs of all rows under the present centers."""
        return sum_costs(self.context, self.rows, &self.centers.points, self.labels, threshold, costs)

    cdef int gather_far_rows(self, int64_t count, bint weighted) except -1 nogil:
        """Makes sure that `rows` has the `count` farthest rows until the next `assign`, or with `weighted` the costliest."""
        return 0

    cdef int64_t min_size(self, int cluster) noexcept nogil:
        """The number of rows that a cluster must keep."""
        return 0

    cdef int fill_empty_clusters(self, bint by_center) except -1 nogil:
        """Gives each empty cluster a far row, and returns how many got one.

        The row changes cluster, ahead of an update. Or with `by_center`, the center moves onto the row, ahead of a sweep.
        """
        if not self.stats.n_empty:
            return 0
        self.gather_far_rows(2 * <int64_t>self.centers.k, False)
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int64_t* members = <int64_t*>alloc(scope.memory, 2 * <int64_t>self.centers.k, sizeof(int64_t))
        cdef int64_t* donor = members + self.centers.k
        cdef double* point = <double*>alloc(scope.memory, 2 * self.rows.stride, sizeof(double))
        cdef int c
        for c in range(self.centers.k):  # a cluster gives rows away until it has one of these members left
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
