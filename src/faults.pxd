from .rows cimport Rows


cdef int require_weight(Rows rows) except -1 nogil
cdef int require_finite_centers(Rows rows) except -1 nogil
cdef int complain(Rows rows) except -1 nogil
