"""Reads word links, and checks them against the sentences that they link."""

import operator
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora._scan import ScanError, scan_link_lines
from corpora._transform import join_links
from corpora.arrays import Mask, sorted_links, starts, thin_links, tree_lengths
from corpora.bitext import Links, Sentences, Trees
from corpora.convert import to_link_pairs
from corpora.drift import find_drift
from corpora.errors import InputError, StsgError
from corpora.giza import GizaLinks, orient_giza, scan_giza
from corpora.inputs import Input, Scanned, Source, excerpt
from corpora.options import CorpusOptions
from corpora.signatures import Format, identify
from corpora.symmetrize import symmetrize_links
from corpora.text import split_tokens

_Lengths = tuple[NDArray[np.int64], NDArray[np.int64]]  # of each string and each tree


class ScannedLinks(NamedTuple):
    """The links of no, one or two directions, before they are matched with their sentences."""

    directions: list[Scanned[Any]]

    @property
    def checksums(self) -> list[str]:
        return [each.checksum for each in self.directions]

    @property
    def checksums_by_role(self) -> dict[str, str]:
        return dict(zip(("links", "reverse_links"), self.checksums, strict=False))


def scan_links(links: Source | None, options: CorpusOptions) -> ScannedLinks:
    return ScannedLinks([_scan_direction(source, options) for source in link_directions(links)])


def link_directions(links: Source | None) -> list[Source]:
    """The none, one or two sources in `links`."""
    if links is None or isinstance(links, str | os.PathLike):
        return [] if links is None else [links]
    if not isinstance(links, list | tuple) or not all(map(_is_whole_source, links)):
        return [links]
    if len(links) > 2:
        raise StsgError(f"--alignments takes one file, or one for each direction, not {len(links)}")
    return list(links)


def _is_whole_source(item: Any) -> bool:
    """Tells a path, or a corpus's worth of links, from the links of one pair."""
    if isinstance(item, str):
        return not re.match(r"\s*(?:\d+[-?p]\d+(?:\s|-[PS]|$)|$)", item) or os.path.lexists(item)
    if not isinstance(item, list | tuple) or not item:
        return isinstance(item, os.PathLike)
    return not any(map(_is_link, item))


def _is_link(item: Any) -> bool:
    return isinstance(item, list | tuple | np.ndarray) and any(map(np.isscalar, item))


def _to_line(links: Iterable[tuple[int, int]]) -> str:
    return " ".join(f"{operator.index(left)}-{operator.index(right)}" for left, right in links)


def _scan_direction(source: Source, options: CorpusOptions) -> Scanned[Any]:
    """GizaLinks, or Links with each i of `i-j` as the string word."""
    text = Input(source, "links", options.encoding, _to_line)
    found = identify(text.head)
    if found.format == Format.GIZA:
        return scan_giza(text)
    try:
        lengths, left, right = scan_link_lines(text.utf8_blocks())
    except ScanError as error:
        line, rest = error.args
        if found.format is None and line == 1:
            raise found.refusal(text.name, "links such as 0-0 1-2") from None
        cause = f"expected links such as 0-0 1-2, not {excerpt(split_tokens(rest)[0])}"
        if line == 1 and rest.startswith(text.head[0]) and not re.match(r"\d+-\d", rest):
            cause += f". This is {found.name}: is --alignments swapped with another file?"
        raise InputError(text.name, line, cause) from None
    return Scanned.by_line(text, Links(starts(lengths), left, right), lengths)


def resolve_links(
    given: ScannedLinks,
    trees: Trees,
    strings: Sentences,
    usable: Mask,
    options: CorpusOptions,
) -> Links:
    """The usable pairs' links, in range and joined. The scanned arrays are used up.

    `usable` has an entry for each pair of the input, and `trees` and `strings` are those it marks.
    """
    pairs = len(usable)
    lengths = np.diff(strings.start), tree_lengths(trees)
    resolved: list[Links] = []
    for scanned in given.directions:
        if not scanned.filled <= pairs <= len(scanned.blank):
            cause = f"it has links for {scanned.filled:,} pairs, but there are {pairs:,}"
            raise InputError(scanned.name, None, cause)
        if isinstance(scanned.items, GizaLinks):
            resolved.append(orient_giza(scanned, trees, strings, usable))
            continue
        links = thin_links(scanned.items, usable)
        if options.link_order == "tree-string":
            links = _swapped(links)
        # Aligners differ in which index they put first when they run in reverse.
        if resolved and _is_swapped(links, resolved[0], lengths):
            links = _swapped(links)
        if len(faults := _out_of_range(links, *lengths)):
            cause = _explain(links, lengths, faults, np.flatnonzero(usable), options)
            raise InputError(scanned.name, int(scanned.line[:pairs][usable][faults[0]]), cause)
        resolved.append(links)
    if len(resolved) == 1:
        return resolved[0]
    return symmetrize_links(resolved[0], resolved[1], options.symmetrize)


def _swapped(links: Links) -> Links:
    return sorted_links(links.start, links.tree, links.string)


def _is_swapped(second: Links, first: Links, lengths: _Lengths) -> bool:
    """Whether the second direction suits the sentences and the first one better when swapped."""
    swapped = Links(second.start, second.tree, second.string)
    if len(_out_of_range(swapped, *lengths)):
        return False
    as_given, other_way = (join_links(first, one, False, False)[0][-1] for one in (second, swapped))
    if other_way == as_given:
        return len(_out_of_range(second, *lengths)) > 0
    return bool(other_way > as_given)


def _out_of_range(
    links: Links, string_lengths: NDArray[np.int64], tree_lengths: NDArray[np.int64]
) -> NDArray[np.intp]:
    """The pairs with a link past the end of either side."""
    linked = np.flatnonzero(np.diff(links.start))
    if not len(linked):
        return linked
    last_string = np.maximum.reduceat(links.string, links.start[linked])
    last_tree = np.maximum.reduceat(links.tree, links.start[linked])
    return linked[(last_string >= string_lengths[linked]) | (last_tree >= tree_lengths[linked])]


def _explain(
    links: Links,
    lengths: _Lengths,
    faults: NDArray[np.intp],
    position: NDArray[np.intp],
    options: CorpusOptions,
) -> str:
    string_lengths, leaves = lengths
    first = int(faults[0])
    link = next(
        (string, tree) if options.link_order == "string-tree" else (tree, string)
        for string, tree in to_link_pairs(links, first)
        if string >= string_lengths[first] or tree >= leaves[first]
    )
    other_order = "tree-string" if options.link_order == "string-tree" else "string-tree"
    swap = f"the other way round: try --link-order {other_order}"
    shift = "counted from 1, but must be counted from 0: subtract 1 from every index"
    one_based = links.string.min() > 0 and links.tree.min() > 0

    def would_fit(string_room: NDArray[np.int64], tree_room: NDArray[np.int64]) -> bool:
        return 10 * len(_out_of_range(links, string_room, tree_room)) < len(faults)

    if one_based and would_fit(string_lengths + 1, leaves + 1):
        guess = f"The links look {shift}"
    elif would_fit(leaves, string_lengths):
        guess = f"The links fit {swap}"
    elif one_based and would_fit(leaves + 1, string_lengths + 1):
        guess = f"The links look {shift}. They are also {swap}"
    elif drift := find_drift(*lengths, position):
        guess = f"Going by their lengths, {drift}"
    elif len(faults) > 3 and first > 0 and 5 * len(faults) > len(links) - first:
        guess = "The files may be out of step from here or a little earlier: is a line missing?"
    else:
        guess = "Were the links made from other tokens? Traces in a tree are not counted"
    others = f", as are links of {len(faults) - 1:,} more pairs" if len(faults) > 1 else ""
    return (
        f"the link {link[0]}-{link[1]} is out of range{others}: the string has "
        f"{string_lengths[first]} words and the tree {leaves[first]}. {guess}"
    )
