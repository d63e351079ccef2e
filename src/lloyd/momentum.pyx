"""Nesterov's momentum for Lloyd's algorithm.

Late in a fit, centers creep in the same direction for many iterations. Labelling the rows from a little farther along in
that direction gets there in about a fifth of the iterations, and rolls through the shallowest local optima.
"""

from libc.math cimport isfinite
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..data.centers cimport center_at
from ..data.referee cimport raw_between
from ..runtime.arena cimport alloc
from ..runtime.context cimport Context


cdef int allocate_momentum(Momentum* momentum, Updater updater, Memory* memory) except -1 nogil:
    cdef int64_t size = updater.centers.k * updater.centers.points.stride
    momentum.updater, momentum.points = <void*>updater, <double*>alloc(memory, 2 * size, sizeof(double))
    return 0


cdef int extrapolate(Momentum* momentum, Updater updater, double share) except -1 nogil:
    """Call this right before every sweep. The first call needs a `share` of 0, which only notes where the centers are."""
    momentum.share = share
    return updater.context.parallel_for(extrapolate_task, momentum, updater.centers.k, updater.centers_per_task,
                                        4.0 * updater.centers.k * updater.centers.points.stride)


cdef void extrapolate_task(Context context, void* momentum, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int c
    for c in range(start, end):
        extrapolate_center(<Momentum*>momentum, <Updater>(<Momentum*>momentum).updater, c, thread)


cdef void extrapolate_center(const Momentum* momentum, Updater updater, int c, int thread) noexcept nogil:
    cdef int64_t stride = updater.centers.points.stride, j
    cdef double* center = center_at(updater.centers, c)
    cdef double* mean = momentum.points + 2 * stride * c
    cdef double* swept = mean + stride
    cdef double* value = updater.scratch[thread]
    cdef double share = momentum.share
    cdef double step = raw_between(updater.context, updater.centers.rows, center, mean) if share > 0 else 0
    cdef bint usable = step > 0 and isfinite(4 * step)  # a step twice as long must still have a finite square
    if usable:
        for j in range(stride):
            value[j] = center[j] + share * (center[j] - mean[j])
            usable &= value[j] - value[j] == 0  # a test for a finite value that the compiler can vectorise
    memcpy(mean, center, stride * sizeof(double))
    if usable and updater.stats.move_center(updater.centers, c, value):
        updater.centers.measure_drift(c, swept)
    memcpy(swept, center, stride * sizeof(double))
