from ..runtime.context cimport Context
from .batches cimport Batches


cdef int add_centers(Context context, Batches* batches, int wanted) except -1 nogil
cdef int move_centers(Context context, Batches* batches, double factor) except -1 nogil
