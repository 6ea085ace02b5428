# The predictive rule of the Pitman-Yor process (Pitman & Yor 1997), as a Chinese restaurant
# (Teh 2006). Every sampler weighs its choices with these functions, and with no formula of its own.
#
# A restaurant with discount a and concentration b has n customers at m tables. A dish d has nd of
# those customers, at md of the tables, and probability P₀(d) under the base. The next customer
#
#     joins one of d's tables           with probability  (nd - a·md)        / (n + b)
#     opens a table, which serves d     with probability  (b + a·m) · P₀(d)  / (n + b)
#
# With a = 0 this is the Dirichlet process, in which the numbers of tables drop out.

from libc.stdint cimport int64_t

cdef struct Process:  # one restaurant, as a whole
    double discount  # a
    double concentration  # b; the α of a Dirichlet process
    int64_t customers  # n
    int64_t tables  # m; 0 where no seating is kept


cdef inline double joining_weight(const Process* process, int customers, int tables) noexcept nogil:
    """nd - a·md, for any set of tables: all of a dish's, or just one."""
    return customers - process.discount * tables


cdef inline double opening_weight(const Process* process) noexcept nogil:
    """b + a·m"""
    return process.concentration + process.discount * process.tables


cdef inline double total_weight(const Process* process) noexcept nogil:
    """n + b"""
    return process.customers + process.concentration


cdef inline double dish_weight(
    const Process* process, int customers, int tables, double base
) noexcept nogil:
    """Of both ways to get a dish. Over `total_weight`, it is the dish's probability."""
    return joining_weight(process, customers, tables) + opening_weight(process) * base
