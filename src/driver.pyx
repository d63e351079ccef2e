"""Lloyd's algorithm for rows that are elsewhere."""

from libc.stdint cimport int32_t

from .centers cimport Centers, centers_for
from .fit cimport Settings
from .lloyd cimport CLOSE, STABLE, Lloyd, lloyd_for
from .remote cimport Extent, span_whole
from .rows cimport Rows, borrow, borrow_points, gives_float32
from .run cimport new_run
from .seeding cimport Seeder, seeder_for

import numpy as np


def iterate(Settings settings, remote, start, scale, Extent whole, double shift, bint searched):
    """Returns the fitted attributes that do not come from the last sweep, and the number of empty clusters."""
    cdef Rows rows = borrow(remote.rows, settings.metric, None)
    cdef int32_t[::1] labels = remote.labels
    cdef bint float32 = gives_float32(rows)
    cdef int k = settings.k, c
    rows.run = new_run(1, 0)
    rows.weigh(remote.weights)
    borrow_points(start, rows, scale)
    cdef Centers centers = centers_for(rows)
    cdef Seeder seeder = seeder_for(centers, start)
    cdef Lloyd lloyd = lloyd_for(centers, k)
    settings.pace(lloyd, whole.rows, searched)
    lloyd.remote, lloyd.stopping.shift, centers.by_value = remote, shift, searched
    if searched:
        lloyd.gain_momentum()

    rows.open()
    span_whole(rows, whole)
    centers.allocate(k)
    seeder.allocate()
    seeder.seed(0, NULL)
    lloyd.allocate()
    lloyd.start(&labels[0])
    cdef int ending = lloyd.run(float32)

    cdef double[:, ::1] values = np.empty((k, rows.d))
    centers.export(&values[0, 0], False)
    return {
        "cluster_centers_": np.asarray(values, np.float32 if float32 else np.float64),
        "cluster_sizes_": np.array([lloyd.tally.counts[centers.order[c]].rows for c in range(k)], np.int64),
        "cluster_weights_": np.array([lloyd.tally.weight(centers.order[c]) for c in range(k)]),
        "n_iter_": lloyd.n_iter,
        "converged_": ending == STABLE or ending == CLOSE,
    }, lloyd.tally.empty
