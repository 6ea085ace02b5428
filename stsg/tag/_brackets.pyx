"""Splitting one balanced bracketing into tokens. A backslash hides the character after it."""

from libcpp.vector cimport vector

cdef enum:
    NO_BRACKETS = -1

LEAF = NO_BRACKETS


cdef inline bint is_blank(Py_UCS4 character) noexcept:
    return character in " \t\r\n"


cdef Py_ssize_t token_end(str text, Py_ssize_t place, Py_ssize_t length) except -1:
    cdef Py_UCS4 character
    while place < length:
        character = text[place]
        if is_blank(character) or character in "()":
            return place
        place += 2 if character == "\\" else 1
    return length


def preorder(str text not None):
    """The labels and leaves, and each one's number of children or `LEAF`. Raises ValueError."""
    cdef list tokens = []
    cdef vector[Py_ssize_t] arities, ancestors
    cdef Py_ssize_t place = 0, end, length = len(text)
    cdef bint wants_label = False
    cdef Py_UCS4 character
    while place < length:
        character = text[place]
        end = max(token_end(text, place, length), place + 1)
        if is_blank(character):
            pass
        elif wants_label and character in "()":
            break
        elif ancestors.empty() and tokens:
            raise ValueError(f"{text[place:end]!r} follows the last bracket")
        elif character == "(":
            wants_label = True
        elif ancestors.empty() and not wants_label:
            raise ValueError(f"it must begin with '(', not {text[place:end]!r}")
        elif character == ")":
            ancestors.pop_back()
        else:
            if not ancestors.empty():
                arities[ancestors.back()] += 1
            if wants_label:
                ancestors.push_back(arities.size())
            arities.push_back(0 if wants_label else NO_BRACKETS)
            tokens.append(text[place:end])
            wants_label = False
        place = end
    if wants_label:
        raise ValueError("a bracket has no label")
    if not tokens or not ancestors.empty():
        raise ValueError("a ')' is missing" if tokens else "it is empty")
    return tokens, arities
