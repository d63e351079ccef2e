from ..data.centers cimport Centers
from ..runtime.context cimport Context


cdef int place_optimum(Context context, Centers centers, bint roughly) except -1 nogil
