"""A Dataset owns a Rows. It borrows the caller's arrays, and records what a scan of them finds."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..runtime.arena cimport Memory, alloc_zeroed, memory_of
from ..runtime.arithmetic cimport TINY, round_up
from ..runtime.arrays cimport read_layout, vector_data
from ..runtime.kernels cimport KM_PAD
from .metric cimport normalizes, uses_l1
from .reader cimport reserve_batches
from .rows cimport dense_layout, set_layout
from .value_range cimport scan_rows

import numpy as np


cdef Dataset borrow(object X, Metric metric, object names, object weights, object divisors):
    """X is an array that `read_layout` accepts, or a checked CSR array. Call `open` before reading the rows.

    `weights` is None, or a contiguous float64 array of checked weights. `divisors` is None, or a model's `scale_`.
    """
    cdef Dataset dataset = Dataset.__new__(Dataset)
    cdef Layout layout
    dataset.array, dataset.names, dataset.weights = X, names, weights
    dataset.rows.metric, dataset.rows.names = metric, <void*>names
    if read_layout(X, &layout):
        set_layout(&dataset.rows, layout)
    else:
        borrow_sparse(dataset, X)
    if weights is not None:
        dataset.rows.weight = vector_data(weights, dataset.rows.n)
        if dataset.rows.weight == NULL:
            raise TypeError("the weights must be a contiguous float64 array, with one weight for each row")
    if divisors is not None:
        borrow_divisors(dataset, divisors)
    return dataset


cdef Dataset borrow_centers(object centers, const Rows* rows):
    """Borrows an array of centers that `rows` will be measured against. They are read as they are, whatever the metric."""
    cdef Dataset dataset = borrow(centers, Metric(False, False, False), None, None, None)
    if dataset.rows.d != rows.d:
        raise ValueError(f"X has {rows.d} columns, but the centers have {dataset.rows.d}")
    return dataset


cdef int borrow_sparse(Dataset dataset, object X) except -1:
    cdef Rows* rows = &dataset.rows
    if uses_l1(rows.metric):
        raise ValueError('metric="manhattan" needs dense input, and X is sparse; use X.toarray()')
    cdef const int64_t[::1] starts = np.asarray(X.indptr, np.int64)
    cdef const int32_t[::1] columns = np.asarray(X.indices, np.int32)
    cdef const unsigned char[::1] values = X.data.view(np.uint8)
    set_layout(rows, dense_layout(&values[0], X.shape[0], X.shape[1], 0, X.dtype.itemsize == sizeof(double)))
    rows.sparse, rows.starts, rows.columns, rows.longest = True, &starts[0], &columns[0], np.diff(starts).max()
    dataset.array = starts, columns, values
    return 0


cdef int borrow_divisors(Dataset dataset, object divisors) except -1:
    cdef int64_t d = dataset.rows.d, j
    dataset.divisors = divisors if vector_data(divisors, d) != NULL else np.array(divisors, np.float64)
    dataset.divisor = vector_data(dataset.divisors, d)
    if dataset.divisor == NULL:
        raise ValueError(f"scale_ must have one divisor for each of the {d} columns")
    for j in range(d):
        if not TINY <= dataset.divisor[j] < INFINITY:
            raise ValueError(f"scale_ has {dataset.divisor[j]} for column {j}; divisors must be finite and above 0")
    return 0


@cython.no_gc
cdef class Dataset:
    cdef int open(self, Context context) except -1 nogil:
        """Makes the rows ready to be read and measured."""
        if self.divisor != NULL:
            self.set_units(context, self.divisor, 0)
        return reserve_batches(context, &self.rows)

    cdef int scan(self, Context context) except -1 nogil:
        """Checks the values, and finds their ranges and any zero rows. The rows can then be read, as after `open`."""
        return scan_rows(context, &self.rows, memory_of(&context.arena, <void*>self, sizeof(Dataset)))

    cdef int find_zero_rows(self, Context context) except -1 nogil:
        """Scans the rows if the metric normalizes them, so that `weight_of` knows the zero rows."""
        return self.scan(context) if normalizes(self.rows.metric) else 0

    cdef int set_units(self, Context context, const double* divisors, double mean_variance) except -1 nogil:
        """From now on, distances take each column in units of its divisor, unless `divisors` is NULL."""
        cdef Memory* memory = memory_of(&context.arena, <void*>self, sizeof(Dataset))
        cdef double* scale = NULL
        cdef int64_t j
        if divisors != NULL:
            scale = <double*>alloc_zeroed(memory, round_up(self.rows.d, KM_PAD), sizeof(double))
            for j in range(self.rows.d):
                scale[j] = 1 / divisors[j]
        self.rows.scale, self.rows.mean_variance = scale, mean_variance
        return 0

    cdef int fill(self, Context context, Layout layout, const double* weights, const double* scale) except -1 nogil:
        """Gives a sample its values, and scans them. It holds them until the present scope is closed."""
        memory_of(&context.arena, <void*>self, sizeof(Dataset))  # takes the snapshot before the fields change
        set_layout(&self.rows, layout)
        self.rows.weight, self.rows.scale = weights, scale
        return self.scan(context)
