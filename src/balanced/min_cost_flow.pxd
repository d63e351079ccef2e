from ..runtime.context cimport Context
from .placement cimport Limits, Placement


cdef int meet_limits(Context context, Placement* placement, Limits limits, double* prices) except -1 nogil
