"""Where a fit gets its rows. This class serves an array, all of whose rows are resident: they can be read at will.

A source whose rows are elsewhere overrides its methods. The fit then starts on a resident sample, and ends on all rows.
"""

cimport cython
from libc.math cimport isfinite

from ..data.column_stats cimport describe_columns, find_divisors
from ..data.dataset cimport borrow
from ..data.errors cimport raise_nonfinite, require_weight
from ..runtime.arena cimport Scope, close_scope, open_scope
from ..runtime.arrays cimport FLOAT64, new_vector
from ..runtime.kernels cimport KM_FLOAT32


@cython.no_gc
cdef class Source:
    cdef int set_up(self, X, names, weights, Metric metric, standardize, bint needs_variance, uint64_t seed) except -1:
        """`standardize` is the estimator's parameter. `needs_variance` asks for the rows' `mean_variance`."""
        self.resident = borrow(X, metric, names, weights, None)
        self.n_rows = self.resident.rows.n
        return self.set_scaling(self.resident.rows.d, standardize, needs_variance)

    cdef int set_scaling(self, int64_t d, standardize, bint needs_variance) except -1:
        self.by_range, self.needs_variance = isinstance(standardize, str), needs_variance
        self.scale = new_vector(d, FLOAT64, &self.divisors) if standardize else None
        return 0

    cdef Sweep final_sweep(self, Context context, Centers centers):
        """The sweep for the last iterations, over all rows. It is None if they are all resident."""
        return None

    cdef object all_labels(self, object resident_labels, object centers):
        """The value of `labels_`."""
        return resident_labels

    cdef int prepare(self, Context context) except -1 nogil:
        """Checks the resident rows, and gives them the scale and the variance of the whole input."""
        cdef ColumnStats columns
        self.resident.scan(context)
        require_weight(&self.resident.rows)
        if self.divisors == NULL and not self.needs_variance:
            return 0
        cdef Scope scope = open_scope(&context.arena)
        if not self.described:
            describe_columns(context, &self.resident.rows, &columns, self.needs_variance or not self.by_range, scope.memory)
            self.describe(&columns, self.resident.rows.d, self.resident.rows.type == KM_FLOAT32)
        close_scope(&scope)
        if not isfinite(self.mean_variance):
            raise_nonfinite(context, &self.resident.rows)
        return self.resident.set_units(context, self.divisors, self.mean_variance)

    cdef void describe(self, const ColumnStats* columns, int64_t d, bint float32) noexcept nogil:
        """Finds the divisors and the mean variance from the statistics of all rows."""
        cdef double deviation
        cdef int64_t j
        self.described = True
        if self.divisors != NULL:
            find_divisors(columns, d, float32, self.by_range, self.divisors)
        if self.needs_variance:
            for j in range(d):
                deviation = columns.deviation[j] / (self.divisors[j] if self.divisors != NULL else 1)
                self.mean_variance += deviation / d * deviation
