from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from .rows cimport Rows


cdef int scan_rows(Context context, Rows* rows, Memory* memory) except -1 nogil
cdef int scan_weights(Context context, Rows* rows) except -1 nogil
