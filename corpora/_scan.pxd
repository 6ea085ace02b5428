from libc.stdint cimport int32_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector


cdef inline bint is_blank(char c) noexcept nogil:
    return c == c' ' or c == c'\t'


cdef inline bint is_space(char c) noexcept nogil:
    return is_blank(c) or c == c'\n'


cdef class Column:
    cdef vector[int32_t] recent  # not yet in `stored`
    cdef object stored
    cdef int push(self, int32_t value) except -1
    cdef int flush(self) except -1
    cdef object array(self)


cdef struct Slot:
    uint32_t hash
    int32_t number  # -1 if free


cdef class Vocabulary:
    cdef vector[Slot] slots  # linear probing, at most half full
    cdef string texts  # all the entries' bytes
    cdef vector[size_t] text_start  # by number
    cdef list entries  # by number
    cdef int32_t number(self, const char* text, Py_ssize_t length) except -1
    cdef Slot* find(self, uint32_t hash, const char* text, size_t length) noexcept
    cdef int grow(self) except -1
