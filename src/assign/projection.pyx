"""The centers' principal axes, and their images on those. kernels/assign/projected_bounds.h explains images."""

from libc.math cimport fabs, isfinite, rint, sqrt
from libc.stdint cimport int16_t
from libc.string cimport memcpy, memset

from ..data.centers cimport center_at
from ..runtime.arena cimport Scope, alloc, alloc_each, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport clamp, round_up
from ..runtime.kernels cimport KM_IMAGE_RADIUS, KM_IMAGE_STEPS, KM_MAX_IMAGE, KM_OCTET
from ..runtime.tuning cimport MIN_LEADING_SHARE
from .principal_axes cimport allocate_vectors, find_axes, multiply

cdef enum:
    AXIS_STEPS = 32000  # an axis of length 1 is this long in int16, so its product with 16,384 codes fits in int32
    # A few leading axes of a few centers show whether the others are worth finding.
    PILOT_POINTS = 64
    LEADING_AXES = 3
    # The axes are found from a quarter of the centers, within these limits.
    MIN_POINTS = 256
    MAX_POINTS = 1024
    # In place of minus half a squared length, these make every bound zero, or put a slot farther than any center.
    ALWAYS_NEAR = 1 << 29
    NEVER_NEAR = -(1 << 29)


cdef int allocate_projection(Context context, Projection* projection, int64_t d, int64_t slots,
                             Memory* memory) except -1 nogil:
    projection.packed.width = 0
    allocate_vectors(&projection.axes, KM_MAX_IMAGE - 1, d, memory)
    projection.packed.axes = <int16_t*>alloc_zeroed(memory, KM_MAX_IMAGE * round_up(d, KM_OCTET), sizeof(int16_t))
    projection.packed.centers = <int32_t*>alloc(memory, slots, (KM_MAX_IMAGE // 2 + 1) * sizeof(int32_t))
    projection.scratch = <double**>alloc_each(memory, context.threads, projection.axes.stride, sizeof(double))
    return 0


cdef double pack_point(const Centering* centering, const double* point, int64_t d, int64_t stride,
                       double* out) noexcept nogil:
    """Returns the packed point's squared length."""
    cdef const double* origin = centering.packing.origin
    cdef const double* factor = centering.packing.factor
    cdef double norm = 0
    cdef int64_t j
    for j in range(d):
        out[j] = (point[j] - origin[j]) * factor[j]
        norm += out[j] * out[j]
    memset(out + d, 0, (stride - d) * sizeof(double))
    return norm


cdef int choose_axes(Centers centers, const Centering* centering, Projection* projection) except -1 nogil:
    """Returns False if the centers have no principal axes to speak of."""
    cdef int count = min(centers.k, clamp(centers.k // 4, MIN_POINTS, MAX_POINTS))
    if not fit_axes(centers, centering, PILOT_POINTS, LEADING_AXES, &projection.axes) > MIN_LEADING_SHARE:
        return False
    fit_axes(centers, centering, count, projection.axes.count, &projection.axes)
    round_axes(centers.context, projection)
    return True


cdef double fit_axes(Centers centers, const Centering* centering, int count, int wanted, Vectors* axes) except -1 nogil:
    """Finds the first `wanted` axes of `count` centers, and returns the share of their spread that those explain."""
    cdef Scope scope = open_scope(&centers.context.arena)
    cdef int i
    cdef Vectors points
    allocate_vectors(&points, count, centers.rows.d, scope.memory)
    cdef double* point
    cdef double norm
    cdef int64_t j
    for i in range(count):  # a far center counts as if it were no farther than most
        point = points.values + i * points.stride
        norm = pack_point(centering, center_at(centers, <int64_t>i * centers.k // count), points.d, points.stride, point)
        if not norm < 1:
            for j in range(points.d):
                point[j] = point[j] / sqrt(norm) if isfinite(norm) else 0
    cdef double share = find_axes(centers.context, &points, wanted, axes)
    close_scope(&scope)
    return share


cdef void round_axes(Context context, Projection* projection) noexcept nogil:
    """Rounds the axes to int16, and finds the unit in which they lengthen no vector.

    By Gershgorin's theorem, no squared length grows by more than the largest sum of magnitudes in a row of Q Q'.
    """
    cdef Vectors* axes = &projection.axes
    cdef double dots[KM_MAX_IMAGE]
    cdef double* axis
    cdef double growth = 1, total
    cdef int64_t pitch = round_up(axes.d, KM_OCTET), j
    cdef int a, b
    for a in range(axes.count):
        axis = axes.values + a * axes.stride
        for j in range(axes.d):  # the kernel wants the middle two of each four columns exchanged
            axis[j] = rint(axis[j] * AXIS_STEPS)
            projection.packed.axes[a * pitch + (j & -4) + (j >> 1 & 1) + 2 * (j & 1)] = <int16_t>axis[j]
    for a in range(axes.count):
        multiply(context, axes, axes.count, axes.values + a * axes.stride, dots)
        total = 0
        for b in range(axes.count):
            total += fabs(dots[b])
        growth = max(growth, total)
    projection.packed.axis_unit = (1 - 1e-6) / sqrt(growth)  # the 1e-6 covers its rounding to float32


cdef double project_point(Context context, const Projection* projection, const Centering* centering, const double* point,
                          int count, double* out, int thread) noexcept nogil:
    """Packs a point, writes its coordinates on the first `count` axes, and returns its squared length."""
    cdef double* packed = projection.scratch[thread]
    cdef double norm = pack_point(centering, point, projection.axes.d, projection.axes.stride, packed)
    cdef int a
    multiply(context, &projection.axes, count, packed, out)
    for a in range(count):
        out[a] *= projection.packed.axis_unit
    return norm


cdef void set_width(Projection* projection, int width) noexcept nogil:
    """Rounding moves each of two images by at most half a step in every entry. One more step covers the errors of float32 in
    a row's image, and those of float64 in a center's, which are below 2^-18 of its length even in the last entry."""
    projection.packed.width, projection.packed.error = width, (sqrt(width) + 1) / KM_IMAGE_STEPS


cdef void store_image(Context context, Projection* projection, const Centering* centering, const double* center,
                      int64_t slot, int thread) noexcept nogil:
    """`center` is NULL for an unused slot."""
    cdef int width = projection.packed.width, a
    cdef int32_t* out = image_at(projection, slot)
    cdef double image[KM_MAX_IMAGE]
    cdef int16_t codes[KM_MAX_IMAGE]
    cdef int32_t squares = 0
    cdef double norm = project_point(context, projection, centering, center, width - 1, image, thread) if center else 0
    if center == NULL or not isfinite(norm):
        memset(out, 0, width * sizeof(int16_t))
        out[width // 2] = NEVER_NEAR if center == NULL else ALWAYS_NEAR
        return
    cdef double factor = KM_IMAGE_STEPS * (KM_IMAGE_RADIUS / max(sqrt(norm), <double>KM_IMAGE_RADIUS))
    for a in range(width - 1):
        norm -= image[a] * image[a]
    image[width - 1] = sqrt(max(norm, 0))
    for a in range(width):
        codes[a] = <int16_t>rint(image[a] * factor)
        squares += codes[a] * codes[a]
    memcpy(out, codes, width * sizeof(int16_t))
    out[width // 2] = -(squares // 2)  # this rounds towards a lower bound
