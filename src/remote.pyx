"""Tallies that travel. All chunks sum on one grid of limbs, so their tallies add up exactly, in any order.

A `remote` has the rows. Lloyd's algorithm sees only a few of them, in arrays that the remote fills: typical ones after
a sweep, for the stopping rule, and the farthest when a cluster is empty.
"""

from libc.math cimport INFINITY

from .kernels cimport km_digits
from .sums cimport Sums
from .survey cimport survey
from .tally cimport Count

import numpy as np


cdef Extent extent_of(Rows rows) noexcept nogil:
    cdef km_digits weights = km_digits(largest=0, finest=INFINITY)
    if rows.weights is not None:
        weights = rows.weights.digits
    return Extent(rows.n, rows.digits.largest, rows.digits.finest, weights.largest, weights.finest)


cdef void span_whole(Rows rows, Extent whole) noexcept nogil:
    """Call this before a tally is allocated."""
    rows.population, rows.digits = whole.rows, km_digits(largest=whole.largest, finest=whole.finest)
    if rows.weights is not None:
        rows.weights.population = whole.rows
        rows.weights.digits = km_digits(largest=whole.heaviest, finest=whole.lightest)


cdef object limbs_of(Sums* sums, int64_t d):
    """A view, without the padding, which depends on the instruction set."""
    if sums.views == NULL:
        return np.empty((sums.k, 0, 0))
    return np.asarray(<double[:sums.k, :sums.views[0].limbs, :sums.views[0].stride]>sums.views[0].values)[:, :, :d]


cdef tuple export_tally(Tally tally):
    """The tally has one thread's parts."""
    counts = np.array([(tally.counts[c].rows, tally.counts[c].members) for c in range(tally.k)], np.int64)
    return counts, limbs_of(&tally.sums, tally.rows.d).copy(), limbs_of(&tally.weights, 1).copy()


cdef object ranks_of(Centers centers):
    return np.array([centers.rank[c] for c in range(centers.k)])


cdef int sweep_remotely(object remote, Centers centers, Tally tally) except -1 with gil:
    """Returns whether any cluster differs from the last sweep's."""
    cdef double[:, ::1] values = np.empty((centers.k, centers.rows.d))
    cdef int c
    centers.sort()
    centers.export(&values[0, 0], False)
    ranks = ranks_of(centers)
    counts, sums, weights, changed = remote.sweep(np.asarray(values), ranks.argsort())
    limbs_of(&tally.sums, tally.rows.d)[...] = sums[ranks]
    if tally.weights.views != NULL:
        limbs_of(&tally.weights, 1)[...] = weights[ranks]
    for c in range(centers.k):
        tally.counts[c] = Count(counts[centers.rank[c], 0], counts[centers.rank[c], 1], 0, True)
    tally.merge()
    survey(centers.rows)
    return changed


cdef int fetch_farthest(object remote, Centers centers) except -1 with gil:
    remote.show_farthest(ranks_of(centers).argsort())
    survey(centers.rows)
    return 0
