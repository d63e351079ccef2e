from libc.stdint cimport int64_t

from .kernels cimport km_type


cdef enum Element:
    FLOAT64
    FLOAT32
    INT32
    INT64


# How a 2-D array lies in memory. Strides are in bytes.
cdef struct Layout:
    const char* data
    int64_t n, d
    int64_t row_stride, column_stride
    int itemsize
    km_type type


cdef bint read_layout(object array, Layout* layout) noexcept
cdef const double* vector_data(object array, int64_t length) noexcept
cdef object new_vector(int64_t length, Element element, void* data)
cdef object new_matrix(int64_t n, int64_t d, Element element, void* data)
