"""The rules that end Lloyd's algorithm early. They see only the referee's distances and the exact sums."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from ..data.metric cimport length_of
from ..data.reader cimport fetch
from ..data.referee cimport measure
from ..data.rows cimport weight_of
from ..runtime.arena cimport alloc
from ..runtime.arithmetic cimport hash64
from ..runtime.heap cimport insert_sorted

cdef enum:
    SAMPLES = 7  # an outlier spoils one sample's mean, but not the median of the means
    SAMPLE_ROWS = 48


cdef bint within_tolerance(Tolerance* tolerance, Sweep sweep, const double* shift) noexcept nogil:
    """Whether the last update was small enough to stop after. `shift` has the length of each center's move in it."""
    cdef double shifts = 0, gain = 0, total = 0, weight, squared
    cdef int c
    if tolerance.max_shift == 0 and tolerance.min_gain == 0:
        return False
    for c in range(sweep.centers.k):
        weight = sweep.stats.weight(c)
        squared = shift[c] * shift[c] if shift[c] > 0 else 0
        shifts += squared
        gain += weight * squared  # exactly what moving to the mean takes off a Euclidean inertia
        total += weight
    if tolerance.min_gain == 0:
        return shifts <= tolerance.max_shift
    # The estimate tends to fall, which makes the test stricter. So it is renewed only when the old one says to stop.
    if tolerance.typical == 0 or gain / total < tolerance.min_gain * tolerance.typical:
        tolerance.typical = typical_square(sweep)
    return gain / total < tolerance.min_gain * tolerance.typical


cdef double typical_square(Sweep sweep) noexcept nogil:
    """The mean squared distance from a row to its center, as the median of the means of a few fixed samples."""
    cdef double means[SAMPLES]
    cdef double length = 0, total, weights, weight
    cdef int64_t row
    cdef int sample, i
    for sample in range(SAMPLES):
        total = weights = 0
        means[sample] = INFINITY
        for i in range(SAMPLE_ROWS):
            row = hash64(sample * SAMPLE_ROWS + i + 1) % <uint64_t>sweep.rows.n
            weight = weight_of(sweep.rows, row)
            if weight > 0:
                measure(sweep.context, fetch(sweep.context, sweep.rows, 0, row, NULL, 1), &sweep.centers.points, NULL,
                        sweep.labels + row, 1, &length)
                length = length_of(sweep.rows.metric, length)
                total, weights = total + weight * length * length, weights + weight
        insert_sorted(means, sample + 1, total / weights if weights > 0 else 0)
    return means[SAMPLES // 2]


cdef int has_cycled(Visited** newest, Centers centers) except -1 nogil:
    """Whether the centers are in the list. If not, they are added, in memory that lasts until the scope is closed."""
    cdef uint64_t digest = 0
    cdef Visited* visited = newest[0]
    cdef int64_t i
    for i in range(centers.k * centers.points.stride):
        digest = hash64(digest + (<const uint64_t*>centers.published)[i] + 1)
    while visited != NULL:
        if visited.digest == digest:
            return True
        visited = visited.earlier
    visited = <Visited*>alloc(&centers.context.arena.memory, 1, sizeof(Visited))
    visited[0] = Visited(digest, newest[0])
    newest[0] = visited
    return False
