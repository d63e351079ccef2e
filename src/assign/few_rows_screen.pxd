from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context


cdef int narrow_centers(Context context, const Rows* rows, const Rows* centers, int n, Rows* kept,
                        Memory* memory) except -1 nogil
