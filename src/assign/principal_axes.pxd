from libc.stdint cimport int64_t

from ..runtime.arena cimport Memory
from ..runtime.context cimport Context


# Padded float64 vectors, laid out for `multiply`.
cdef struct Vectors:
    double* values
    const char** starts
    int count
    int64_t d, stride


cdef int allocate_vectors(Vectors* vectors, int count, int64_t d, Memory* memory) except -1 nogil
cdef void multiply(Context context, const Vectors* vectors, int count, const double* other, double* out) noexcept nogil
cdef double find_axes(Context context, const Vectors* points, int wanted, Vectors* axes) except -1 nogil
