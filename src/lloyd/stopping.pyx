"""The rules that end Lloyd's algorithm early. They see only the referee's distances and the exact sums."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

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
    FIRST_CAPACITY = 300  # hashes; the default max_iter


cdef bint within_tolerance(Tolerance* tolerance, Sweep sweep, const double* shift) noexcept nogil:
    """`shift` has the length of each center's last move."""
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
    # The estimate only falls from one iteration to the next, so it is renewed only when the old one says to stop.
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
        means[sample] = INFINITY
    for sample in range(SAMPLES):
        total = weights = 0
        for i in range(SAMPLE_ROWS):
            row = hash64(sample * SAMPLE_ROWS + i + 1) % <uint64_t>sweep.rows.n
            weight = weight_of(sweep.rows, row)
            if weight > 0:
                measure(sweep.context, fetch(sweep.context, sweep.rows, 0, row, NULL, 1), &sweep.centers.points, NULL,
                        sweep.labels + row, 1, &length)
                length = length_of(sweep.rows.metric, length)
                total, weights = total + weight * length * length, weights + weight
        insert_sorted(means, SAMPLES, total / weights if weights > 0 else 0)
    return means[SAMPLES // 2]


cdef int has_cycled(History* history, Centers centers, int64_t earlier, Memory* memory) except -1 nogil:
    """Whether the centers are as they were at one of the `earlier` calls. The same labels always give the same centers."""
    cdef uint64_t digest = 0, bits = 0
    cdef uint64_t* hashes = history.hashes
    cdef int64_t i
    for i in range(centers.k * centers.points.stride):
        memcpy(&bits, centers.published + i, sizeof(bits))
        digest = hash64(digest + bits + 1)
    for i in range(earlier):
        if hashes[i] == digest:
            return True
    if earlier >= history.capacity:
        history.capacity = 2 * earlier + FIRST_CAPACITY
        history.hashes = <uint64_t*>alloc(memory, history.capacity, sizeof(uint64_t))
        if hashes != NULL:
            memcpy(history.hashes, hashes, earlier * sizeof(uint64_t))
    history.hashes[earlier] = digest
    return False
