"""Cuts a line into what a decoder takes at once: sentences, or parts of a very long one."""

from itertools import accumulate, pairwise

import regex
import sentencex

from corpora.raw.language import AnyLanguage, Language
from corpora.raw.language_codes import base_language
from corpora.raw.normalize import JOINER, normalize
from corpora.text import split_tokens

MAX_TOKENS = 200
_PAUSES = frozenset(".!?;:,。．！？；：，、")
# Where the splitter may see the end of a sentence, but there is none.
_GOES_ON = regex.compile(
    r"""(?<=[!-~])  # no space follows, as within a name or URL
    | (?<=[」』）]) | (?<=[？！])[-と]  # 「はい。」と言った。
    | (?<=(?:^|[:;]\ )\d{1,2}\.\ )  # the number of an item in a list
    | [\p{Ll}\p{Pe}]""",
    regex.VERBOSE,
)


def split_line(line: str, language: AnyLanguage) -> list[list[str]]:
    """Each sentence of the line, in parts of at most MAX_TOKENS. A blank line has none."""
    if not isinstance(language, Language):
        tokens = split_tokens(line)
        return [[" ".join(tokens[a:b]) for a, b in pairwise(_cuts(tokens))]] if tokens else []
    return [_parts(sentence, language) for sentence in _sentences(normalize(line), language.code)]


def _sentences(line: str, code: str) -> list[str]:
    pieces = sentencex.segment(base_language(code), line)
    ends = accumulate(map(len, pieces[:-1])) if "".join(pieces) == line else ()
    cuts = [0, *(end for end in ends if not _GOES_ON.match(line, end)), len(line)]
    return [sentence for a, b in pairwise(cuts) if (sentence := line[a:b].strip())]


def _parts(sentence: str, language: Language) -> list[str]:
    if len(sentence) <= MAX_TOKENS:
        return [sentence]
    tokens = language.tokenize(sentence).split()
    characters = [at for at, character in enumerate(sentence) if character != " "]
    characters.append(len(sentence))
    starts = [characters[at] for at in accumulate(language.spans(tokens), initial=0)]
    return [sentence[starts[a] : starts[b]] for a, b in pairwise(_cuts(tokens))]


def _cuts(tokens: list[str]) -> list[int]:
    """Where each part starts, and the last ends: after the latest pause, or else at a space."""

    def merit(cut: int) -> tuple[bool, bool, int]:
        before, after = tokens[cut - 1], tokens[cut]
        at_space = not before.endswith(JOINER) and not after.startswith(JOINER)
        return at_space, before[-1] in _PAUSES, cut

    cuts = [0]
    while (latest := cuts[-1] + MAX_TOKENS) < len(tokens):
        cuts.append(max(range(latest - MAX_TOKENS // 2, latest + 1), key=merit))
    return [*cuts, len(tokens)]
