"""Link posteriors under one direction's hidden Markov model.

The model is that of Vogel, Ney and Tillmann (1996). Each word of one sentence is emitted by a
position of the other, given sentence, and the position moves by a jump. As in Och and Ney (2003),
a word may instead come from null, which leaves the position where it was. As in He (2007), the
jump's distribution depends on the word that it leaves. Position 0 is the start, the given words
are 1 to n, and a last jump goes to the end, n + 1.

A position's null state and its word state have the same future. So they share one backward
probability, and the next step needs only the sum of their forward probabilities. Rows are scaled
as in Rabiner (1989).
"""

cimport cython
from libc.math cimport log

cdef enum:
    LANES = 8  # columns summed side by side, which the compiler keeps in vector registers


cdef inline int padded(int columns) noexcept nogil:
    return (columns + LANES - 1) // LANES * LANES


cdef inline void weighted_rows(
    const float* weights, int step, const float* matrix, int rows, int stride, float* out
) noexcept nogil:
    """out = weights[::step] @ matrix. The order of the sums does not depend on the processor."""
    cdef float[LANES] sums
    cdef int block, row, lane
    cdef float weight
    cdef const float* cells
    for block in range(stride // LANES):
        for lane in range(LANES):
            sums[lane] = 0
        cells = matrix + block * LANES
        for row in range(rows):
            weight = weights[row * step]
            for lane in range(LANES):
                sums[lane] += weight * cells[lane]
            cells += stride
        for lane in range(LANES):
            out[block * LANES + lane] = sums[lane]


cdef inline float total_of(const float* row, int stride) noexcept nogil:
    cdef float[LANES] sums
    cdef int block, lane
    cdef float total = 0
    for lane in range(LANES):
        sums[lane] = 0
    for block in range(stride // LANES):
        for lane in range(LANES):
            sums[lane] += row[block * LANES + lane]
    for lane in range(LANES):
        total += sums[lane]
    return total


@cython.final
cdef class Hmm:
    """One thread's forward-backward. Expected jumps are added to `expected`.

    With `jumps` None every position is as likely as any other: that is IBM Model 1.
    """

    def __init__(self, jumps, expected, float null_probability, int longest):
        self.jumps, self.expected, self.null_probability = jumps, expected, null_probability
        self.reach = 0 if jumps is None else jumps.shape[1] // 2
        cdef size_t side = padded(longest + 2)
        self.transition.resize(side * side)
        self.transposed.resize(side * side)
        self.emission.resize(side * side)
        self.linked.resize(side * side)
        self.reached.resize(side * side)
        self.arriving.resize(side * side)
        self.backward.resize(side)
        self.row.resize(side)
        self.scale.resize(side)

    cdef void posteriors(
        self, float* scores, int given_step, int emitted_step, const float* null_scores,
        const int32_t* words, int given, int emitted,
    ) noexcept nogil:
        """Replace each emission score by its link's posterior.

        The score of given word i and emitted word j is scores[i * given_step + j * emitted_step].
        `words` are the given words' numbers.
        """
        cdef int i, j
        cdef float total
        cdef float* row
        self.positions = given + 2
        self.stride = padded(self.positions)
        for j in range(emitted):
            row = &self.emission[j * self.stride]
            for i in range(self.stride - LANES, self.stride):
                row[i] = 0
            row[0] = row[given + 1] = 0
            for i in range(given):
                row[i + 1] = scores[i * given_step + j * emitted_step]
        if self.reach:
            self._set_transitions(words)
            self._forward(null_scores, emitted)
            self._backward(null_scores, emitted)
            self._count_jumps(words, emitted)
        for j in range(emitted):
            if self.reach:
                row, total = &self.linked[j * self.stride], 1
            else:
                row = &self.emission[j * self.stride]
                total = total_of(row, self.stride)
                total += given * null_scores[j] * self.null_probability / (
                    1 - self.null_probability
                )
            total = 1 / total
            for i in range(given):
                scores[i * given_step + j * emitted_step] = row[i + 1] * total

    cdef int _class_of(self, const int32_t* words, int position) noexcept nogil:
        """Row 0 is the start's. The words with the lowest numbers have one each, the rest share."""
        return min(words[position - 1] + 1, self.jumps.shape[0] - 1) if position else 0

    cdef void _set_transitions(self, const int32_t* words) noexcept nogil:
        cdef int origin, to, first, last, end = self.positions - 1, stride = self.stride
        cdef const float* weights
        cdef float* row
        cdef float weight
        for to in range(end + 1):
            for origin in range(stride - LANES, stride):
                self.transposed[to * stride + origin] = 0
        for origin in range(end):
            weights = &self.jumps[self._class_of(words, origin), self.reach]
            row = &self.transition[origin * stride]
            for to in range(stride - LANES, stride):
                row[to] = 0
            row[0] = 0
            # Positions first to last are near; the far ones on each side share a weight.
            first, last = max(1, origin - self.reach + 1), min(end, origin + self.reach - 1)
            for to in range(1, first):
                row[to] = weights[-self.reach] / (first - 1)
            for to in range(first, last + 1):
                row[to] = weights[to - origin]
            for to in range(last + 1, end + 1):
                row[to] = weights[self.reach] / (end - last)
            weight = (1 - self.null_probability) / total_of(row, stride)
            for to in range(end + 1):
                row[to] *= weight
            for to in range(end + 1):
                self.transposed[to * stride + origin] = row[to]

    cdef void _forward(self, const float* null_scores, int emitted) noexcept nogil:
        cdef int i, j, stride = self.stride, end = self.positions - 1
        cdef float stay, scale
        cdef float* before = &self.reached[0]
        cdef float* linked
        cdef const float* emission
        for i in range(stride):
            before[i] = 0
        before[0] = 1
        for j in range(emitted):
            linked, emission = &self.linked[j * stride], &self.emission[j * stride]
            weighted_rows(before, 1, &self.transition[0], end, stride, linked)
            for i in range(stride):
                linked[i] *= emission[i]
            stay = self.null_probability * null_scores[j]
            scale = self.scale[j] = 1 / (total_of(linked, stride) + stay)
            for i in range(stride):
                linked[i] *= scale
                before[stride + i] = linked[i] + before[i] * (stay * scale)
            before += stride
            self.log_likelihood -= log(scale)

    cdef void _backward(self, const float* null_scores, int emitted) noexcept nogil:
        """Leaves the posteriors in `linked`."""
        cdef int i, j, stride = self.stride, end = self.positions - 1
        cdef float* backward = &self.backward[0]
        cdef float* row = &self.row[0]
        cdef float* arriving = &self.arriving[emitted * stride]
        cdef float* linked
        cdef const float* emission
        cdef float stay, scale, ending = 0
        for i in range(end):
            ending += self.reached[emitted * stride + i] * self.transposed[end * stride + i]
        self.log_likelihood += log(ending)
        for i in range(stride):
            backward[i] = self.transposed[end * stride + i] / ending
            arriving[i] = 0
        arriving[end] = 1 / ending
        for j in range(emitted - 1, -1, -1):
            linked, emission = &self.linked[j * stride], &self.emission[j * stride]
            arriving -= stride
            scale = self.scale[j]
            for i in range(stride):
                linked[i] *= backward[i]
                arriving[i] = emission[i] * backward[i] * scale
            weighted_rows(arriving + 1, 1, &self.transposed[stride], end - 1, stride, row)
            stay = self.null_probability * null_scores[j] * scale
            for i in range(stride):
                backward[i] = row[i] + stay * backward[i]

    cdef void _count_jumps(self, const int32_t* words, int emitted) noexcept nogil:
        cdef int origin, to, stride = self.stride, end = self.positions - 1
        cdef float* row = &self.row[0]
        cdef double* expected
        for origin in range(end):
            weighted_rows(
                &self.reached[origin], stride, &self.arriving[0], emitted + 1, stride, row
            )
            expected = &self.expected[self._class_of(words, origin), self.reach]
            for to in range(1, end + 1):
                expected[min(max(to - origin, -self.reach), self.reach)] += (
                    row[to] * self.transition[origin * stride + to]
                )
