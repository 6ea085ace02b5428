"""What can be wrong with a grammar that reads well, alone or beside its corpus."""

import difflib
import logging
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from corpora.errors import InputError
from corpora.text import split_tokens
from stsg.adaptor.corpus import split_characters
from stsg.adaptor.grammar import Adaptor, Grammar, Token
from stsg.adaptor.graphs import reachable, shortest_cycle
from stsg.adaptor.settings import GREATEST, LEAST

_MOST_WARNINGS = 10
_WORD_LIST = 3  # a symbol with this many terminal rules may well list words that the corpus lacks


def check_grammar(grammar: Grammar, vocabulary: Collection[str], characters: bool) -> None:
    """Refuse a child that can match nothing; warn of what is never reached or may be misspelt."""
    spellings = {unicodedata.normalize("NFC", token): token for token in vocabulary}
    seen = set(vocabulary)
    for symbol in (grammar.start, *grammar.adaptors):
        if symbol not in grammar.rules_of:
            raise InputError(grammar.source, None, f"{symbol} has no rules")
    for rule in grammar.rules:
        concentration = grammar.adaptors.get(rule.parent, Adaptor()).concentration or 1
        if not all(LEAST <= number <= GREATEST for number in (rule.weight, concentration)):
            cause = f"weights and concentrations must be from {LEAST:g} to {GREATEST:g}"
            raise InputError(grammar.source, rule.line, cause)
        for child in rule.children:
            if isinstance(child, str) and child not in grammar.rules_of:
                hint = suggestion(child, grammar.rules_of) or "; a terminal goes in quotes"
                raise InputError(grammar.source, rule.line, f"{child} has no rules{hint}")
            if not isinstance(child, Token) or child.text in seen:
                continue
            if why := _why_unmatched(child.text, grammar, spellings, characters):
                cause = f"the terminal {child.text!r} can never match, as {why}"
                raise InputError(grammar.source, rule.line, cause)
    warnings = [*_suspect_tokens(grammar, vocabulary), *_useless_symbols(grammar)]
    for line, cause in warnings[:_MOST_WARNINGS]:
        logging.getLogger(__name__).warning("%s", InputError(grammar.source, line, cause))
    if len(warnings) > _MOST_WARNINGS:
        more = len(warnings) - _MOST_WARNINGS
        logging.getLogger(__name__).warning("%s: and %d more warnings", grammar.source, more)


def refuse_recursive_adaptors(grammar: Grammar) -> None:
    """The sampler is not valid where an adapted symbol derives itself."""
    below = grammar.symbols_below()
    for symbol in grammar.adaptors:
        if cycle := shortest_cycle(below, symbol):
            line = next(rule.line for rule in grammar.rules_of[symbol] if cycle[1] in rule.children)
            raise InputError(
                grammar.source,
                line,
                f"the adapted symbol {symbol} derives itself ({' -> '.join(cycle)}), which the "
                "sampler cannot handle. Leave it unadapted (in py-cfg's syntax, start its rules "
                "with `1 1`), or use `stsg adaptor variational`",
            )


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that looks like a known one, or nothing."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.74)
    return f"; did you mean {by_lower[close[0]]}?" if close else ""


def _why_unmatched(
    token: str, grammar: Grammar, spellings: Mapping[str, str], characters: bool
) -> str | None:
    """Of a terminal that the corpus lacks. `spellings` are the corpus's tokens, by their NFC."""
    parts = split_tokens(token)
    if not parts:
        return "blanks only part the tokens"
    if characters:
        parts = [character for part in parts for character in split_characters(part)]
    if parts != [token]:
        reason = "--characters makes each character a token" if characters else "it has a blank"
        misspelt = suggestion(token, grammar.rules_of.keys() - grammar.hidden)
        return f"{reason}; write it as {' '.join(map(repr, parts))}{misspelt}"
    if other := spellings.get(unicodedata.normalize("NFC", token)):
        return f"the corpus spells it {other!a}, not {token!a}; save both in one Unicode form"
    return None


def _suspect_tokens(
    grammar: Grammar, vocabulary: Collection[str]
) -> Iterable[tuple[int | None, str]]:
    seen = set(vocabulary)
    words = Counter(rule.parent for rule in grammar.rules if rule.is_lexical)
    letters = seen if all(len(split_characters(token)) == 1 for token in seen) else set()
    for rule in grammar.rules:
        for token in (child.text for child in rule.children if isinstance(child, Token)):
            if token not in seen and letters.issuperset(parts := split_characters(token)):
                cause = (
                    f"the terminal {token!r} matches nothing, as the corpus's tokens are single "
                )
                yield rule.line, cause + f"characters; is {' '.join(map(repr, parts))} meant?"
        if rule.is_lexical and words[rule.parent] >= _WORD_LIST:
            continue
        for place, child in enumerate(rule.children):
            if not isinstance(child, Token):
                continue
            absent = [
                x for x in rule.children[place:] if isinstance(x, Token) and x.text not in seen
            ]
            if place and child.text.startswith("#") and absent:
                yield rule.line, "# is a token here; in py-cfg's syntax a comment is a whole line"
                break
            if child.text not in seen and len(child.text) > 1:
                hint = suggestion(child.text, grammar.rules_of.keys() - grammar.hidden)
                if hint:
                    yield rule.line, f"{child.text} has no rules, and is not in the corpus{hint}"


def _useless_symbols(grammar: Grammar) -> Iterable[tuple[int | None, str]]:
    reached = {grammar.start, *reachable(grammar.symbols_below(), [grammar.start])}
    ending: set[str] = set()
    waiting = list(grammar.rules)
    while ready := {
        rule.parent
        for rule in waiting
        if all(child in ending or not isinstance(child, str) for child in rule.children)
    }:
        ending |= ready
        waiting = [rule for rule in waiting if rule.parent not in ending]
    for symbol, rules in grammar.rules_of.items():
        if symbol in grammar.hidden:
            continue
        if symbol not in reached:
            yield rules[0].line, f"{symbol} is never reached from the start, {grammar.start}"
        elif symbol not in ending:
            yield rules[0].line, f"{symbol} derives no string, as none of its rules ever ends"
