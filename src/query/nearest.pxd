from libc.stdint cimport int32_t

from ..assign.float32_screen cimport Float32Screen
from ..runtime.context cimport Context
from .distances cimport Output


cdef int fill_nearest(Context context, Float32Screen screen, int n, int32_t* labels, Output* out) except -1 nogil
