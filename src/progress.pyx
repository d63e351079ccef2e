"""Telling a listener how a fit is going."""

import numpy as np

from .distance cimport inertia_of
from .machine cimport standard_floats


cdef int report(object listener, const char* phase, int64_t iteration, int64_t moved, Centers centers,
                const int32_t* labels) except -1 nogil:
    """Returns whether the listener wants the fit to end."""
    return tell(listener, phase, iteration, inertia_of(centers.rows, &centers.points, labels), moved, centers)


cdef int tell(object listener, const char* phase, int64_t iteration, double inertia, int64_t moved,
              Centers centers) except -1 with gil:
    values = np.empty((centers.k, centers.rows.d))
    cdef double[:, ::1] view = values
    centers.export(&view[0, 0], False)
    cdef bint called_off = listener(phase.decode(), iteration, inertia, moved, values)
    standard_floats()  # the listener may have loaded a library that changes the mode
    return called_off
