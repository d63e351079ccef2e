from ..runtime.context cimport Context
from .limits cimport Limits
from .options cimport Placement


cdef int meet_limits(Context context, Placement* placement, Limits limits, double* prices) except -1 nogil
