"""The directions in which some points spread most, by the power method with deflation. They need only be roughly right."""

from libc.math cimport sqrt

from ..runtime.arena cimport Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport hash64, round_up
from ..runtime.kernels cimport KM_PARTS, batch_of, km_batch

cdef enum:
    STEPS = 3  # of the power method for each axis


cdef int allocate_vectors(Vectors* vectors, int count, int64_t d, Memory* memory) except -1 nogil:
    """All are zero. One more lies after the last, and stays zero."""
    cdef int64_t stride = round_up(d, KM_PARTS)
    vectors[0] = Vectors(<double*>alloc_zeroed(memory, (count + 1) * stride, sizeof(double)),
                         <const char**>alloc(memory, count, sizeof(char*)), count, d, stride)
    cdef int i
    for i in range(count):
        vectors.starts[i] = <const char*>(vectors.values + i * stride)
    return 0


cdef void multiply(Context context, const Vectors* vectors, int count, const double* other, double* out) noexcept nogil:
    """Writes the dot products of the first `count` vectors with another padded one."""
    cdef km_batch batch = batch_of(vectors.starts, count, vectors.d)
    context.kernels.project_rows(&batch, vectors.values + vectors.count * vectors.stride, other, out)


cdef double find_axes(Context context, const Vectors* points, int wanted, Vectors* axes) except -1 nogil:
    """Writes axes through the origin, of length 1 or 0. Returns the share of the spread that they explain."""
    cdef Scope scope = open_scope(&context.arena)
    cdef Vectors columns
    allocate_vectors(&columns, points.d, points.count, scope.memory)
    cdef double* along = <double*>alloc_zeroed(scope.memory, columns.stride + axes.count, sizeof(double))
    cdef double total = 0, explained = 0
    cdef double* axis
    cdef int64_t j
    cdef int a, i, _step
    for i in range(points.count):
        for j in range(points.d):
            columns.values[j * columns.stride + i] = points.values[i * points.stride + j]
            total += points.values[i * points.stride + j] * points.values[i * points.stride + j]
    for a in range(wanted):
        axis = axes.values + a * axes.stride
        for i in range(points.count):
            along[i] = <double>(hash64(a * points.count + i + 1) & 1) - 0.5
        for _step in range(STEPS):
            multiply(context, &columns, columns.count, along, axis)
            orthonormalize(context, axes, a, along + columns.stride)
            multiply(context, points, points.count, axis, along)
        for i in range(points.count):
            explained += along[i] * along[i]
        context.check_interrupt()
    close_scope(&scope)
    return explained / total if total > 0 else 0


cdef void orthonormalize(Context context, Vectors* axes, int last, double* dots) noexcept nogil:
    """Makes an axis orthogonal to those before it, and of length 1. If it lies in their span, it becomes zero."""
    cdef double* axis = axes.values + last * axes.stride
    cdef const double* other
    cdef double norm = 0
    cdef int64_t j
    cdef int a
    multiply(context, axes, last + 1, axis, dots)
    for a in range(last):
        other = axes.values + a * axes.stride
        for j in range(axes.d):
            axis[j] -= dots[a] * other[j]
    for j in range(axes.d):
        norm += axis[j] * axis[j]
    norm = 1 / sqrt(norm) if norm > 1e-16 * dots[last] else 0  # below that, only rounding errors are left
    for j in range(axes.d):
        axis[j] *= norm
