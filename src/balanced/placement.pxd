from libc.stdint cimport int32_t, int64_t

from ..assign.priced_screen cimport PricedScreen
from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from .options cimport Placement


cdef int start_placement(PricedScreen screen, Placement* placement, const Rows* rows, int32_t* labels, double reach,
                         Memory* memory) except -1 nogil
cdef int64_t place_rows(PricedScreen screen, Placement* placement, bint first) except -1 nogil
