from .rows cimport Rows


cdef bint worth_a_glance(Rows rows, Rows centers, int n) noexcept nogil
cdef int narrow_down(Rows rows, Rows centers, int n) except -1 nogil
