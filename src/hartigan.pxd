from .lloyd cimport Lloyd


cdef int move_rows(Lloyd lloyd) except -1 nogil
