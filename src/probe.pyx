"""A window on the screens' bounds, so that tests can hold them against the true distances. Fits never use it."""

from libc.stdint cimport int32_t, int64_t

from .assign cimport Assigner
from .block cimport Block
from .centers cimport Centers, centers_for
from .kernels cimport KM_STAMPS, KM_TILE, km_group
from .lloyd cimport Lloyd, lloyd_for
from .metric cimport metric_named
from .rows cimport Rows, borrow, borrow_points
from .run cimport new_run
from .survey cimport survey

import numpy as np


def follow(X, path, str metric, divisors=None):
    """Sweeps once for each set of centers in `path`, and lists what is known after each sweep.

    That is: the labels; `seen`, `upper` and `lower` from the tile screen's kernel; each row's `margin`; and, where the int8
    screen holds the row instead, its `own` bound and a bound for each of the `others`. NaN stands for no bound.
    """
    cdef Rows rows = borrow(X, metric_named(metric, True), None)
    cdef Rows start = borrow_points(path[0], rows, divisors)
    cdef Centers centers = centers_for(rows)
    rows.run = start.run = new_run(1, 0)
    cdef Lloyd lloyd = lloyd_for(centers, start.n)
    labels = np.empty(rows.n, np.int32)
    cdef int32_t[::1] label_view = labels
    cdef double[:, ::1] points = np.zeros((2, rows.stride))
    rows.open()
    start.open()
    survey(rows)
    centers.allocate(start.n)
    centers.load(start, 0)
    lloyd.allocate()
    lloyd.start(&label_view[0])
    steps = []
    for values in path:
        for c in range(start.n):
            np.asarray(points)[0, :rows.d] = values[c]
            centers.move(c, &points[0, 0])
        lloyd.assign()
        published = np.array(<double[:start.n, :rows.stride]>centers.published)[:, :rows.d]
        steps.append({"centers": published, "labels": labels.copy(), **ranked(lloyd.assigner), **kept(lloyd.assigner)})
    return steps


cdef dict ranked(Assigner assigner):
    cdef Rows rows = assigner.rows
    cdef int32_t[::1] seen = np.empty(rows.n + KM_TILE, np.int32)
    cdef float[:, ::1] bounds = np.zeros((2, rows.n + KM_TILE), np.float32)
    cdef Block block
    cdef int64_t row, count
    assigner.tiles.refresh()
    for row in range(0, rows.n, 32):
        block.index = row // assigner.block_size
        block.start, count = block.index * assigner.block_size, min(32, rows.n - row)
        if assigner.tiles.words is not None and assigner.tiles.words.holds(&block):
            assigner.tiles.words.rank(&block, NULL, row - block.start, count, assigner.tiles.scratch.tile, &seen[row],
                                      &bounds[0, row], &bounds[1, row])
        else:
            rows.run.kernels.rank(rows.fetch(0, row, NULL, count), &assigner.frame.packing, &assigner.tiles.tiled,
                                  assigner.tiles.scratch.tile, &seen[row], &bounds[0, row], &bounds[1, row])
    upper, lower = np.asarray(bounds, np.float64)[:, :rows.n] / assigner.frame.gain
    return {"seen": np.asarray(seen)[:rows.n], "upper": upper, "lower": lower}


cdef dict kept(Assigner assigner):
    cdef int64_t n = assigner.rows.n, size = assigner.block_size, row, group
    cdef double gain = assigner.frame.gain
    cdef double[::1] margin = np.full(n, np.nan), own = np.full(n, np.nan)
    cdef double[:, ::1] others = np.full((n, assigner.centers.k), np.nan)
    cdef int c
    for row in range(n if assigner.bound != NULL else 0):
        if not assigner.states[row // size].by_groups:
            margin[row] = assigner.bound[row] / gain
            continue
        own[row] = assigner.bound[row] / gain
        for c in range(assigner.centers.k):
            group = row // size * assigner.groups.panels.count + assigner.groups.panels.group_of[c]
            if c != assigner.labels[row]:
                others[row, c] = present(assigner.groups.lower[group * assigner.groups.pitch + row % size],
                                         &assigner.groups.panels.groups[assigner.groups.panels.group_of[c]]) / gain
    return {"margin": np.asarray(margin), "own": np.asarray(own), "others": np.asarray(others)}


cdef double present(float bound, const km_group* group):
    cdef int stamp = (<int32_t*>&bound)[0] & (KM_STAMPS - 1)
    return bound - (group.decay[stamp] if stamp != group.stamp else 0)
