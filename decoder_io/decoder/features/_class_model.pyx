"""The log-probability of the output under a model of word classes (Brown et al. 1992):

    p(w | h) = p(class of w | classes of h) p(w | its class)
"""

cimport cython
from libc.stdint cimport int32_t

from decoder_io.decoder.features._language_model cimport LanguageModel
from decoder_io.decoder.features._stateful cimport State

from decoder_io.weights import CLASS_LM


@cython.final
cdef class ClassModel(LanguageModel):
    cdef object lm
    cdef const int32_t[::1] class_of
    cdef const float[::1] log_share

    def __init__(self, lm):
        super().__init__(CLASS_LM, lm.classes.ngrams)
        self.lm, self.class_of, self.log_share = lm, lm.classes.class_of, lm.classes.log_share

    def codes(self, words):
        return self.lm.ids(words)

    def for_thread(self):
        return ClassModel(self.lm)

    cdef float word(self, int code, State* state) noexcept nogil:
        return LanguageModel.word(self, self.class_of[code], state) + self.log_share[code]


def feature_for(lm):
    return ClassModel(lm) if lm.classes else None
