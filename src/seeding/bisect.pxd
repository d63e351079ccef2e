from .two_means cimport Splitter


cdef int start_one_cluster(Splitter splitter) except -1 nogil
cdef int find_splits(Splitter splitter, int clusters) except -1 nogil
cdef int bisect(Splitter splitter, int clusters) except -1 nogil
