# Non-negative numbers that cannot underflow: mantissa * 2 ** (WIDE_BITS * exponent).
# A normal mantissa is in [2 ** -390, 2 ** 10), so the product of two still fits a double, and
# numbers above 1e-117 all share the exponent 0 and add as plain doubles.

from libc.math cimport ldexp

cdef extern from *:
    """
    #define WIDE_BITS 400
    #define WIDE_UNIT 0x1p400
    #define WIDE_LEAST 0x1p-390
    """
    const int WIDE_BITS
    const double WIDE_UNIT
    const double WIDE_LEAST

cdef packed struct Wide:  # packed, so that with a state it takes 16 bytes
    double mantissa
    int exponent


cdef inline Wide normal(double mantissa, int exponent) noexcept nogil:
    while 0 < mantissa < WIDE_LEAST:
        mantissa *= WIDE_UNIT
        exponent -= 1
    while mantissa >= WIDE_LEAST * WIDE_UNIT:
        mantissa /= WIDE_UNIT
        exponent += 1
    return Wide(mantissa, exponent)


cdef inline Wide times(Wide a, Wide b) noexcept nogil:
    """The product of two normal numbers, which is not itself normal."""
    return Wide(a.mantissa * b.mantissa, a.exponent + b.exponent)


cdef inline Wide normal_times(Wide a, Wide b) noexcept nogil:
    return normal(a.mantissa * b.mantissa, a.exponent + b.exponent)


cdef inline double narrow(double mantissa, int exponent) noexcept nogil:
    """The nearest double, which may be 0."""
    if exponent == 0:
        return mantissa
    return 0 if exponent < -3 else ldexp(mantissa, WIDE_BITS * exponent)
