"""NumPy arrays in and out, through NumPy's C interface.

Typed memoryviews are not used here. Each takes 0.4 us to make, while a whole one-row call takes about 1 us, and they cannot
hold float16.
"""

from .kernels cimport KM_BFLOAT16, KM_FLOAT16, KM_FLOAT32, KM_FLOAT64, KM_SINT8, KM_UINT8

cimport numpy as cnp


cnp.import_array()

cdef int[4] TYPE_NUMBERS = [cnp.NPY_FLOAT64, cnp.NPY_FLOAT32, cnp.NPY_INT32, cnp.NPY_INT64]  # indexed by Element


cdef inline bint is_float64(cnp.ndarray values) noexcept:
    """On Windows and Apple's processors a long double is a float64 too, and NumPy will not convert between the two."""
    cdef int number = cnp.PyArray_TYPE(values)
    return number == cnp.NPY_FLOAT64 or (number == cnp.NPY_LONGDOUBLE and cnp.PyArray_ITEMSIZE(values) == 8)


cdef bint read_layout(object array, Layout* layout) noexcept:
    """Returns False unless `array` is a nonempty 2-D ndarray of a native type that the kernels read."""
    if not cnp.PyArray_CheckExact(array):
        return False
    cdef cnp.ndarray values = <cnp.ndarray>array
    cdef int number = cnp.PyArray_TYPE(values)
    if cnp.PyArray_NDIM(values) != 2 or not cnp.PyArray_ISNOTSWAPPED(values):
        return False
    if is_float64(values):
        layout.type, layout.itemsize = KM_FLOAT64, 8
    elif number == cnp.NPY_FLOAT32:
        layout.type, layout.itemsize = KM_FLOAT32, 4
    elif number == cnp.NPY_FLOAT16:
        layout.type, layout.itemsize = KM_FLOAT16, 2
    elif number == cnp.NPY_UINT8:
        layout.type, layout.itemsize = KM_UINT8, 1
    elif number == cnp.NPY_INT8:
        layout.type, layout.itemsize = KM_SINT8, 1
    elif array.dtype.type.__name__ == "bfloat16":  # ml_dtypes adds this type, whose number varies
        layout.type, layout.itemsize = KM_BFLOAT16, 2
    else:
        return False
    layout.data = <const char*>cnp.PyArray_DATA(values)
    layout.n, layout.d = cnp.PyArray_DIM(values, 0), cnp.PyArray_DIM(values, 1)
    layout.row_stride = cnp.PyArray_STRIDE(values, 0)
    layout.column_stride = cnp.PyArray_STRIDE(values, 1) if layout.d > 1 else layout.itemsize
    return layout.n > 0 and layout.d > 0


cdef const double* vector_data(object array, int64_t length) noexcept:
    """The values of `array` if it is a contiguous 1-D float64 ndarray of that length, or else NULL."""
    if not cnp.PyArray_CheckExact(array):
        return NULL
    cdef cnp.ndarray values = <cnp.ndarray>array
    if (cnp.PyArray_NDIM(values) == 1 and cnp.PyArray_DIM(values, 0) == length and cnp.PyArray_ISCARRAY_RO(values)
            and is_float64(values)):
        return <const double*>cnp.PyArray_DATA(values)
    return NULL


cdef object new_array(int ndim, cnp.npy_intp* shape, Element element, void* data):
    array = cnp.PyArray_SimpleNew(ndim, shape, TYPE_NUMBERS[<int>element])
    (<void**>data)[0] = cnp.PyArray_DATA(<cnp.ndarray>array)
    return array


cdef object new_vector(int64_t length, Element element, void* data):
    """An uninitialised array. `data` is the address of a pointer, which is set to the array's values."""
    cdef cnp.npy_intp shape = length
    return new_array(1, &shape, element, data)


cdef object new_matrix(int64_t n, int64_t d, Element element, void* data):
    cdef cnp.npy_intp[2] shape = [n, d]
    return new_array(2, shape, element, data)
