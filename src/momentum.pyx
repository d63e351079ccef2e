"""Nesterov's momentum for Lloyd's algorithm.

Late in a fit, centers creep the same way for many iterations. Labelling the rows from a little farther along that way
gets there in about a fifth of the iterations, and rolls through the shallowest local optima.
"""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .arena cimport Memory, memory_of, take
from .centers cimport Centers, center_at
from .distance cimport between
from .kernels cimport ceil_div
from .metric cimport length_of


@cython.final
@cython.no_gc
cdef class Momentum:
    cdef int allocate(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.updater.centers.rows.run.arena, <void*>self, sizeof(Momentum))
        cdef int64_t size = self.updater.centers.k * self.updater.centers.points.stride
        self.middles = <double*>take(memory, 2 * size, sizeof(double))
        self.swept = self.middles + size
        return 0

    cdef int push(self, double share) except -1 nogil:
        """Call this right before every sweep. With a `share` of 0, as at first, it only notes where the centers are."""
        cdef int k = self.updater.centers.k
        self.share = share
        return self.updater.centers.rows.run.spread(push_task, <void*>self, ceil_div(k, self.updater.per_task),
                                                    4.0 * k * self.updater.centers.points.stride)


cdef void push_task(void* momentum, int64_t index, int thread) noexcept nogil:
    cdef int64_t size = (<Momentum>momentum).updater.per_task, c
    for c in range(index * size, min(<int64_t>(<Momentum>momentum).updater.centers.k, (index + 1) * size)):
        push_center(<Momentum>momentum, (<Momentum>momentum).updater.centers, c, thread)


cdef void push_center(Momentum momentum, Centers centers, int c, int thread) noexcept nogil:
    cdef int64_t stride = centers.points.stride, j
    cdef double* center = center_at(centers, c)
    cdef double* middle = momentum.middles + c * stride
    cdef double* swept = momentum.swept + c * stride
    cdef double* value = momentum.updater.scratch[thread]
    cdef double step = between(centers.rows, center, middle) if momentum.share > 0 else 0
    cdef bint pushed = step > 0 and isfinite(4 * step)
    for j in range(stride if pushed else 0):
        value[j] = center[j] + momentum.share * (center[j] - middle[j])
        pushed &= value[j] - value[j] == 0
    memcpy(middle, center, stride * sizeof(double))
    if pushed and centers.move(c, value) >= 0:
        momentum.updater.tally.counts[c].changed = True  # so that the next update brings it back, whatever moves
        centers.drift[c] = length_of(centers.rows.metric, between(centers.rows, center, swept))  # the short way
    memcpy(swept, center, stride * sizeof(double))
