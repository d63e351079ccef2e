from .mergers cimport Mergers


cdef int may_join_groups(Mergers mergers) except -1 nogil
