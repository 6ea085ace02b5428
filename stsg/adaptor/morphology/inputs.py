"""Reads the words to learn from, and what is known of them already."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from corpora.errors import InputError
from corpora.inputs import excerpt
from corpora.signatures import require_text
from corpora.text import split_tokens
from stsg.adaptor.analyses import morphs_of, read_analyses
from stsg.adaptor.words import MAX_LETTERS, spelling, word_pattern

_LISTED = 0.9  # of a list's lines have one word; the rest may be phrases, or a heading
_COUNT = r"\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?"
_COUNT_FIRST = re.compile(rf'{_COUNT}(?:[ \t]+|[,;] *)"?(.+?)"?')
_COUNT_LAST = re.compile(rf'"?(.+?)"?(?:(?:[ \t]+|[,;] *){_COUNT})+')
_HEADING = re.compile(r"#+ *([A-Za-z]+) *#+")
_SECTIONS = {"PREFIXES": "Prefix", "SUFFIXES": "Suffix"}

Spelling = tuple[str, ...]


class Seeds(NamedTuple):
    affixes: Counter[tuple[str, Spelling]]  # by label
    examples: dict[Spelling, list[int]]  # the letters of each morph of a word


def read_words(name: str, lines: Sequence[str]) -> list[list[str]]:
    """The words on each line of a list, without any count. For running text, each distinct word."""
    lines = [part.strip(" \t") for line in lines for part in line.split("\r")]
    least = max(_LISTED * sum(map(bool, lines)), 1)
    for pattern in (_COUNT_LAST, _COUNT_FIRST):
        found = [pattern.fullmatch(line) for line in lines]
        if sum(bool(match and " " not in match[1]) for match in found) >= least:
            lines = [match[1] if match else line for match, line in zip(found, lines, strict=True)]
    listed = [split_tokens(line.partition("\t")[0]) for line in lines]
    # A script without spaces has one token on each line of running text too, but punctuates it.
    is_one_word = (
        len(x) == 1 and len(x[0]) <= MAX_LETTERS and x[0][-1] not in "。！？" for x in listed
    )
    if sum(is_one_word) >= least and any(x and not x[0].isdecimal() for x in listed):
        require_text(name, (" ".join(words) for words in listed))
        return listed
    require_text(name, lines)
    pattern = word_pattern(lines)
    distinct = dict.fromkeys(word for line in lines for word in pattern.findall(line))
    if words := [[word] for word in distinct if len(word) <= MAX_LETTERS]:
        return words
    raise InputError(name, None, "there is no word in it")


def read_affixes(name: str, lines: Sequence[str]) -> Counter[tuple[str, Spelling]]:
    """Each is written `un-` or `-ing`, or stands under MorphAGram's heading for its kind."""
    affixes: Counter[tuple[str, Spelling]] = Counter()
    section = ""
    for number, line in enumerate(lines, 1):
        for part in line.split("\r"):  # MorphAGram's lists end some lines so
            if heading := _HEADING.fullmatch(part.strip()):
                section = heading[1].upper()
            elif not part.lstrip().startswith("#") and (not section or section in _SECTIONS):
                for affix in part.replace(",", " ").split():
                    marked = {(False, True): "Prefix", (True, False): "Suffix"}
                    label = marked.get((affix[0] == "-", affix[-1] == "-"), _SECTIONS.get(section))
                    if not (label and affix.strip("-")):
                        cause = (
                            f"{excerpt(affix)} is neither a prefix, as un-, nor a suffix, as -ing"
                        )
                        raise InputError(name, number, cause)
                    affixes[label, spelling(affix.strip("-"))] = 1
    if not affixes:
        raise InputError(name, None, "there is no prefix or suffix in it")
    return affixes


def read_examples(name: str, lines: Sequence[str]) -> Seeds:
    """A gold file, or a word's morphs on each line. The longest morph is taken for the stem."""
    entries = read_analyses(name, lines)
    analyses = map(morphs_of, lines) if entries is None else (x.analyses[0] for x in entries)
    seeds = Seeds(Counter(), {})
    for morphs in (list(map(spelling, each)) for each in analyses if each):
        lengths = list(map(len, morphs))
        stem = lengths.index(max(lengths))
        seeds.affixes.update(("Prefix", morph) for morph in morphs[:stem])
        seeds.affixes.update(("Suffix", morph) for morph in morphs[stem + 1 :])
        seeds.examples[sum(morphs, ())] = lengths
    if not seeds.affixes:
        raise InputError(name, None, "no word in it is segmented; put blanks between the morphs")
    return seeds
