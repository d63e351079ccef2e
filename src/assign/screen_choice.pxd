from libc.stdint cimport int64_t

from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from .float32_screen cimport FastScreen, Float32Screen
from .screen cimport SweepPlan


cdef Float32Screen new_float32_screen(Context context, Centers centers)
cdef FastScreen choose_fast_screen(Float32Screen fallback, const SweepPlan* plan)
cdef bint worth_screening(const Rows* rows, bint once) noexcept nogil
cdef int allocate_for_ranking(Float32Screen screen, int64_t queries, int n_nearest, Memory* memory) except -1 nogil
cdef bint screens_ranking(Context context, const Rows* rows, int64_t k, int n, double* cycles) noexcept nogil
cdef bint screens_seeding(const Rows* rows, int centers, int trials) noexcept nogil
cdef bint screens_few_rows(const Rows* rows, int64_t k, int n) noexcept nogil
cdef bint needs_no_screen(const Rows* rows) noexcept nogil
