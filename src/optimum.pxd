from .centers cimport Centers


cdef int place_optimum(Centers centers) except -1 nogil
