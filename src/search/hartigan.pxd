from ..lloyd.lloyd cimport Lloyd


cdef int move_single_rows(Lloyd lloyd) except -1 nogil
