from .splits cimport Splitter


cdef int start_whole(Splitter splitter) except -1 nogil
cdef int study_all(Splitter splitter, int clusters) except -1 nogil
cdef int grow(Splitter splitter, int clusters) except -1 nogil
