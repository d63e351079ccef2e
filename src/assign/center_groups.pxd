from ..data.centers cimport Centers
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.heap cimport Entry


cdef int sort_by_proximity(Context context, Centers centers, int size, Entry* entries, Memory* memory) except -1 nogil
