from libc.stdint cimport int64_t, uint64_t


# These limits stay a little inside those of float64, which are about 2e-308, 2e308 and 2^1023.
cdef extern from *:
    const double TINY "1e-300"  # the smallest divisor: its inverse is finite, with room to spare
    const double HUGE "1e308"  # takes the place of an infinite product or quotient
    const int MAX_EXPONENT "1000"  # scale factors lie between 2^-1000 and 2^1000, so their inverses are not subnormal


cdef inline int64_t ceil_div(int64_t a, int64_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline int64_t round_up(int64_t a, int64_t multiple) noexcept nogil:
    return ceil_div(a, multiple) * multiple


cdef inline int64_t clamp(int64_t a, int64_t low, int64_t high) noexcept nogil:
    return low if a < low else high if a > high else a


cdef inline void compensated_add(double* total, double* lost, double term) noexcept nogil:
    """Neumaier's summation, for terms that are not negative. The rounding errors add up in `lost`."""
    cdef double before = total[0]
    total[0] = before + term
    lost[0] += min(before, term) - (total[0] - max(before, term))


cdef inline uint64_t hash64(uint64_t z) noexcept nogil:
    """Mixes the bits of a number, by the output function of the SplitMix64 generator."""
    z = (z ^ (z >> 30)) * <uint64_t>0xbf58476d1ce4e5b9ULL
    z = (z ^ (z >> 27)) * <uint64_t>0x94d049bb133111ebULL
    return z ^ (z >> 31)


cdef inline double unit_interval(uint64_t bits) noexcept nogil:
    """Turns the top 53 of some random bits into a number in [0, 1)."""
    return (bits >> 11) / <double>(<uint64_t>1 << 53)
