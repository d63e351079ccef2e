# Fresh NumPy arrays for results. A typed memoryview of one costs 0.4 us, which a one-row call cannot spare.
from cpython.buffer cimport PyBUF_CONTIG, PyBuffer_Release, PyObject_GetBuffer


cdef inline void* data_of(object array) except NULL:
    """The memory of a contiguous, writable array that the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_CONTIG)
    cdef void* data = view.buf
    PyBuffer_Release(&view)
    return data
