"""What a stateful feature defines. See _stateful.pxd."""


cdef class StatefulFeature:
    def __init__(self, str name):
        self.name = name

    def codes(self, words):
        """The feature's own int32 for each output word. The codes BEGIN (1) and END (2) are kept
        for the sentence's edges."""
        raise NotImplementedError

    def for_thread(self):
        """The object that one thread will use. A feature that changes as it works makes a copy."""
        return self

    cdef float word(self, int code, State* state) noexcept nogil:
        """Sets the state of a string of this one word, and returns its value."""
        state[0] = EMPTY
        return 0

    cdef float join(self, State* text, State more) noexcept nogil:
        """Appends `more` to `text`, and returns what that adds to the sum of their values."""
        return 0
