"""Telling a listener how a fit is going."""

from ..runtime.dispatch cimport standard_floats

import numpy as np


cdef int report(object listener, const char* phase, int64_t iteration, double inertia, int64_t moved,
                Centers centers) except -1 with gil:
    """Returns whether the listener wants the fit to end."""
    cdef double[:, ::1] values = np.empty((centers.k, centers.rows.d))
    centers.export(&values[0, 0], False)
    cdef bint cancelled = listener(phase.decode(), iteration, inertia, moved, np.asarray(values))
    standard_floats()  # the listener may have loaded a library that changes the mode
    return cancelled
