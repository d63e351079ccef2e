from libc.math cimport sqrt


cdef enum:
    AT_RIGHT_ANGLES = 2  # the raw distance from a zero row to every center, under cosine


# A geometry and a rule for the center. Cosine is the Euclidean geometry of rows and centers of length 1.
# The referee's "raw" distance is a sum of squares, or of magnitudes under Manhattan.
cdef struct Metric:
    bint manhattan
    bint unit
    bint median


cdef inline Metric metric_named(str name, bint mean) except *:
    return Metric(manhattan=name == "manhattan", unit=name == "cosine", median=name == "manhattan" and not mean)


cdef inline double length_of(Metric metric, double raw) noexcept nogil:
    """The form that obeys the triangle inequality."""
    return raw if metric.manhattan else sqrt(raw)


cdef inline double cost_of(Metric metric, double raw) noexcept nogil:
    """What a row adds to the inertia. Directions that differ only by the rounding in their lengths cost nothing."""
    if metric.unit:
        return raw / 2 if raw > 1e-30 else 0
    return raw


cdef inline double distance_of(Metric metric, double raw) noexcept nogil:
    """What users see as a distance."""
    return cost_of(metric, raw) if metric.unit else length_of(metric, raw)
