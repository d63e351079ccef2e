from .arena cimport Memory
from .kernels cimport km_frame
from .regions cimport Regions
from .rows cimport Rows


cdef double choose_sparse_origin(Rows rows, km_frame* packing, Regions* regions, Memory* memory) except? -1 nogil
