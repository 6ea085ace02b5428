"""Words and punctuation, by Unicode's word boundaries (UAX 29), tailored for translation."""

import regex
from unicode_segmentation_rs import split_word_bounds

from corpora.raw.spacing import UNSPACED

_IN_ADDRESS = r"[^\s<>\"“”«»()\[\]\u3000-\u303f\uff00-\uffef]"
# These stay whole, so that a decoder copies them as they are. The lookbehind keeps it linear.
_WHOLE = regex.compile(
    rf"""(?V1)(
        (?<![\w.+@-]) (?:
            (?: [A-Za-z][A-Za-z+]*+:// | www\. | [a-z0-9-]++(?:\.[a-z][a-z0-9-]++)++/ )  # a URL
            (?: {_IN_ADDRESS} | \({_IN_ADDRESS}*+\) )* (?<![.,;:!?'’])
          | [A-Za-z0-9][A-Za-z0-9_.+-]*+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++  # an e-mail address
          | [A-Za-z]++(?:\+\+|\#)(?![\w+\#])  # C++, F#
          | [@\#][A-Za-z][A-Za-z0-9_]*+  # a handle or a hashtag
          | \d++(?:[-/]\d++){{2,}}+ | \d++(?::\d\d(?!\d))++  # a date, a telephone number, a time
        )
      | [{UNSPACED}][{UNSPACED}\p{{M}}]*+
      | \.{{2,}} | -{{2,}}
    )""",
    regex.VERBOSE,
)
_NUMBER_AND_SUFFIX = regex.compile(r"(\d[\d.,]*+)([a-z]{1,3})")  # 19th, 1960s, 500m

# Unicode leaves the apostrophe inside the word. In these languages it parts two words.
_ELISION = regex.compile(r"(?i)((?:\p{L}{1,2}|\p{L}*(?:qu|ll)|quest|tutt|senz)['’])(\p{L}.*)")
_CLITICS = {
    "en": regex.compile(r"(?i)(.+?)(n['’]t|['’](?:s|re|ve|ll|d|m))"),
    "ca": _ELISION,
    "fr": _ELISION,
    "it": _ELISION,
}


def split_words(chunk: str, language: str) -> list[str]:
    """The pieces of some text without spaces. A run of an unspaced script stays in one piece."""
    pieces = []
    for index, part in enumerate(_WHOLE.split(chunk)):
        if index % 2:
            pieces.append(part)
            continue
        for word in split_word_bounds(part):
            found = None
            if word[0].isdigit():
                found = _NUMBER_AND_SUFFIX.fullmatch(word)
            elif language in _CLITICS and ("'" in word or "’" in word):
                found = _CLITICS[language].fullmatch(word)
            pieces += found.groups() if found else [word]
    return pieces
