from .rows cimport Rows


cdef int survey(Rows rows) except -1 nogil
