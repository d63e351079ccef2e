"""The origin and scale in which the screens work. A poor choice costs time, never the result."""

from libc.math cimport NAN, fabs, frexp, isfinite, ldexp, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from .arena cimport Scope, close_scope, open_scope, take, zeros
from .distance cimport between
from .kernels cimport KM_FLOAT64, KM_PAD, clamp, km_frame, round_up
from .metric cimport length_of
from .regions cimport MOST_SAMPLED, Sample, find_regions, read_sample
from .sparse_origin cimport choose_sparse_origin
from .survey cimport survey

cdef enum:
    TRIMS = 4  # rounds of leaving outliers out of the mean
    BEYOND_BULK = 16  # one row in this many
    ODD_CELL = 5  # standard deviations; a code in up to one cell in 26 lies that far out
    ODD_CELLS_LEAST_ROWS = 8192  # with fewer, looking for them would be a noticeable part of a call


cdef int choose_frame(Rows rows, Frame* frame, Memory* memory) except -1 nogil:
    """One frame for all rows. If they lie in several regions, it suits the main one."""
    cdef Regions regions
    cdef Sample sample
    allocate_frame(rows, frame, memory)
    if rows.sparse:
        set_scale(rows, frame, choose_sparse_origin(rows, &frame.packing, &regions, memory))
        return 0
    cdef Scope scope = open_scope(&rows.run.arena)
    read_sample(rows, &sample, scope.memory)
    find_regions(rows, &sample, MOST_SAMPLED, False, &regions)
    set_scale(rows, frame, find_origin(rows, &sample, regions.main, frame))
    close_scope(&scope)
    return 0


cdef Frame* choose_frames(Rows rows, int k, bint for_int8, Regions* regions, Memory* memory) except NULL nogil:
    """Finds the regions, and gives each a frame. All have the same scale, so lengths carry over.

    If zero rows are common under cosine, it also has the rows surveyed, which finds them all.
    """
    cdef Sample sample
    cdef int region
    if rows.sparse:
        return choose_sparse_frames(rows, regions, memory)
    read_sample(rows, &sample, memory)
    find_regions(rows, &sample, k, for_int8, regions)
    cdef Frame* frames = <Frame*>take(memory, regions.count, sizeof(Frame))
    cdef double radius = 0, own
    for region in range(regions.count):
        allocate_frame(rows, &frames[region], memory)
        own = find_origin(rows, &sample, region, &frames[region])
        radius = own if region == regions.main else radius
    for region in range(regions.count):
        set_scale(rows, &frames[region], radius)
    if sample.saw_zero_rows and rows.unit == NULL:
        survey(rows)
    return frames


cdef Frame* choose_sparse_frames(Rows rows, Regions* regions, Memory* memory) except NULL nogil:
    cdef Frame* frames = <Frame*>take(memory, 2, sizeof(Frame))
    allocate_frame(rows, &frames[0], memory)
    cdef double radius = choose_sparse_origin(rows, &frames[0].packing, regions, memory)
    set_scale(rows, &frames[0], radius)
    if regions.count == 2:
        allocate_frame(rows, &frames[1], memory)
        set_scale(rows, &frames[1], radius)
    return frames


cdef int allocate_frame(Rows rows, Frame* frame, Memory* memory) except -1 nogil:
    cdef int64_t width = round_up(rows.d, KM_PAD)
    memset(frame, 0, sizeof(Frame))
    frame.packing.origin = <double*>zeros(memory, 3 * width, sizeof(double))
    frame.packing.gain = frame.packing.origin + width
    frame.packing.origin32 = <float*>(frame.packing.gain + width)
    frame.packing.gain32 = frame.packing.origin32 + width
    frame.packing.manhattan = rows.metric.manhattan
    return 0


cdef void set_scale(Rows rows, Frame* frame, double radius) noexcept nogil:
    """Completes a frame that has its origin, so that rows this far from it are packed to a length of about 1."""
    cdef km_frame* packing = &frame.packing
    cdef int exponent = 0
    cdef int64_t j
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
    cdef double g = (rows.longest + packing.n_centered + 12) * ldexp(1, -24)
    packing.norm_error = 6 * g
    packing.relative_error = 5 * g + ldexp(1, -14)
    # Each square can lose 2^-149 to underflow in a screen and 2^-1074 in the referee. A float32 row times cosine's
    # rounded factor is up to 2 * 2^-24 from where the referee has it.
    packing.blur = sqrt(rows.d + 2.0) * (ldexp(1, -60) + ldexp(frame.gain, -536))
    if rows.metric.unit:
        packing.blur += ldexp(frame.gain, -22 if rows.type != KM_FLOAT64 else -50)
    # The sparse referee can be off by 2^-95 of a center's squared length, which the length of a centered row does not
    # bound. The screen adds this much to the row's norm, so that `norm_error` covers it.
    packing.extra_norm = min(ldexp(frame.gain * packing.origin_length, -46) ** 2 / packing.norm_error, 1e30)


cdef double find_origin(Rows rows, const Sample* sample, int region, Frame* frame) noexcept nogil:
    """Puts the origin at the mean of a region's sampled rows, outliers aside. Returns their typical distance from it."""
    cdef double* middle = frame.packing.origin
    cdef const double* point[MOST_SAMPLED]
    cdef double raw[MOST_SAMPLED]
    cdef double typical = 0, farthest = 0
    cdef int count = 0, members = 0, kept, i, _trim
    cdef int64_t j
    for i in range(sample.count):
        point[count] = sample.point[i]
        members += sample.region[i] == region
        count += sample.region[i] == region and not (sample.stray[i] or sample.copy[i])
    for _trim in range(TRIMS):
        # Measured from one of the rows, so that a large constant column cancels.
        memset(middle, 0, rows.d * sizeof(double))
        for i in range(1, count):
            for j in range(rows.d):
                middle[j] += point[i][j] - point[0][j]
        for j in range(rows.d):
            middle[j] = point[0][j] + middle[j] / count
        if count > ODD_CELL * ODD_CELL and rows.n >= ODD_CELLS_LEAST_ROWS:
            leave_out_odd_cells(point, count, rows.d, middle)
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
    frame.bulk = length_of(rows.metric, farthest if count == members else bulk_of(rows, sample, region, members, middle))
    # The farther the sample's last row lies beyond the typical one, the heavier the tail that it has missed.
    frame.extent = length_of(rows.metric, farthest * max(1.5, 1.2 * farthest / typical)) if typical > 0 else 0
    if typical == 0:
        for j in range(rows.d):
            typical = max(typical, fabs(middle[j]) * (rows.scale[j] if rows.scale != NULL else 1))
        return typical
    return length_of(rows.metric, typical)


cdef void leave_out_odd_cells(const double** point, int count, int64_t d, double* middle) noexcept nogil:
    """Takes each column's far values out of its mean. Codes such as -9999 may be scattered over most rows, so leaving rows
    out does not remove them; and they would pull the origin away from all ordinary values."""
    cdef double limit, shift, apart
    cdef int kept, i
    cdef int64_t j
    for j in range(d):
        limit, shift, kept = 0, 0, 0
        for i in range(count):
            limit += (point[i][j] - middle[j]) * (point[i][j] - middle[j])
        limit *= <double>(ODD_CELL * ODD_CELL) / count
        for i in range(count):
            apart = point[i][j] - middle[j]
            if apart * apart <= limit:
                shift, kept = shift + apart, kept + 1
        if 0 < kept < count:
            middle[j] += shift / kept


cdef double bulk_of(Rows rows, const Sample* sample, int region, int members, double* middle) noexcept nogil:
    """The raw distance from the middle within which most of a region's sampled rows lie, strays and outliers included."""
    cdef double largest[MOST_SAMPLED]  # descending
    cdef int last = members // BEYOND_BULK, at, i
    cdef double raw
    memset(largest, 0, (last + 1) * sizeof(double))
    for i in range(sample.count):
        raw = between(rows, sample.point[i], middle) if sample.region[i] == region else 0
        if raw > largest[last]:
            at = last
            while at and raw > largest[at - 1]:
                largest[at], at = largest[at - 1], at - 1
            largest[at] = raw
    return largest[last]
