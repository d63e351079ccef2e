from ..data.centers cimport Centers
from ..runtime.arena cimport Memory
from ..runtime.kernels cimport km_packed_centers
from .centering cimport Centering


cdef struct Int16Centers:
    km_packed_centers packed  # its spacing is 0 if no grid suits the rows
    char* clipped  # for each center, whether it lies beyond the grid
    bint any_clipped


cdef int allocate_int16_centers(Centers centers, Int16Centers* out, Memory* memory) except -1 nogil
cdef int pack_int16_centers(Centers centers, const Centering* centering, Int16Centers* out) except -1 nogil
cdef double grid_spacing(const Centering* centering) noexcept nogil
