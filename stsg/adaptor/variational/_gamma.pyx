"""The logarithm of Γ and its derivative, for positive numbers, and the sums that a fit climbs.

SciPy has the first two, but importing it takes a tenth as long as a whole fit. Each is shifted by
Γ(x + 1) = x Γ(x) to 10 or more, where Stirling's series is good to 1e-15.
"""

from libc.math cimport M_PI, log

import numpy as np

cdef struct Sum:  # logs + log(product): multiplying is quicker than taking each logarithm
    double logs
    double product


cdef inline void add_log(Sum* total, double factor) noexcept nogil:
    cdef double product = total.product * factor
    if 1e-200 < product < 1e200:
        total.product = product
    else:
        total[0] = Sum(total.logs + log(total.product) + log(factor), 1)


cdef inline void subtract_log_gamma(Sum* total, double x) noexcept nogil:
    cdef double shifts = 1, pair = x * (x + 9)
    if x < 10:  # x (x + 1) .. (x + 9), from the outside in
        shifts, x = pair * (pair + 8) * (pair + 14) * (pair + 18) * (pair + 20), x + 10
    cdef double y = 1 / x, z = y * y
    cdef double series = 1 / 1680. - z * (1 / 1188. - z * (691 / 360360.))
    series = y * (1 / 12. - z * (1 / 360. - z * (1 / 1260. - z * series)))
    total.logs -= (x - 0.5) * log(x) - x + log(2 * M_PI) / 2 + series
    add_log(total, shifts)


def log_gamma(double x):
    cdef Sum total = Sum(0, 1)
    subtract_log_gamma(&total, x)
    return -total.logs - log(total.product)


def sum_of_log_gammas(const double[::1] values not None):
    cdef Sum total = Sum(0, 1)
    cdef Py_ssize_t place
    for place in range(values.shape[0]):
        subtract_log_gamma(&total, values[place])
    return -total.logs - log(total.product)


def sum_of_log_tails(const double[::1] counts not None, double a, double b):
    """Of log(1 + the counts from i on / (b + a * i)), for each i from 0."""
    cdef Sum total = Sum(0, 1)
    cdef double tail = 0
    cdef Py_ssize_t i
    for i in range(counts.shape[0] - 1, -1, -1):
        tail += counts[i]
        add_log(&total, 1 + tail / (b + a * i))
    return total.logs + log(total.product)


def digamma(const double[::1] values not None):
    cdef double[::1] results = np.empty(values.shape[0])
    cdef double x, z, pair, shifts, series
    cdef Py_ssize_t place
    for place in range(values.shape[0]):
        x, shifts = values[place], 0
        if x < 10:  # 1 / x + .. + 1 / (x + 9), in the same pairs
            pair = x * (x + 9)
            shifts = 1 / pair + 1 / (pair + 8) + 1 / (pair + 14) + 1 / (pair + 18) + 1 / (pair + 20)
            shifts, x = shifts * (2 * x + 9), x + 10
        z = 1 / (x * x)
        series = 1 / 240. - z * (1 / 132. - z * (691 / 32760.))
        series = z * (1 / 12. - z * (1 / 120. - z * (1 / 252. - z * series)))
        results[place] = log(x) - 0.5 / x - series - shifts
    return np.asarray(results)
