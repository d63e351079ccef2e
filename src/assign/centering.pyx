"""The origin and the scale in which the screens work. For them a poor choice costs time, but never changes a result.

The mini-batch search measures its codes from the same origins, so these must be the same on every machine.
"""

from libc.math cimport NAN, fabs, frexp, isfinite, ldexp, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..data.metric cimport length_of, normalizes, uses_l1
from ..data.referee cimport raw_between
from ..data.rows cimport scale_of
from ..runtime.arena cimport alloc, alloc_zeroed
from ..runtime.arithmetic cimport MAX_EXPONENT, clamp, round_up
from ..runtime.heap cimport insert_sorted
from ..runtime.kernels cimport KM_FLOAT64, KM_PAD
from ..runtime.tuning cimport REGION_GAP
from .regions cimport MAX_REGIONS, MAX_SAMPLED, RegionSample, find_regions
from .sparse_origin cimport choose_sparse_origin

cdef enum:
    TRIMS = 4  # rounds of leaving outliers out of the mean
    OUTLIER_RAW = 8  # an outlier's raw distance from the mean is this many times the average
    BEYOND_BULK = 16  # one row in this many lies beyond the bulk
    # A value is odd if it is this many standard deviations from its column's mean. A sentinel such as -9999 is that far out
    # as long as fewer than one value in 26 holds it.
    ODD_DEVIATIONS = 5
    ODD_VALUES_MIN_ROWS = 8192  # with fewer rows, looking for odd values would be a noticeable part of a call

cdef extern from *:
    const double MAX_FLOAT32_FACTOR "1e37"  # between its inverse and this, float32 keeps all of its digits
    const double MAX_EXTRA_NORM "1e30"  # finite in float32, and so large that every row goes to the referee


cdef Centering* choose_centering(Context context, const Rows* rows, Memory* memory) except NULL nogil:
    """Returns one centering for all rows. If they lie in several regions, it suits the main one."""
    cdef Regions regions
    cdef Centering* centerings = choose_centerings(context, rows, MAX_SAMPLED, REGION_GAP, &regions, memory)
    return centerings + regions.main


cdef Centering* choose_centerings(Context context, const Rows* rows, int k, double gap, Regions* regions,
                                  Memory* memory) except NULL nogil:
    """Finds the regions, and returns a centering for each. All have the same scale, so lengths carry over between them."""
    cdef Centering* centerings = <Centering*>alloc(memory, MAX_REGIONS, sizeof(Centering))
    cdef RegionSample sample
    cdef double typical = 0, own
    cdef int region
    if rows.sparse:
        typical = choose_sparse_origin(context, rows, allocate_packing(rows, centerings, memory), regions, memory)
        if regions.count == 2:  # the second region keeps its origin at zero
            allocate_packing(rows, centerings + 1, memory)
    else:
        find_regions(context, rows, k, gap, &sample, regions, memory)
        for region in range(regions.count):
            allocate_packing(rows, centerings + region, memory)
            own = find_origin(context, rows, &sample, region, centerings + region)
            typical = own if region == regions.main else typical
    for region in range(regions.count):
        set_scale(rows, centerings + region, typical)
    return centerings


cdef km_centering* allocate_packing(const Rows* rows, Centering* centering, Memory* memory) except NULL nogil:
    cdef km_centering* packing = &(<Centering*>memset(centering, 0, sizeof(Centering))).packing
    cdef int64_t width = round_up(rows.d, KM_PAD)
    # The origin and the factors lie in one buffer, first in float64 and then in float32.
    packing.origin = <double*>alloc_zeroed(memory, 2 * width, sizeof(double) + sizeof(float))
    packing.factor, packing.origin32 = packing.origin + width, <float*>(packing.origin + 2 * width)
    packing.factor32, packing.l1 = packing.origin32 + width, uses_l1(rows.metric)
    return packing


cdef void set_scale(const Rows* rows, Centering* centering, double typical) noexcept nogil:
    """Completes a centering that has its origin. A row at the `typical` distance from it gets a length of about 1."""
    cdef km_centering* packing = &centering.packing
    cdef int exponent = 0
    cdef int64_t j
    if isfinite(typical):
        frexp(typical, &exponent)
    centering.factor = ldexp(1, -clamp(exponent, -MAX_EXPONENT, MAX_EXPONENT))
    for j in range(rows.d):
        # Neighboring columns often rise together. With opposite signs, int16 sums of their products have more room.
        packing.factor[j] = centering.factor * scale_of(rows, j) * (-1 if j % 2 else 1)
        if rows.type != KM_FLOAT64:
            packing.origin[j] = packing.origin32[j] = <float>packing.origin[j]
            # A factor that float32 cannot hold in full is replaced by NaN, which sends every row to the referee.
            packing.factor32[j] = (packing.factor[j] if 1 / MAX_FLOAT32_FACTOR < fabs(packing.factor[j]) < MAX_FLOAT32_FACTOR
                                   else NAN)

    # kernels/assign/error_bounds.h derives g and the next two terms. Half of the 2^-14 covers the index that replaces the
    # lowest 8 of an estimate's 23 fraction bits. The other half is ample for the remaining roundings.
    cdef double g = (rows.longest + packing.n_centered + 12) * ldexp(1, -24)
    packing.norm_error = 6 * g
    packing.relative_error = 5 * g + ldexp(1, -14)
    # Underflow can take 2^-149 from each of d + 2 squares in a screen, and 2^-1074 in the referee. The roots of those are
    # below 2^-60 and 2^-536.
    packing.abs_error = sqrt(rows.d + 2.0) * (ldexp(1, -60) + ldexp(centering.factor, -536))
    # A screen normalizes a row in the row's own type, with two roundings. This term allows for at least four.
    if normalizes(rows.metric):
        packing.abs_error += ldexp(centering.factor, -22 if rows.type != KM_FLOAT64 else -50)
    # The sparse referee can be off by 2^-95 of a center's squared length, which the length of a centered row does not
    # bound. So the screen adds to each row's norm, enough to widen its bounds by 2^-92 of the origin's squared length.
    packing.extra_norm = min(ldexp(centering.factor * packing.origin_length, -46) ** 2 / packing.norm_error, MAX_EXTRA_NORM)


cdef double find_origin(Context context, const Rows* rows, const RegionSample* sample, int region,
                        Centering* centering) noexcept nogil:
    """Puts the origin at the mean of a region's sampled rows, outliers aside. Returns their typical distance from it."""
    cdef double* mean = centering.packing.origin
    cdef const double* point[MAX_SAMPLED]
    cdef double raw[MAX_SAMPLED]
    cdef double typical = 0, farthest = 0
    cdef int count = 0, members = 0, kept, i, _trim
    cdef int64_t j
    for i in range(sample.count):
        point[count] = sample.point[i]
        members += sample.region[i] == region
        count += sample.region[i] == region and not (sample.stray[i] or sample.copy[i])
    for _trim in range(TRIMS):
        # The rows are summed as differences from the first, so that a large constant column cancels.
        memset(mean, 0, rows.d * sizeof(double))
        for i in range(1, count):
            for j in range(rows.d):
                mean[j] += point[i][j] - point[0][j]
        for j in range(rows.d):
            mean[j] = point[0][j] + mean[j] / count
        if count > ODD_DEVIATIONS * ODD_DEVIATIONS and rows.n >= ODD_VALUES_MIN_ROWS:
            leave_out_odd_values(point, count, rows.d, mean)
        typical = farthest = 0
        for i in range(count):
            raw[i] = raw_between(context, rows, point[i], mean)
            typical += raw[i] / count
            farthest = max(farthest, raw[i])
        kept = 0
        for i in range(count):
            point[kept] = point[i]
            kept += not raw[i] > OUTLIER_RAW * typical
        if kept == count:
            break
        count = kept
    centering.bulk = length_of(rows.metric,
                               farthest if count == members else bulk_of(context, rows, sample, region, members, mean))
    if typical == 0:  # the sampled rows are all the same, so only their own size can set the scale
        for j in range(rows.d):
            typical = max(typical, fabs(mean[j]) * scale_of(rows, j))
        return typical
    # Rows outside the sample lie farther out: by half as much again in raw distance, or by more if the sample's farthest
    # row is well beyond the typical one, which is the sign of a heavy tail.
    centering.radius = length_of(rows.metric, farthest * max(1.5, 1.2 * farthest / typical))
    return length_of(rows.metric, typical)


cdef void leave_out_odd_values(const double** point, int count, int64_t d, double* mean) noexcept nogil:
    """Takes each column's odd values out of its mean.

    Sentinels may be scattered over most rows, so leaving rows out does not remove them. They would pull the origin away
    from all ordinary values.
    """
    cdef double limit, shift, apart
    cdef int kept, i
    cdef int64_t j
    for j in range(d):
        limit, shift, kept = 0, 0, 0
        for i in range(count):
            limit += (point[i][j] - mean[j]) * (point[i][j] - mean[j])
        limit *= <double>(ODD_DEVIATIONS * ODD_DEVIATIONS) / count
        for i in range(count):
            apart = point[i][j] - mean[j]
            if apart * apart <= limit:
                shift, kept = shift + apart, kept + 1
        if 0 < kept < count:
            mean[j] += shift / kept


cdef double bulk_of(Context context, const Rows* rows, const RegionSample* sample, int region, int members,
                    double* mean) noexcept nogil:
    """The raw distance from the mean within which most of a region's sampled rows lie, strays and outliers included."""
    cdef double negated[MAX_SAMPLED]  # the largest distances, negated because `insert_sorted` keeps the smallest
    cdef int last = members // BEYOND_BULK, i
    memset(negated, 0, (last + 1) * sizeof(double))
    for i in range(sample.count):
        if sample.region[i] == region:
            insert_sorted(negated, last + 1, -raw_between(context, rows, sample.point[i], mean))
    return fabs(negated[last])
