from libc.stdint cimport int32_t, int64_t

from ..data.centers cimport Centers
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_projection
from .centering cimport Centering
from .principal_axes cimport Vectors


cdef struct Projection:
    km_projection packed  # its width is 0 while the screen does without
    Vectors axes  # the same as in `packed`, in float64
    double** scratch  # a point for each thread


cdef int allocate_projection(Context context, Projection* projection, int64_t d, int64_t slots,
                             Memory* memory) except -1 nogil
cdef int choose_axes(Centers centers, const Centering* centering, Projection* projection) except -1 nogil
cdef double project_point(Context context, const Projection* projection, const Centering* centering, const double* point,
                          int count, double* out, int thread) noexcept nogil
cdef void set_width(Projection* projection, int width) noexcept nogil
cdef void store_image(Context context, Projection* projection, const Centering* centering, const double* center,
                      int64_t slot, int thread) noexcept nogil


cdef inline int32_t* image_at(const Projection* projection, int64_t slot) noexcept nogil:
    return projection.packed.centers + slot * (projection.packed.width // 2 + 1)
