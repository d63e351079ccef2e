"""Packing the centers for the float32 screen, in the layouts of kernels/assign/float32_screen.h and sparse_screen.h."""

from libc.float cimport FLT_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..data.centers cimport center_at
from ..data.rows cimport scale_of
from ..runtime.arithmetic cimport round_up
from ..runtime.kernels cimport KM_TILE, km_centering

cdef enum:
    CENTERS_PER_TASK = 64  # a multiple of every instruction set's step
    COLUMNS_PER_TASK = 128  # for sparse rows; a center writes to one cache line a column, and these stay in the cache

cdef extern from *:
    const double MAX_PACKED_NORM "1.2e30"  # just under 2^100; a center with a larger norm is too far out to pack
    # Such a center gets a stand-in with no coordinates and this norm. Its estimate is too large for the kernels to take
    # as an upper bound (over 2^90). It is a true lower bound, since they screen only rows with a norm below 2^80.
    const float FAR_NORM "0x1p98f"
    const float PADDING_NORM "0x1p110f"  # the unused slots are farther still


cdef struct Packing:
    void* centers
    const Centering* centering
    float* out


cdef int pack_float32_centers(Context context, Centers centers, const Centering* centering, float* out) except -1 nogil:
    cdef Packing job = Packing(<void*>centers, centering, out)
    cdef int64_t k = centers.k, d = centers.rows.d
    if not centers.rows.sparse:
        return context.parallel_for(dense_task, &job, round_up(k, context.kernels.step), CENTERS_PER_TASK, 3.0 * k * d)
    context.parallel_for(norms_task, &job, round_up(k, KM_TILE), KM_TILE,
                         k * (d / 2.0 if centering.packing.n_centered else 10))
    return context.parallel_for(columns_task, &job, d, COLUMNS_PER_TASK, 3.0 * k * d)


cdef void dense_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Packing* job = <Packing*>data
    cdef int64_t c
    for c in range(start, end):
        pack_center(<Centers>job.centers, c, &job.centering.packing, context.kernels.step, job.out)


cdef inline void pack_center(Centers centers, int64_t c, const km_centering* packing, int64_t step,
                             float* packed) noexcept nogil:
    """Writes a center's norm and then its coordinates, `step` apart, into its run of `step` centers."""
    cdef int64_t d = centers.rows.d, j
    cdef float* out = packed + (c & -step) * (d + 1) + (c & (step - 1))
    cdef const double* origin = packing.origin
    cdef const double* factor = packing.factor
    cdef const double* value
    cdef bint l1 = packing.l1
    cdef double norm = 0
    cdef float x
    if c < centers.k:
        value = center_at(centers, c)
        for j in range(d):
            x = <float>((value[j] - origin[j]) * factor[j])
            norm += fabs(x) if l1 else <double>x * x
            out[(j + 1) * step] = x if l1 else -2 * x
        out[0] = 0 if l1 else norm
        if norm < MAX_PACKED_NORM:
            return
    out[0] = FAR_NORM if c < centers.k else PADDING_NORM
    for j in range(d):
        out[(j + 1) * step] = 0


cdef void norms_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Packing* job = <Packing*>data
    cdef int64_t c
    cdef double factor = job.centering.factor, norm
    for c in range(start, end):
        job.out[c] = PADDING_NORM
        if c < (<Centers>job.centers).k:
            norm = centered_norm(<Centers>job.centers, c, &job.centering.packing) * factor * factor
            # FAR_NORM marks a stand-in, so a true norm of that value moves by one last digit. The part of
            # `relative_error` that covers a center's index in dense estimates is far more than that.
            if <float>norm == FAR_NORM:
                norm = FAR_NORM * (1 - FLT_EPSILON)
            job.out[c] = norm if norm < MAX_PACKED_NORM else FAR_NORM


cdef double centered_norm(Centers centers, int64_t c, const km_centering* packing) noexcept nogil:
    """A center's squared distance from the origin. The referee cannot measure it, since the center may have no padding."""
    cdef const double* center = center_at(centers, c)
    cdef double parts[4]
    cdef double apart
    cdef int64_t j
    if packing.n_centered == 0:
        return centers.points.norms[2 * c]
    memset(parts, 0, sizeof(parts))
    for j in range(centers.rows.d):
        apart = (center[j] - packing.origin[j]) * scale_of(centers.rows, j)
        parts[j & 3] += apart * apart
    return (parts[0] + parts[1]) + (parts[2] + parts[3])


cdef void columns_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    """Writes some columns of all centers. It runs after `norms_task`, whose norms mark the centers that have stand-ins."""
    cdef Packing job = (<Packing*>data)[0]
    cdef int64_t k = (<Centers>job.centers).k, width = round_up(k, KM_TILE), c, j
    cdef const double* origin = job.centering.packing.origin
    cdef const double* factor = job.centering.packing.factor
    cdef const double* value
    memset(job.out + (start + 1) * width, 0, (end - start) * width * sizeof(float))
    for c in range(k):
        if job.out[c] != FAR_NORM:
            value = center_at(<Centers>job.centers, c)
            for j in range(start, end):
                job.out[(j + 1) * width + c] = <float>(-2 * (value[j] - origin[j]) * factor[j])
