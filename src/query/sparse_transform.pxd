from ..data.centers cimport Centers
from ..data.rows cimport Rows
from ..runtime.context cimport Context
from .distances cimport Output


cdef int fill_sparse_distances(Context context, const Rows* rows, Centers centers, Output* out) except -1 nogil
