from ..data.rows cimport Rows
from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from ..runtime.kernels cimport km_centering
from .regions cimport Regions


cdef double choose_sparse_origin(Context context, const Rows* rows, km_centering* packing, Regions* regions,
                                 Memory* memory) except? -1 nogil
