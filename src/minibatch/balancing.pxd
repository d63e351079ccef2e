from ..runtime.arena cimport Memory
from ..runtime.context cimport Context
from .batches cimport Batches
from .size_prices cimport SizeBand


cdef int balance(Context context, Batches* batches, int batch_rows, int searched, SizeBand band, double* prices,
                 Memory* memory) except -1 nogil
