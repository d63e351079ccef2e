from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_centering
from .regions cimport Regions


cdef extern from *:
    # A length becomes a bound by being moved this share outward. That covers the referee's own error, the conversion to
    # float32 (2^-24, or 6e-8) and the few float32 operations that a filter then applies to it.
    const double BOUND_SLACK "1e-6"
    # Drifts are capped here: far above any bound, and low enough for sums of them to be finite in float32.
    const double MAX_PACKED_LENGTH "1e36"


# To "pack" a point is to subtract the origin and multiply by `factor`. Screens and their bounds work in packed units.
cdef struct Centering:
    km_centering packing
    double radius  # a length, measured from the origin, that only outliers exceed
    double bulk  # a length, measured from the origin, that at least fifteen sampled rows in sixteen stay within
    double factor  # from the referee's lengths to packed ones


cdef Centering* choose_centering(Context context, const Rows* rows, Memory* memory) except NULL nogil
cdef Centering* choose_centerings(Context context, const Rows* rows, int k, double gap, Regions* regions,
                                  Memory* memory) except NULL nogil


cdef inline float packed_above(const Centering* centering, double length) noexcept nogil:
    """Converts one of the referee's lengths to packed units, rounding up."""
    return <float>min(length * centering.factor * (1 + BOUND_SLACK) + centering.packing.abs_error, MAX_PACKED_LENGTH)
