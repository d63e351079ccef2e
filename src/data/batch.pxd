# Reading single values from a batch of rows, for the few loops that no kernel covers.

from libc.stdint cimport int64_t

from ..runtime.kernels cimport km_batch


cdef extern from *:
    """
    typedef double unaligned_double __attribute__((aligned(1)));
    typedef float unaligned_float __attribute__((aligned(1)));
    """
    ctypedef double unaligned_double
    ctypedef float unaligned_float


cdef inline int64_t values_in(const km_batch* batch, int row) noexcept nogil:
    return batch.d if batch.sparse == NULL else batch.sparse[row].count


cdef inline double value_at(const km_batch* batch, int row, int64_t at) noexcept nogil:
    """A value as it is stored. In a sparse row, `at` counts the stored values and not the columns."""
    return (<const unaligned_double*>batch.row[row])[at] if batch.float64 else (<const unaligned_float*>batch.row[row])[at]


cdef inline double normalized_value_at(const km_batch* batch, int row, int64_t at) noexcept nogil:
    """Like `value_at`, but from the row scaled to length 1 if the metric normalizes rows."""
    return value_at(batch, row, at) * (batch.inverse_norm[row] if batch.inverse_norm != NULL else 1)
