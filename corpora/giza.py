"""GIZA++'s A3 files: a header, one sentence, then the other with each word's links."""

import re
from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import sorted_links, starts, thin_links, tree_lengths
from corpora.bitext import NO_WORD, Links, Sentences, Trees
from corpora.convert import to_tokens
from corpora.errors import InputError
from corpora.inputs import Input, Scanned, excerpt
from corpora.text import split_tokens

_HEADER = re.compile(r"\ufeff?[ \t]*# ?Sentence pair \((\d{1,9})\)")
_ENTRY = re.compile(r"[ \t]*+([^ \t]++)[ \t]++\(\{([0-9 \t]*+)\}\)")
_SAMPLE_PAIRS = 200


@dataclass(frozen=True)
class GizaLinks:
    """Links whose `string` side is each record's plain sentence, whichever language that is."""

    links: Links
    lengths: NDArray[np.int32]  # of each plain and each annotated sentence, in two columns
    sample: dict[int, set[str]]  # the plain words of a few pairs


def scan_giza(text: Input) -> Scanned[GizaLinks]:
    numbers, first_lines, counts, lengths, plain, annotated = (array("i") for _ in range(6))
    sample: list[set[str]] = []
    lines = enumerate(text.lines(), 1)
    for number, header in lines:
        if not header.strip(" \t"):
            continue
        if not (found := _HEADER.match(header)):
            cause = f'expected GIZA++\'s "# Sentence pair (N)", not {excerpt(header)}'
            raise InputError(text.name, number, cause)
        (_, sentence), (last, entries) = next(lines, (0, "")), next(lines, (0, ""))
        if not last:
            raise InputError(text.name, number, "the file is cut off inside this sentence pair")
        words = split_tokens(sentence)
        try:
            length, links = _parse_entries(entries, len(words))
        except ValueError as error:
            raise InputError(text.name, last, str(error)) from None
        numbers.append(int(found[1]))
        first_lines.append(last)
        counts.append(len(links))
        lengths.extend((len(words), length))
        plain.extend(link[0] for link in links)
        annotated.extend(link[1] for link in links)
        if len(sample) < _SAMPLE_PAIRS:
            sample.append({word.lower() for word in words})

    # Each thread of MGIZA writes a part, so joined parts hold every pair but not in order.
    order = np.argsort(numbers)
    if not np.array_equal(np.asarray(numbers)[order], np.arange(1, len(order) + 1)):
        order = np.arange(len(order))
    place = np.argsort(order)
    link_order = np.argsort(np.repeat(place, counts), kind="stable")
    start = starts(np.asarray(counts)[order])
    giza = GizaLinks(
        Links(start, np.asarray(plain)[link_order], np.asarray(annotated)[link_order]),
        np.asarray(lengths).reshape(-1, 2)[order],
        dict(zip(place[: len(sample)].tolist(), sample, strict=True)),
    )
    line = np.asarray(first_lines)[order]
    return Scanned(text.name, text.checksum, giza, line, np.zeros(len(line), bool))


def _parse_entries(line: str, plain_length: int) -> tuple[int, list[tuple[int, int]]]:
    """The number of words in `NULL ({ 2 }) word ({ 1 3 }) ..`, and their sorted links."""
    links = set()
    at, word = 0, -1
    while entry := _ENTRY.match(line, at):
        for position in entry[2].split():
            if len(position) > 9 or not 1 <= int(position) <= plain_length:
                raise ValueError(
                    f"a link to word {position[:20]}, of {plain_length} in the line above"
                )
            if word >= 0:
                links.add((int(position) - 1, word))
        at, word = entry.end(), word + 1
    if line[at:].strip(" \t") or not line.lstrip(" \t").startswith("NULL"):
        raise ValueError(f"expected GIZA++'s NULL ({{ }}) word ({{ 1 }}), not {excerpt(line[at:])}")
    return word, sorted(links)


def orient_giza(
    scanned: Scanned[GizaLinks], trees: Trees, strings: Sentences, usable: NDArray[np.bool_]
) -> Links:
    """The usable pairs' links as (string, tree). The file's own sentences tell which is which."""
    giza, position = scanned.items, np.flatnonzero(usable)
    lengths = np.stack([np.diff(strings.start), tree_lengths(trees)], axis=1)
    theirs = giza.lengths[position]
    misfits = [np.flatnonzero((each != lengths).any(axis=1)) for each in (theirs, theirs[:, ::-1])]
    plain_is_tree = len(misfits[1]) < len(misfits[0])
    if len(misfits[0]) == len(misfits[1]):
        plain_is_tree = _tree_words_match_better(giza, trees, strings, position)
    if len(misfit := misfits[plain_is_tree]):
        at = misfit[0]
        aligned = theirs[at, :: -1 if plain_is_tree else 1]
        cause = (
            f"GIZA++ aligned {aligned[0]} and {aligned[1]} words, but pair {position[at] + 1} has "
            f"{lengths[at, 0]} in its string and {lengths[at, 1]} in its tree. Was it given "
            "other tokens or other lines, or did it shorten the sentence?"
        )
        raise InputError(scanned.name, int(scanned.line[position[at]]), cause)
    links = thin_links(giza.links, usable)
    return sorted_links(links.start, links.tree, links.string) if plain_is_tree else links


def _tree_words_match_better(
    giza: GizaLinks, trees: Trees, strings: Sentences, position: NDArray[np.intp]
) -> bool:
    lead = 0
    for at in np.flatnonzero(np.isin(position, list(giza.sample))).tolist():
        words = giza.sample[int(position[at])]
        leaves = trees.word[trees.start[at] : trees.start[at + 1]]
        lead += len(words & {trees.words[leaf].lower() for leaf in leaves[leaves != NO_WORD]})
        lead -= len(words & {word.lower() for word in to_tokens(strings, at)})
    return lead > 0
