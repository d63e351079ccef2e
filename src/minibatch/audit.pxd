from ..runtime.context cimport Context
from .batches cimport Batches


cdef double missed_share(Context context, Batches* batches) except -1 nogil
