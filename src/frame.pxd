from .arena cimport Memory
from .kernels cimport km_frame
from .regions cimport Regions
from .rows cimport Rows


cdef struct Frame:
    km_frame packing
    double extent  # a length, measured from the origin, that few rows but outliers exceed
    double bulk  # one that fifteen rows in sixteen stay within
    double gain  # from the referee's lengths to packed ones


cdef int choose_frame(Rows rows, Frame* frame, Memory* memory) except -1 nogil
cdef Frame* choose_frames(Rows rows, int k, bint for_int8, Regions* regions, Memory* memory) except NULL nogil


cdef inline float packed_above(const Frame* frame, double length) noexcept nogil:
    """A referee's length in packed units, rounded up. Capped, far above any bound, so that it is never infinite."""
    return <float>min(length * frame.gain * (1 + 1e-6) + frame.packing.blur, 1e36)
