"""A window for tests: on the screens' bounds, to hold against the true distances, and on the arena. Fits never use it."""

from libc.stdint cimport int32_t, int64_t

from .arena cimport Scope, close_scope, is_sanitized, memory_of, open_scope, zeros
from .assign cimport Assigner
from .block cimport Block
from .centers cimport Centers, centers_for
from .kernels cimport KM_STAMPS, KM_TILE, km_group
from .lloyd cimport Lloyd, lloyd_for
from .metric cimport metric_named
from .rows cimport Rows, borrow, borrow_points, number_of
from .run cimport Run, new_run
from .survey cimport survey

import numpy as np


def follow(X, path, str metric, divisors=None):
    """Sweeps once for each set of centers in `path`, and lists what is known after each sweep.

    That is: the labels; `seen`, `upper` and `lower` from the tile screen's kernel; each row's `margin`; and, where the int8
    screen holds the row instead, its `own` bound and a bound for each of the `others`. NaN stands for no bound.
    `screen` names the first screen, and `regions` is the number of origins that it works from.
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


cdef class Keeper:
    cdef char* own
    cdef char* derived
    cdef char* lent


def outlive_scope(str how):
    """Lets an object take memory in a scope, closes that, and returns whether the object still has any pointer.

    With `how` "read" it also reads the released memory, and with "lend" it gives the object a pointer to keep from before
    its snapshot. AddressSanitizer's build must end the process for both; any other build refuses to try.
    """
    cdef Run run = new_run(1, 0)
    cdef Keeper keeper = Keeper()
    if how != "own" and not is_sanitized():
        raise RuntimeError("only a build with AddressSanitizer can try this safely")
    cdef Scope scope = open_scope(&run.arena)
    cdef char* local = <char*>zeros(scope.memory, 8, 1)
    if how == "lend":
        keeper.lent = local
    keeper.own = <char*>zeros(memory_of(&run.arena, <void*>keeper, sizeof(Keeper)), 8, 1)
    keeper.derived = keeper.own + 4
    close_scope(&scope)
    return local[0] if how == "read" else keeper.own != NULL or keeper.derived != NULL


def sanitized():
    return is_sanitized()


cdef dict ranked(Assigner assigner):
    cdef Rows rows = assigner.rows
    cdef int32_t[::1] seen = np.zeros(rows.n, np.int32)
    cdef float[:, ::1] bounds = np.full((2, rows.n), np.nan, np.float32)
    cdef int32_t label[KM_TILE]
    cdef float upper[KM_TILE]
    cdef float lower[KM_TILE]
    cdef Block block
    cdef int64_t place, count, row, i
    rows.select(assigner.order, rows.n)
    for region in range(assigner.regions):
        assigner.enter(region)
        assigner.tiles.refresh()
        place = assigner.start
        while place < assigner.stop:
            block.thread, block.index = 0, place // assigner.block_size
            block.start = block.index * assigner.block_size
            block.count = min(assigner.block_size, assigner.stop - block.start)
            count = min(min(<int>KM_TILE, rows.capacity), block.start + block.count - place)
            if assigner.tiles.words is not None and assigner.tiles.words.holds(&block):
                assigner.tiles.words.rank(&block, NULL, place - block.start, count, assigner.tiles.scratch.tile, label,
                                          upper, lower)
            else:
                rows.run.kernels.rank(rows.fetch(0, place, NULL, count), &assigner.frame.packing, &assigner.tiles.tiled,
                                      assigner.tiles.scratch.tile, label, upper, lower)
            for i in range(count):
                row = number_of(rows, place + i)
                seen[row], bounds[0, row], bounds[1, row] = label[i], upper[i], lower[i]
            place += count
    rows.unselect()
    lengths = np.asarray(bounds, np.float64) / assigner.frame.gain
    return {"seen": np.asarray(seen), "upper": lengths[0], "lower": lengths[1], "regions": assigner.regions,
            "screen": screen_of(assigner)}


cdef str screen_of(Assigner assigner):
    if assigner.cells is not None and assigner.cells.block_size:
        return "cell"
    if assigner.groups is not None:
        return "int8"
    return "int16" if assigner.tiles.words is not None and assigner.tiles.words.codes != NULL else "float32"


cdef dict kept(Assigner assigner):
    cdef int64_t n = assigner.rows.n, size = assigner.block_size, place, row, group
    cdef double gain = assigner.frame.gain
    cdef double[::1] margin = np.full(n, np.nan), own = np.full(n, np.nan)
    cdef double[:, ::1] others = np.full((n, assigner.centers.k), np.nan)
    cdef int c
    for region in range(assigner.regions if assigner.bound != NULL else 0):
        assigner.enter(region)
        for place in range(assigner.start, assigner.stop):
            row = place if assigner.order == NULL else assigner.order[place]
            if not assigner.states[place // size].by_groups:
                margin[row] = assigner.bound[place] / gain
                continue
            own[row] = assigner.bound[place] / gain
            for c in range(assigner.centers.k):
                group = place // size * assigner.groups.panels.count + assigner.groups.panels.group_of[c]
                if c != assigner.labels[row]:
                    others[row, c] = present(assigner.groups.lower[group * assigner.groups.pitch + place % size],
                                             &assigner.groups.panels.groups[assigner.groups.panels.group_of[c]]) / gain
    return {"margin": np.asarray(margin), "own": np.asarray(own), "others": np.asarray(others)}


cdef double present(float bound, const km_group* group):
    cdef int stamp = (<int32_t*>&bound)[0] & (KM_STAMPS - 1)
    return bound - (group.decay[stamp] if stamp != group.stamp else 0)
