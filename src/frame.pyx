"""The origin and scale in which the screens work. A poor choice costs time, never the result."""

from libc.math cimport NAN, fabs, frexp, isfinite, ldexp, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from .arena cimport Memory, take, zeros
from .distance cimport between
from .kernels cimport KM_FLOAT64, KM_PAD, clamp, km_batch, round_up
from .metric cimport length_of
from .rows cimport value_at

cdef enum:
    SAMPLE = 64  # its mean adds only 1/64 to the rows' squared lengths
    TRIMS = 4


cdef int choose_frame(Rows rows, Frame* frame, Memory* memory) except -1 nogil:
    cdef km_frame* packing = &frame.packing
    cdef int64_t width = round_up(rows.d, KM_PAD), j
    cdef int exponent = 0
    packing.origin = <double*>zeros(memory, 3 * width, sizeof(double))
    packing.gain = packing.origin + width
    packing.origin32 = <float*>(packing.gain + width)
    packing.gain32 = packing.origin32 + width
    packing.manhattan = rows.metric.manhattan

    cdef double radius = typical_value(rows) if rows.sparse else find_middle(rows, packing.origin, &frame.extent, memory)
    if isfinite(radius):
        frexp(radius, &exponent)
    frame.gain = ldexp(1, -clamp(exponent, -1000, 1000))
    for j in range(rows.d):
        # Neighbouring columns often rise together. With opposite signs, int16 sums of their products have more room.
        packing.gain[j] = frame.gain * (rows.scale[j] if rows.scale != NULL else 1) * (-1 if j % 2 else 1)
        if rows.type != KM_FLOAT64:
            packing.origin[j] = packing.origin32[j] = <float>packing.origin[j]
            # A gain that float32 cannot hold in full makes every row NaN, which sends it to the referee.
            packing.gain32[j] = packing.gain[j] if 1e-37 < fabs(packing.gain[j]) < 1e37 else NAN

    # The terms of kernels/bounds.h.
    cdef double g = (rows.longest + 12) * ldexp(1, -24)
    packing.norm_error = 6 * g
    packing.relative_error = 5 * g + ldexp(1, -14)
    # Each square can lose 2^-149 to underflow in a screen and 2^-1074 in the referee. A float32 row times cosine's
    # rounded factor is up to 2 * 2^-24 from where the referee has it.
    packing.blur = sqrt(rows.d + 2.0) * (ldexp(1, -60) + ldexp(frame.gain, -536))
    if rows.metric.unit:
        packing.blur += ldexp(frame.gain, -22 if rows.type != KM_FLOAT64 else -50)
    return 0


cdef double typical_value(Rows rows) noexcept nogil:
    """Of sparse rows, whose origin must stay at zero: the largest among the first values of a few."""
    cdef int count = min(rows.n, <int64_t>SAMPLE), i
    cdef double largest = 0
    cdef km_batch* batch
    for i in range(count):
        batch = rows.fetch(0, <int64_t>((i + 0.5) * rows.n / count), NULL, 1)
        if batch.stored[0].count:
            largest = max(largest, fabs(value_at(batch.row[0], batch.wide, 0))
                          * (batch.unit[0] if batch.unit != NULL else 1)
                          * (rows.scale[batch.stored[0].column[0]] if rows.scale != NULL else 1))
    return largest


cdef double find_middle(Rows rows, double* middle, double* extent, Memory* memory) except? -1 nogil:
    """Writes the mean of a few rows, outliers aside, and returns their typical distance from it."""
    cdef int count = min(rows.n, clamp(rows.n // 32, 4, SAMPLE)), kept = count, i, _trim
    cdef double* sample = <double*>take(memory, count * rows.stride, sizeof(double))
    cdef double* point[SAMPLE]
    cdef double raw[SAMPLE]
    cdef double typical = 0, farthest = 0
    cdef int64_t j
    for i in range(count):
        point[i] = sample + i * rows.stride
        rows.read(0, <int64_t>((i + 0.5) * rows.n / count), point[i])
    for _trim in range(TRIMS):
        # Measured from one of the rows, so that a large constant column cancels.
        memset(middle, 0, rows.d * sizeof(double))
        for i in range(1, count):
            for j in range(rows.d):
                middle[j] += point[i][j] - point[0][j]
        for j in range(rows.d):
            middle[j] = point[0][j] + middle[j] / count
        typical = farthest = 0
        for i in range(count):
            raw[i] = between(rows, point[i], middle)
            typical += raw[i] / count
            farthest = max(farthest, raw[i])
        kept = 0
        for i in range(count):
            point[kept] = point[i]
            kept += not raw[i] > 8 * typical
        if kept == count:
            break
        count = kept
    # The farther the sample's last row lies beyond the typical one, the heavier the tail that it has missed.
    extent[0] = length_of(rows.metric, farthest * max(1.5, 1.2 * farthest / typical)) if typical > 0 else 0
    if typical == 0:
        for j in range(rows.d):
            typical = max(typical, fabs(middle[j]) * (rows.scale[j] if rows.scale != NULL else 1))
        return typical
    return length_of(rows.metric, typical)
