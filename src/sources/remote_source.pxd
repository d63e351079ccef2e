from .source cimport Source


cdef class RemoteSource(Source):
    cdef object remote
