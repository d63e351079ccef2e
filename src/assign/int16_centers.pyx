"""Rounding the centers to the int16 grid, which fills a ball of KM_INT16_RADIUS steps about the origin."""

from libc.math cimport isfinite, sqrt
from libc.stdint cimport INT32_MAX, int16_t, int32_t, int64_t
from libc.string cimport memchr

from ..data.centers cimport center_at
from ..runtime.arena cimport alloc_zeroed
from ..runtime.arithmetic cimport round_up
from ..runtime.context cimport Context
from ..runtime.kernels cimport KM_INT16_RADIUS, km_centering

cdef enum:
    CENTERS_PER_TASK = 64

cdef extern from *:
    const double ROUNDER "0x1.8p52"  # adding and subtracting this rounds a float64 to an integer
    const double MIN_SPACING "1e-9"  # of the grid, in packed units, where a typical row has a length of about 1


cdef struct Packing:
    void* centers
    const Centering* centering
    Int16Centers* out


cdef int allocate_int16_centers(Centers centers, Int16Centers* out, Memory* memory) except -1 nogil:
    cdef int64_t slots = round_up(centers.k, centers.context.kernels.step)
    out.packed = km_packed_centers(<float*>alloc_zeroed(memory, slots * ((centers.rows.d + 1) // 2 + 1), sizeof(int32_t)),
                                   centers.k, 0, 0)
    out.clipped = <char*>alloc_zeroed(memory, centers.k, 1)
    return 0


cdef int pack_int16_centers(Centers centers, const Centering* centering, Int16Centers* out) except -1 nogil:
    cdef Packing job = Packing(<void*>centers, centering, out)
    out.packed.spacing = grid_spacing(centering)
    # Rounding moves a row and a center by up to half a spacing in each column, so by sqrt(d) spacings together. The float32
    # arithmetic before it adds under 0.02 spacings for each, which the 0.1 covers.
    out.packed.error = (sqrt(centers.rows.d) + 0.1) * out.packed.spacing
    if out.packed.spacing > 0:
        centers.context.parallel_for(pack_task, &job, round_up(centers.k, centers.context.kernels.step), CENTERS_PER_TASK,
                                     3.0 * centers.k * centers.rows.d)
        out.any_clipped = memchr(out.clipped, True, centers.k) != NULL
    return 0


cdef double grid_spacing(const Centering* centering) noexcept nogil:
    """The packed length of a code of 1, such that the grid just holds the rows. It is 0 if no grid suits them."""
    cdef double spacing = centering.radius * centering.factor / KM_INT16_RADIUS
    return spacing if MIN_SPACING < spacing < 1 else 0


cdef void pack_task(Context context, void* job, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef int64_t c
    for c in range(start, end):
        pack_center(<Centers>(<Packing*>job).centers, &(<Packing*>job).centering.packing, (<Packing*>job).out, c)


cdef inline void pack_center(Centers centers, const km_centering* packing, Int16Centers* codes, int64_t c) noexcept nogil:
    """Writes a center's codes, in the layout of km_packed_centers.

    A center beyond the grid is pulled in to its edge. That brings it nearer to every row on the grid, so it still gives a
    lower bound. Its estimate is no upper bound.
    """
    cdef int64_t d = centers.rows.d, step = centers.context.kernels.step, norm = 0, code, j
    cdef int32_t* out = <int32_t*>codes.packed.values + (c & -step) * ((d + 1) // 2 + 1) + (c & (step - 1))
    cdef const double* origin = packing.origin
    cdef const double* factor = packing.factor
    cdef double length = 0, shrink
    if c >= centers.k:  # padding, which is never the nearest
        out[0] = INT32_MAX
        return
    cdef const double* value = center_at(centers, c)
    for j in range(d):
        length += ((value[j] - origin[j]) * factor[j]) * ((value[j] - origin[j]) * factor[j])
    length = sqrt(length) / codes.packed.spacing
    codes.clipped[c] = not length < KM_INT16_RADIUS
    shrink = (KM_INT16_RADIUS / length if codes.clipped[c] else 1) / codes.packed.spacing
    for j in range(d):
        code = <int64_t>((value[j] - origin[j]) * factor[j] * shrink + ROUNDER - ROUNDER) if isfinite(length) else 0
        (<int16_t*>(out + ((j >> 1) + 1) * step))[j & 1] = -code
        norm += code * code
    out[0] = norm // 2
