from .centers cimport Centers


cdef int fill_sparse_distances(Centers centers, void* out, bint float32) except -1 nogil
