"""From raw pairs to a recipe, and to the tokens and trees of the pairs that are worth keeping."""

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpora.arrays import Mask, thin_links, thin_sentences, thin_trees, tree_lengths
from corpora.bitext import MAX_WORDS, Links, Sentences, Trees
from corpora.direction import STRING_TO_TREE, TREE_TO_STRING, Direction
from corpora.errors import StsgError
from corpora.inputs import Source
from corpora.link_files import link_directions, resolve_links, scan_links
from corpora.options import CorpusOptions
from corpora.raw.flat_trees import flat_trees
from corpora.raw.language import AnyLanguage, Language, TokenizedLanguage
from corpora.raw.language_codes import base_language, same_language
from corpora.raw.pairs import RawPairs
from corpora.raw.parse_store import Progress, silent
from corpora.raw.parsers import Parsing, SpacyParser, named_parser
from corpora.raw.segmenters import DICTIONARIES, load_segmenter
from corpora.raw.settings import RawSettings
from corpora.raw.steps import RawSteps, installed_versions
from corpora.reading import describe_skips
from corpora.recipe import Recipe

# A pair is no translation if one side has this many times the tokens that the other would give.
# A few are added to each side, since a short phrase can be one word in the other language.
_MAX_RATIO, _RATIO_PADDING = 3.5, 3
_LEAST_COPIED_TOKENS = 6  # a shorter line, such as a name, may be the same in both languages


@dataclass(frozen=True)
class PreparedPairs:
    """The usable pairs, and an account of the rest."""

    tree: Trees | Sentences  # not binarised; only tokens if there is no parser
    string: Sentences
    links: Links | None  # if any were given
    position: NDArray[np.int64]  # each pair's place in the input, from 0
    skipped: dict[str, list[int]]  # by reason, the other pairs' lines, from 1
    checksums: dict[str, str]


def direction_of(pairs: RawPairs, settings: RawSettings) -> Direction:
    """The parser's language has the trees. This also refuses tools that are not there."""
    if settings.segmenter == "dictionary" and not settings.tokenized:
        if not (having := set(map(base_language, pairs.languages)) & set(DICTIONARIES)):
            raise StsgError(
                f"--segmenter dictionary is for {' and '.join(DICTIONARIES)}, "
                f"not for {' or '.join(pairs.languages)}"
            )
        for language in having:
            load_segmenter("dictionary", language, b"")
    parser = named_parser(settings.parser)
    if parser is None:
        return STRING_TO_TREE
    language = parser.language if isinstance(parser, SpacyParser) else settings.parser_lang
    if language is None or same_language(language, pairs.languages[1]):
        return STRING_TO_TREE
    if same_language(language, pairs.languages[0]):
        return TREE_TO_STRING
    raise StsgError(
        f"the parser is for {language}, but the languages are {' and '.join(pairs.languages)}. "
        "Name them with --source-lang and --target-lang"
    )


def learn_recipe(pairs: RawPairs, settings: RawSettings, base: Recipe = Recipe()) -> Recipe:
    """Learn each language's spacing, units and case from the pairs that are not excluded.

    Args:
        pairs: The training text.
        settings: The tools to use.
        base: What is done to trees once they are made.

    >>> from corpora.raw.pairs import read_raw_pairs
    >>> pairs = read_raw_pairs(["Hi, you.", "You there?"], ["Salut, toi.", "Toi, là ?"])
    >>> recipe = learn_recipe(pairs, RawSettings())
    >>> list(recipe.undo(["toi ￭, là ?"], "tree"))
    ['Toi, là ?']
    """
    direction, parser = direction_of(pairs, settings), named_parser(settings.parser)
    included = _included(pairs)

    def learn(lines: list[str], code: str, folded: bool) -> AnyLanguage:
        if settings.tokenized:
            return TokenizedLanguage(code)
        kept = list(compress(lines, included))
        return Language.learn(kept, code, folded=folded, segmenter=settings.segmenter)

    source = learn(pairs.source, pairs.languages[0], folded=True)
    target = learn(pairs.target, pairs.languages[1], folded=False)
    packages = [*source.tools(), *target.tools(), *["spacy"] * isinstance(parser, SpacyParser)]
    record = parser.record() if parser else None
    raw = RawSteps(source, target, direction, record, installed_versions(packages), parser)
    return replace(base, raw=raw)


def prepare_pairs(
    pairs: RawPairs,
    recipe: Recipe,
    options: CorpusOptions = CorpusOptions(),
    *,
    links: Source | None = None,
    parses: Path | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> PreparedPairs:
    """Tokenise the pairs, drop those that cannot be used, and parse the rest.

    Args:
        pairs: The training text.
        recipe: What `learn_recipe` gave.
        options: The most tokens on a side, and how `links` are read.
        links: For tokenised text, word links with the source's index first.
        parses: A file that keeps the parses, so that a second call goes on where the first stopped.
        threads: Worker processes; by default, one for each core.
        progress: Is told of each stage.
    """
    raw = recipe.raw
    if raw is None:
        raise StsgError("this recipe is for prepared trees and tokens, not for raw text")
    as_given = isinstance(raw.source, TokenizedLanguage)
    if link_directions(links) and not as_given:
        raise StsgError("--alignments counts your own tokens, so it needs --tokenized")
    progress("Tokenising", 0, None)
    tree_lines, string_lines = raw.direction.orient(pairs.source, pairs.target)
    tokens = raw.tokenize(tree_lines, "tree", threads)
    strings = raw.tokenize(string_lines, "string", threads)

    skipped, usable = dict(pairs.excluded), _included(pairs)
    candidates = int(usable.sum())

    def drop(reason: str, faulty: Mask) -> None:
        if lines := (np.flatnonzero(faulty & usable) + 1).tolist():
            skipped[reason] = lines
            usable[faulty] = False
        if 2 * usable.sum() < max(candidates, 1):
            raise StsgError(
                f"only {usable.sum():,} of the {len(pairs):,} pairs can be used: "
                + "; ".join(describe_skips(skipped))
                + f". --max-length is {options.max_length}" * ("too long" in skipped)
            )

    source, target = raw.direction.orient(np.diff(tokens.start), np.diff(strings.start))
    drop("blank", source + target == 0)
    drop("empty source", source == 0)
    drop("empty target", target == 0)
    if not as_given:
        ratio = np.median(target[usable] / source[usable])
        relative = (target + _RATIO_PADDING) / (ratio * source + _RATIO_PADDING)
        same = np.array(
            [a.split() == b.split() for a, b in zip(pairs.source, pairs.target, strict=True)]
        )
        drop("not translated", same & (source >= _LEAST_COPIED_TOKENS))
        drop("lengths too different", np.maximum(relative, 1 / relative) > _MAX_RATIO)
    drop("too long", np.maximum(source, target) > min(options.max_length, MAX_WORDS))

    checksums = dict(pairs.checksums)
    tree_side: Trees | Sentences
    tree_side = tokens = thin_sentences(tokens, usable)
    strings = thin_sentences(strings, usable)
    given = _read_links(links, tokens, strings, usable, raw.direction, options, checksums)
    if raw.parser_record:
        how = Parsing(parses, threads, progress)
        trees = raw.parse(list(compress(tree_lines, usable)), tokens, how)
        parsed, failed = tree_lengths(trees) > 0, usable.copy()
        failed[usable] = ~parsed
        drop("failed parse", failed)
        tree_side, strings = thin_trees(trees, parsed), thin_sentences(strings, parsed)
        given = given and thin_links(given, parsed)
    position = np.flatnonzero(usable).astype(np.int64)
    return PreparedPairs(tree_side, strings, given, position, skipped, checksums)


def _included(pairs: RawPairs) -> Mask:
    included = np.ones(len(pairs), bool)
    for lines in pairs.excluded.values():
        included[np.array(lines, np.int64) - 1] = False
    return included


def _read_links(
    links: Source | None,
    tokens: Sentences,
    strings: Sentences,
    usable: Mask,
    direction: Direction,
    options: CorpusOptions,
    checksums: dict[str, str],
) -> Links | None:
    options = replace(options, link_order="tree-string" if direction.reads_trees else "string-tree")
    scanned = scan_links(links, options)
    checksums |= scanned.checksums_by_role
    if not scanned.directions:
        return None
    return resolve_links(scanned, flat_trees(tokens), strings, usable, options)
