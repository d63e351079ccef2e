from ..lloyd.sweep cimport Sweep
from ..runtime.arena cimport Memory


cdef const double* merge_down(Sweep sweep, int wanted, double usual, Memory* memory) except NULL nogil
