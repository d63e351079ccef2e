"""Lets tests see the screens' bounds, to compare with the true distances, and try the arena. Fits never use this."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from ..assign.assigner cimport Assigner
from ..assign.float32_screen cimport Estimates
from ..assign.int16_screen cimport Int16Screen
from ..assign.int8_screen cimport Int8Screen
from ..assign.screen cimport Block, Screen
from ..data.centers cimport Centers, new_centers
from ..data.dataset cimport Dataset, borrow, borrow_centers
from ..data.metric cimport metric_named
from ..data.reader cimport fetch
from ..data.rows cimport Rows, input_row
from ..lloyd.local_sweep cimport LocalSweep, new_local_sweep
from ..runtime.arena cimport Scope, alloc_zeroed, close_scope, is_sanitized, memory_of, open_scope
from ..runtime.context cimport Context, new_context
from ..runtime.kernels cimport KM_STAMPS, KM_TILE, km_group
from ..runtime.tuning cimport KDTREE_SWEEPS

import numpy as np


def trace_sweeps(X, path, str metric, divisors=None):
    """Sweeps once for each set of centers in `path`, and lists what is known after each sweep.

    That is: the labels; `seen`, `upper` and `lower` from the float32 or int16 kernel; each row's `margin`; and, where the
    int8 screen holds the row instead, its `own` bound and a bound for each of the `others`. NaN stands for no bound.
    `screen` names the first screen, and `regions` is the number of origins that it works from. `image_width` is 0
    unless the int8 screen starts from images.
    """
    cdef Context context = new_context(1, 0)
    cdef Dataset data = borrow(X, metric_named(metric, True), None, None, divisors)
    cdef Dataset start = borrow_centers(path[0], &data.rows)
    cdef Centers centers = new_centers(context, &data.rows, start.rows.n, False)
    cdef LocalSweep sweep = new_local_sweep(context, centers, KDTREE_SWEEPS)
    cdef int32_t[::1] labels = np.empty(data.rows.n, np.int32)
    cdef double[:, ::1] points = np.zeros((2, data.rows.stride))
    data.open(context)
    data.scan(context)
    centers.load_fixed(&start.rows)
    sweep.allocate()
    sweep.start(&labels[0])
    steps = []
    for values in path:
        for c in range(centers.k):
            np.asarray(points)[0, :data.rows.d] = values[c]
            centers.move(c, &points[0, 0])
        sweep.assign()
        published = np.array(<double[:centers.k, :data.rows.stride]>centers.published)[:, :data.rows.d]
        steps.append(dict(centers=published, labels=np.array(labels), **estimates(sweep.assigner), **bounds(sweep.assigner)))
    return steps


@cython.no_gc
cdef class Owner:
    cdef char* own
    cdef char* derived
    cdef char* lent


def outlive_scope(str how):
    """Lets an object take memory in a scope, closes that scope, and returns whether the object still has any pointer.

    With `how` "read" it also reads the released memory, and with "lend" it gives the object a pointer to keep from before
    its snapshot. AddressSanitizer's build must end the process for both. Any other build refuses to try.
    """
    cdef Context context = new_context(1, 0)
    cdef Owner owner = Owner()
    if how != "own" and not is_sanitized():
        raise RuntimeError("only a build with AddressSanitizer can try this safely")
    cdef Scope scope = open_scope(&context.arena)
    cdef char* local = <char*>alloc_zeroed(scope.memory, 8, 1)
    if how == "lend":
        owner.lent = local
    owner.own = <char*>alloc_zeroed(memory_of(&context.arena, <void*>owner, sizeof(Owner)), 8, 1)
    owner.derived = owner.own + 4
    close_scope(&scope)
    return local[0] if how == "read" else owner.own != NULL or owner.derived != NULL


def sanitized():
    return is_sanitized()


cdef dict estimates(Assigner assigner):
    cdef const Rows* rows = &assigner.rows
    cdef Screen screen = assigner.fast if assigner.uses_fast else assigner.float32
    cdef Int16Screen int16 = screen if isinstance(screen, Int16Screen) else None
    cdef int32_t[::1] seen = np.zeros(rows.input_n, np.int32)
    cdef float[:, ::1] lengths = np.full((2, rows.input_n), np.nan, np.float32)
    cdef int64_t size = assigner.plan.block_size, place, count, row, i
    cdef Estimates found
    cdef Block block
    for region in range(assigner.plan.regions):
        (<Screen>(assigner.float32 if int16 is None else int16)).prepare(assigner.centerings + <int>region, False)
        place = assigner.starts[region]
        while place < assigner.ends[region]:
            block.rows, block.thread, block.index, block.start = rows, 0, place // size, place // size * size
            block.count = min(size, assigner.ends[region] - block.start)
            count = min(min(<int>KM_TILE, rows.batch_rows), block.start + block.count - place)
            if int16 is not None and int16.has_copy(&block):
                int16.estimate(&block, NULL, place - block.start, count, &found)
            else:
                assigner.context.kernels.float32_nearest(
                    fetch(assigner.context, rows, 0, place, NULL, count), &assigner.float32.centering.packing,
                    &assigner.float32.packed, assigner.float32.scratch.tile, found.label, found.upper, found.lower)
            for i in range(count):
                row = input_row(rows, place + i)
                seen[row], lengths[0, row], lengths[1, row] = found.label[i], found.upper[i], found.lower[i]
            place += count
    upper, lower = np.asarray(lengths, np.float64) / assigner.centerings.factor
    return {"seen": np.asarray(seen), "upper": upper, "lower": lower, "regions": assigner.plan.regions,
            "screen": type(screen).__name__.removesuffix("Screen").lower()}


cdef dict bounds(Assigner assigner):
    cdef int64_t n = assigner.rows.input_n, size = assigner.plan.block_size, place, row, group, at
    cdef Int8Screen int8 = assigner.fast if isinstance(assigner.fast, Int8Screen) else None
    cdef double[::1] margin = np.full(n, np.nan), own = np.full(n, np.nan)
    cdef double[:, ::1] others = np.full((n, assigner.centers.k), np.nan)
    cdef double factor = assigner.centerings.factor
    cdef int c
    for region in range(assigner.plan.regions):
        for place in range(assigner.starts[region], assigner.ends[region]):
            row = input_row(&assigner.rows, place)
            if assigner.states[place // size].screen == <void*>int8:
                own[row] = assigner.bounds[place] / factor
                for c in range(assigner.centers.k):
                    group = int8.packed.group_of[c]
                    at = (place // size * int8.packed.n_groups + group) * int8.pitch + place % size
                    if c != assigner.labels[row]:
                        others[row, c] = aged(int8.lower[at], &int8.packed.groups[group]) / factor
            elif assigner.bounds != NULL:
                margin[row] = assigner.bounds[place] / factor
    return {"margin": np.asarray(margin), "own": np.asarray(own), "others": np.asarray(others),
            "image_width": 0 if int8 is None else int8.packed.projection.packed.width}


cdef double aged(float bound, const km_group* group):
    """A stored lower bound, less the group's drift since the sweep that is stamped in the bound's lowest bits."""
    cdef int stamp = (<int32_t*>&bound)[0] & (KM_STAMPS - 1)
    return bound - (group.decay[stamp] if stamp != group.stamp else 0)
