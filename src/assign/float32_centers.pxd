from ..data.centers cimport Centers
from ..runtime.context cimport Context
from .centering cimport Centering


cdef int pack_float32_centers(Context context, Centers centers, const Centering* centering, float* out) except -1 nogil
