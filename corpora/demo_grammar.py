"""Generates English trees with translations into an invented, verb-final language.

The language has postpositions, case particles and classifiers, no articles, adjectives after the
noun and relative clauses before it. Some words have two translations, and idioms have their own.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from corpora.text import split_tokens

Choice = TypeVar("Choice")

_PEOPLE = split_tokens(
    "teacher child farmer doctor student neighbour sailor cook driver painter soldier merchant "
    "judge nurse baker singer pilot guard hunter tailor poet miner clerk weaver"
)
_THINGS = split_tokens(
    "book letter boat song picture basket map coat key lamp bridge cake wheel drum rope bottle "
    "chair ticket mirror ladder blanket clock hammer kettle candle saddle barrel ribbon anchor "
    "lantern carpet compass shovel whistle bucket helmet"
)
_PLACES = split_tokens(
    "market garden village harbour school kitchen forest station tower valley library island "
    "castle meadow cellar temple"
)
NAMES = split_tokens("mara tobin ilse oren priya kenji lucia bram nadia felix")
_ADJECTIVES = split_tokens(
    "old small new red quiet large young strange heavy green famous dark clever narrow golden "
    "tired gentle broken"
)
_ADVERBS = split_tokens("often quickly again quietly finally rarely gladly slowly")
_NUMBERS = split_tokens("two three four five six ten")
_TRANSITIVE = split_tokens(
    "want need paint open clean watch repair visit follow borrow lift order deliver collect "
    "inspect discover cover count"
)
_INTRANSITIVE = split_tokens("work wait walk laugh shout return rest listen")
_SAYING = split_tokens("explain claim report insist")
_PARTICLE_VERBS = [("pick", "up"), ("hand", "over"), ("turn", "down"), ("pull", "out")]
# A verb, its fixed object, and the preposition of its free object, if it has one.
_IDIOMS = [
    ("kick", "the", "bucket", ""),
    ("pull", "the", "rope", ""),
    ("open", "the", "door", "to"),
    ("play", "a", "trick", "on"),
    ("turn", "the", "table", "on"),
    ("lift", "a", "finger", "for"),
]


@dataclass(eq=False)
class Node:
    """A phrase or a tagged word, with its translation: words, each with the leaves it renders."""

    label: str
    children: "list[Node] | str"
    translation: "list[tuple[str, list[Node]]]"

    def leaves(self) -> "list[Node]":
        if isinstance(self.children, str):
            return [self]
        return [leaf for child in self.children for leaf in child.leaves()]

    def penn(self) -> str:
        inside = self.children
        text = inside if isinstance(inside, str) else " ".join(child.penn() for child in inside)
        return f"({self.label} {text})"


@cache
def _invent(meaning: str, syllables: int = 3) -> str:
    letters = random.Random(meaning).choice
    return "".join(letters("ptkmnslrvzdg") + letters("aeiou") for _ in range(syllables))


def _leaf(tag: str, word: str, *translation: str) -> Node:
    leaf = Node(tag, word, [])
    leaf.translation = [(token, [leaf]) for token in translation]
    return leaf


def _phrase(label: str, children: list[Node], *order: Node | str) -> Node:
    """`order` lists the translation's parts, by default the children. A str links to nothing."""
    translation: list[tuple[str, list[Node]]] = []
    for part in order or children:
        translation += [(part, [])] if isinstance(part, str) else part.translation
    return Node(label, children, translation)


def _with_s(word: str) -> str:
    if word == "child":
        return "children"
    return word + ("es" if word.endswith(("s", "ch")) else "s")


class Generator:
    """Draws sentence pairs from `rng`."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def sentence(self) -> Node:
        if self._chance(0.12):
            did, subject = _leaf("VBD", "did"), self._noun_phrase(_PEOPLE, 1)
            verb_phrase, mark = self._verb_phrase("VB", 1), _leaf(".", "?", "?")
            order = subject, "ga", verb_phrase, "ke", mark
            return _phrase("TOP", [_phrase("SQ", [did, subject, verb_phrase, mark], *order)])
        clause, stop = self._clause(0), _leaf(".", ".", ".")
        assert isinstance(clause.children, list)
        return _phrase("TOP", [_phrase("S", [*clause.children, stop], clause, stop)])

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _pick(self, choices: Sequence[Choice]) -> Choice:
        """Zipf's law, so that some words are rare."""
        return self._rng.choices(choices, [1 / (rank + 2) for rank in range(len(choices))])[0]

    def _render(self, word: str) -> str:
        """A third of the words have a second, rarer translation."""
        return _invent(word + "'" * (len(word) % 3 == 0 and self._chance(0.25)))

    def _word(self, tag: str, choices: Sequence[str]) -> Node:
        word = self._pick(choices)
        return _leaf(tag, word, self._render(word))

    def _verb(self, tag: str, verb: str, meaning: str = "") -> Node:
        past = ["ta"] if tag == "VBD" else []
        return _leaf(tag, verb + "ed" * len(past), self._render(meaning or verb), *past)

    def _clause(self, depth: int) -> Node:
        subject = self._noun_phrase(_PEOPLE, depth)
        if self._chance(0.35):
            tag, helper = self._pick(
                [("MD", "will"), ("VBD", "did"), ("MD", "can"), ("MD", "must")]
            )
            first = _leaf(tag, helper, "ta" if helper == "did" else _invent(helper, 2))
            negation = [_leaf("RB", "not", "nai")] if helper == "did" or self._chance(0.2) else []
            rest = self._verb_phrase("VB", depth)
            predicate = _phrase("VP", [first, *negation, rest], rest, *negation, first)
        else:
            predicate = self._verb_phrase("VBD", depth)
        return _phrase("S", [subject, predicate], subject, "ga" if depth else "wa", predicate)

    def _verb_phrase(self, tag: str, depth: int) -> Node:
        kind = self._rng.random()
        parts: list[Node]
        order: list[Node | str]
        if kind < 0.1 and depth == 0:
            verb, that = self._verb(tag, self._pick(_SAYING)), _leaf("IN", "that", "to")
            clause = self._clause(depth + 1)
            complement = _phrase("SBAR", [that, clause], clause, that)
            return _phrase("VP", [verb, complement], complement, verb)
        if kind < 0.24:
            parts, order = self._idiom(tag, depth)
        elif kind < 0.36:
            stem, particle = self._pick(_PARTICLE_VERBS)
            verb, thing = self._verb(tag, stem, stem + particle), self._noun_phrase(_THINGS, depth)
            parts = [verb, _phrase("PRT", [_leaf("RP", particle)]), thing]
            order = [thing, "o", verb]
            verb.translation[0][1].extend(parts[1].leaves())
        elif kind < 0.5:
            verb = self._verb(tag, self._pick(_INTRANSITIVE))
            parts, order = [verb], [verb]
        else:
            verb = self._verb(tag, self._pick(_TRANSITIVE))
            thing = self._noun_phrase(_THINGS, depth)
            parts, order = [verb, thing], [thing, "o", verb]
        if self._chance(0.35 / (1 + depth)):
            place = self._place_phrase(depth)
            # A place usually comes first, but may stand next to the verb.
            order.insert(0 if self._chance(0.8) else -1, place)
            parts.append(place)
        if self._chance(0.15):
            parts.append(_phrase("ADVP", [self._word("RB", _ADVERBS)]))
            order.insert(-1, parts[-1])
        return _phrase("VP", parts, *order)

    def _idiom(self, tag: str, depth: int) -> tuple[list[Node], list[Node | str]]:
        stem, article, noun, preposition = self._pick(_IDIOMS)
        verb = self._verb(tag, stem, stem + noun)
        fixed = _phrase("NP", [_leaf("DT", article), _leaf("NN", noun)])
        verb.translation[0][1].append(fixed.leaves()[1])
        if not preposition:
            return [verb, fixed], [verb]
        person = self._noun_phrase(_PEOPLE, depth + 1)
        free = _phrase("PP", [_leaf("IN", preposition), person])
        return [verb, fixed, free], [person, "ni", verb]

    def _place_phrase(self, depth: int) -> Node:
        word = self._pick(["in", "near", "behind", "from"])
        place = self._noun_phrase(_PLACES, depth + 1)
        preposition = _leaf("IN", word, _invent(word, 2))
        return _phrase("PP", [preposition, place], place, preposition)

    def _noun_phrase(self, nouns: list[str], depth: int) -> Node:
        if nouns is _PEOPLE and self._chance(0.3):
            name = self._pick(NAMES)
            return _phrase("NP", [_leaf("NNP", name, name)])
        core = self._simple_noun_phrase(nouns)
        if depth > 1 or not self._chance(0.3 / (1 + depth)):
            return core
        if nouns is _PEOPLE:
            who, action = _phrase("WHNP", [_leaf("WP", "who", "su")]), self._verb_phrase("VBD", 2)
            modifier = _phrase("SBAR", [who, _phrase("S", [action])], action, who)
        else:
            of, owner = _leaf("IN", "of", "no"), self._noun_phrase(_PEOPLE, depth + 1)
            modifier = _phrase("PP", [of, owner], owner, of)
        return _phrase("NP", [core, modifier], modifier, core)

    def _simple_noun_phrase(self, nouns: list[str]) -> Node:
        word = self._pick(nouns)
        adjectives = [self._word("JJ", _ADJECTIVES) for odds in (0.3, 0.08) if self._chance(odds)]
        if self._chance(0.15):
            number = self._word("CD", _NUMBERS)
            noun = _leaf("NNS", _with_s(word), self._render(word))
            classifier = "nin" if nouns is _PEOPLE else ("ko", "mai", "hon")[len(word) % 3]
            order: list[Node | str] = [noun, *adjectives[::-1], number, classifier]
            return _phrase("NP", [number, *adjectives, noun], *order)
        noun = _leaf("NN", word, self._render(word))
        article = self._pick(["the", "a", "this", "every"])
        if article == "a" and str([*adjectives, noun][0].children)[0] in "aeiou":
            article = "an"
        determiner = _leaf("DT", article, *[_invent(article, 2)] * (len(article) > 3))
        return _phrase("NP", [determiner, *adjectives, noun], determiner, noun, *adjectives[::-1])
