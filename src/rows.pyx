"""The input, borrowed. Nothing else knows its type or layout: the rest of the core asks for batches."""

cimport cython
from libc.math cimport INFINITY, fabs, frexp, isfinite, ldexp, sqrt
from libc.string cimport memcpy

from .arena cimport Memory, memory_of, take, zeros
from .arrays cimport describe, vector_data
from .kernels cimport (KM_BATCH, KM_FLOAT32, KM_FLOAT64, KM_OVERREAD, KM_PAD, KM_PARTS, KM_TILE, batch_of, clamp,
                       km_stored, round_up)
from .tuning cimport MOST_SCREENED_COLUMNS

import numpy as np

cdef enum:
    BATCH_VALUES = 16384  # a converted batch stays in the second-level cache


cdef Rows borrow(object X, Metric metric, object names):
    """X is an array that `describe` accepts, or a checked CSR array. Set `run`, then `open` it."""
    cdef Rows rows = Rows.__new__(Rows)
    cdef Layout layout
    rows.array, rows.metric, rows.names = X, metric, names
    if describe(X, &layout):
        rows.lie_as(&layout)
    else:
        borrow_sparse(rows, X)
    return rows


cdef int borrow_sparse(Rows rows, object X) except -1:
    if rows.metric.manhattan:
        raise ValueError('metric="manhattan" needs dense input, and X is sparse; use X.toarray()')
    cdef const int64_t[::1] starts = np.asarray(X.indptr, np.int64)
    cdef const int32_t[::1] columns = np.asarray(X.indices, np.int32)
    cdef Layout layout = Layout(data=b"", n=X.shape[0], d=X.shape[1], row_stride=0, column_stride=X.dtype.itemsize,
                                itemsize=X.dtype.itemsize, type=KM_FLOAT64 if X.dtype.itemsize == 8 else KM_FLOAT32)
    cdef const unsigned char[::1] values = X.data.view(np.uint8)
    layout.data = <const char*>&values[0]
    rows.lie_as(&layout)
    rows.array, rows.sparse, rows.starts, rows.columns = (starts, columns, values), True, &starts[0], &columns[0]
    rows.longest = np.diff(starts).max()
    return 0


cdef Rows borrow_points(object points, Rows rows, object divisors):
    """Centers to measure `rows` against, read as they are. Also gives `rows` a fitted model's scale, if it has one."""
    cdef Rows source = borrow(points, Metric(False, False, False), None)
    cdef int64_t j
    if source.d != rows.d:
        raise ValueError(f"X has {rows.d} columns, but the centers have {source.d}")
    if divisors is not None:
        rows.divisors = divisors if vector_data(divisors, rows.d) != NULL else np.array(divisors, np.float64)
        rows.divisor = vector_data(rows.divisors, rows.d)
        if rows.divisor == NULL:
            raise ValueError(f"scale_ must have one divisor for each of the {rows.d} columns")
        for j in range(rows.d):
            if not 1e-300 <= rows.divisor[j] < INFINITY:
                raise ValueError(f"scale_ has {rows.divisor[j]} for column {j}; divisors must be finite and above 0")
    return source


@cython.final
@cython.no_gc
cdef class Rows:
    cdef void lie_as(self, const Layout* layout) noexcept nogil:
        self.data, self.type, self.n, self.d = layout.data, layout.type, layout.n, layout.d
        self.row_stride, self.column_stride = layout.row_stride, layout.column_stride
        self.stride, self.population, self.longest = round_up(self.d, KM_PARTS), self.n, self.d
        self.borrowed = self.n
        self.in_place = layout.itemsize >= 4 and self.column_stride == layout.itemsize
        # Kernels read past a row's end, which is safe for rows that start far enough before the last one.
        self.last_safe = self.data + max(0, (self.n - 1) * self.row_stride) - KM_OVERREAD
        # By the shape alone, not the type or layout: sums that steer a result are taken batch by batch.
        if self.d > MOST_SCREENED_COLUMNS:
            self.capacity = 1
        else:
            self.capacity = clamp(BATCH_VALUES // self.d // KM_TILE * KM_TILE, KM_TILE, KM_BATCH)
        self.capacity = clamp(self.n, 1, self.capacity)

    cdef int weigh(self, object weights) except -1:
        """`weights` is None, or a contiguous float64 array with a checked weight for each row."""
        if weights is not None:
            self.weights = borrow(weights.reshape(self.n, 1), Metric(False, False, False), None)
            self.weights.run = self.run
            self.weight = <const double*>self.weights.data
        return 0

    cdef int open(self) except -1 nogil:
        cdef Memory* memory = memory_of(&self.run.arena, <void*>self, sizeof(Rows))
        cdef int64_t entries = round_up(self.capacity, KM_TILE)
        cdef Reader* reader
        cdef int thread
        self.readers = <Reader**>take(memory, self.run.threads, sizeof(Reader*))
        for thread in range(self.run.threads):
            reader = self.readers[thread] = <Reader*>take(memory, 1, sizeof(Reader))
            reader.batch = batch_of(NULL, 0, self.d)
            reader.batch.wide = self.type == KM_FLOAT64
            reader.batch.row = <const char**>take(memory, 2 * entries, sizeof(char*))
            reader.source = reader.batch.row + entries
            if self.sparse:
                reader.batch.stored = <km_stored*>take(memory, entries, sizeof(km_stored))
            else:
                reader.staging = <char*>take(memory, self.capacity * self.d, 8 if reader.batch.wide else 4)
            if self.metric.unit:
                reader.factors = <double*>zeros(memory, entries, sizeof(double))
        if self.divisor != NULL:
            self.divide_by(self.divisor)
        return 0 if self.weights is None else self.weights.open()

    cdef void select(self, const int64_t* index, int64_t count) noexcept nogil:
        """From now on there are just these rows, in this order."""
        self.index, self.n = index, count
        if self.weights is not None:
            self.weights.select(index, count)

    cdef void unselect(self) noexcept nogil:
        self.select(NULL, self.borrowed)

    cdef int divide_by(self, const double* divisors) except -1 nogil:
        """From now on, distances take each column in units of its divisor."""
        cdef Memory* memory = memory_of(&self.run.arena, <void*>self, sizeof(Rows))
        cdef int64_t j
        self.scale = <double*>zeros(memory, round_up(self.d, KM_PAD), sizeof(double))
        for j in range(self.d):
            self.scale[j] = 1 / divisors[j]
        return 0

    cdef km_points points(self, double* values) noexcept nogil:
        """Padded points to measure these rows against."""
        return km_points(values=values, stride=self.stride, scale=self.scale, manhattan=self.metric.manhattan,
                         norms=NULL)

    cdef void renew(self, const km_points* points, int64_t index) noexcept nogil:
        """Call this after changing a point. For sparse rows, `points` needs room for two norms each."""
        if self.sparse:
            self.run.kernels.square_length(points.values + index * points.stride, points, points.norms + 2 * index)

    cdef km_batch* fetch(self, int thread, int64_t start, const int32_t* picks, int count) noexcept nogil:
        """Rows start + picks[i], or start + i without `picks`. The batch holds until this thread's next fetch."""
        cdef km_batch* batch = self.fetch_columns(thread, start, picks, count, 0, self.d)
        if self.metric.unit:
            find_factors(self, self.readers[thread], start, picks)
        return batch

    cdef km_batch* fetch_columns(self, int thread, int64_t start, const int32_t* picks, int count, int64_t column,
                                 int64_t columns) noexcept nogil:
        """The same for `columns` columns from `column` on, without cosine's factors."""
        cdef Reader* reader = self.readers[thread]
        cdef km_batch* batch = &reader.batch
        cdef const char** row = batch.row
        cdef const char** source = row if self.in_place else reader.source
        cdef int64_t stride = self.row_stride, size = columns * (8 if batch.wide else 4)
        cdef const char* first = self.data + start * stride + column * self.column_stride
        cdef int32_t last = 0
        cdef int i
        batch.count, batch.d, batch.scattered = count, columns, picks != NULL
        if self.sparse:
            return fetch_stored(self, batch, start, picks)
        if self.index != NULL:
            batch.scattered, first = True, first - start * stride
            for i in range(count):
                source[i] = first + self.index[start + (picks[i] if picks != NULL else i)] * stride
        else:
            last = self.run.kernels.locate(source, first, stride, picks, count)

        if not self.in_place:
            self.run.kernels.locate(row, reader.staging, size, NULL, count)
            self.run.kernels.convert(batch, source, self.column_stride, self.type)
            batch.scattered = False
        elif self.index != NULL or first > self.last_safe or first + last * stride > self.last_safe:
            for i in range(count):
                if row[i] > self.last_safe:
                    row[i] = <const char*>memcpy(reader.staging + i * size, row[i], size)
            for i in range(count, round_up(count, KM_TILE)):
                row[i] = row[0]
        return batch

    cdef void read(self, int thread, int64_t row, double* point) noexcept nogil:
        """One row as a padded float64 point, of length 1 under cosine."""
        cdef const char* values = self.data + row * self.row_stride
        cdef km_batch single = batch_of(&values, 1, self.d)
        single.wide = self.type == KM_FLOAT64
        if self.in_place and not self.sparse and values <= self.last_safe and self.index == NULL and not self.metric.unit:
            self.run.kernels.read(&single, point, self.stride)
        else:
            self.run.kernels.read(self.fetch(thread, row, NULL, 1), point, self.stride)


cdef km_batch* fetch_stored(Rows rows, km_batch* batch, int64_t start, const int32_t* picks) noexcept nogil:
    cdef int64_t row
    cdef int i
    for i in range(batch.count):
        row = number_of(rows, start + (picks[i] if picks != NULL else i))
        batch.row[i] = rows.data + rows.starts[row] * rows.column_stride
        batch.stored[i] = km_stored(rows.columns + rows.starts[row], rows.starts[row + 1] - rows.starts[row])
    batch.scattered = False
    return batch


cdef void find_factors(Rows rows, Reader* reader, int64_t start, const int32_t* picks) noexcept nogil:
    """Gives a batch cosine's factors: those that `survey` has kept, or new ones."""
    cdef km_batch* batch = &reader.batch
    cdef double* factors = reader.factors
    cdef const double* kept = rows.unit
    cdef int count = batch.count, i
    batch.unit = factors
    if kept == NULL:
        reader.ordinary = rows.run.kernels.unit_factors(batch, factors)
        for i in range(0 if reader.ordinary else count):
            if not 1e-140 < factors[i] < 1e140:
                factors[i] = careful_factor(batch.row[i], batch.wide, values_in(batch, i))
    elif rows.index != NULL:
        for i in range(count):
            factors[i] = kept[rows.index[start + (picks[i] if picks != NULL else i)]]
    elif picks != NULL:
        for i in range(count):
            factors[i] = kept[start + picks[i]]
    else:
        batch.unit = rows.unit + start


cdef double careful_factor(const char* row, bint wide, int64_t d) noexcept nogil:
    """What gives a row length 1 where its squares leave float64's range; 0 for a zero row."""
    cdef double largest = 0, squares = 0, shrink
    cdef int exponent = 0
    cdef int64_t j
    for j in range(d):
        if not isfinite(value_at(row, wide, j)):
            return INFINITY
        largest = max(largest, fabs(value_at(row, wide, j)))
    if largest == 0:
        return 0
    frexp(largest, &exponent)
    if exponent < -1023:
        return INFINITY
    shrink = ldexp(1, -exponent)
    for j in range(d):
        squares += (value_at(row, wide, j) * shrink) * (value_at(row, wide, j) * shrink)
    return shrink / sqrt(squares)
