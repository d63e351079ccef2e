"""The rules that end Lloyd's algorithm early. They see only the referee's distances and the exact sums."""

from libc.string cimport memcpy

from .arena cimport Memory, zeros
from .centers cimport Centers
from .distance cimport measure
from .kernels cimport km_batch
from .metric cimport length_of
from .rows cimport weight_of
from .run cimport scramble

cdef enum:
    GROUPS = 7  # of sampled rows; an outlier spoils one group, not the median
    GROUP_ROWS = 48


cdef bint close_enough(Stopping* stopping, Updater updater, const int32_t* labels) noexcept nogil:
    cdef double shift = 0, gain = 0, total = 0, weight, squared
    cdef int c
    if stopping.shift == 0 and stopping.share == 0:
        return False
    for c in range(updater.centers.k):
        weight = updater.tally.weight(c)
        squared = updater.shift[c] * updater.shift[c] if updater.shift[c] > 0 else 0
        shift += squared
        gain += weight * squared  # exactly what moving to the mean takes off a Euclidean inertia
        total += weight
    if stopping.share == 0:
        return shift <= stopping.shift
    if stopping.typical == 0 or gain / total < stopping.share * stopping.typical:
        stopping.typical = typical_square(updater.centers, labels)
    return gain / total < stopping.share * stopping.typical


cdef double typical_square(Centers centers, const int32_t* labels) noexcept nogil:
    """The mean squared length from a row to its center, as the median over a few fixed samples."""
    cdef double means[GROUPS]
    cdef double raw = 0, total, weights, weight
    cdef km_batch* batch
    cdef int64_t row
    cdef int group, i
    for group in range(GROUPS):
        total = weights = 0
        for i in range(GROUP_ROWS):
            row = scramble(group * GROUP_ROWS + i + 1) % <uint64_t>centers.rows.n
            weight = weight_of(centers.rows, row)
            if weight > 0:
                batch = centers.rows.fetch(0, row, NULL, 1)
                measure(centers.rows, batch, &centers.points, NULL, labels + row, 1, &raw)
                raw = length_of(centers.rows.metric, raw)
                total += weight * raw * raw
                weights += weight
        i, total = group, total / weights if weights > 0 else 0
        while i > 0 and means[i - 1] > total:
            means[i] = means[i - 1]
            i -= 1
        means[i] = total
    return means[GROUPS // 2]


cdef int has_cycled(Stopping* stopping, Updater updater, int64_t iteration, Memory* memory) except -1 nogil:
    """The same labels give the same centers, so those are compared. `iteration` counts these calls, from 1."""
    cdef uint64_t digest = 0, bits = 0
    cdef uint64_t* seen = stopping.seen
    cdef int64_t i
    for i in range(updater.centers.k * updater.centers.points.stride):
        memcpy(&bits, updater.centers.published + i, sizeof(bits))
        digest = scramble(digest + bits + 1)
    for i in range(iteration - 1):
        if seen[i] == digest:
            return True
    if iteration > stopping.room:
        stopping.room = 2 * iteration + 300
        stopping.seen = <uint64_t*>zeros(memory, stopping.room, sizeof(uint64_t))
        if seen != NULL:
            memcpy(stopping.seen, seen, (iteration - 1) * sizeof(uint64_t))
    stopping.seen[iteration - 1] = digest
    return False
