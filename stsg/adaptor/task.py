"""A grammar and a corpus, read, checked against each other and compiled."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from corpora.bitext import Sentences
from corpora.errors import InputError, StsgError
from corpora.text import read_lines, source_name
from stsg.adaptor import py_cfg
from stsg.adaptor.checks import check_grammar, suggestion
from stsg.adaptor.compiled import CompiledGrammar, compile_grammar
from stsg.adaptor.corpus import Corpus, CorpusSource, read_corpus
from stsg.adaptor.grammar import Grammar
from stsg.adaptor.nltk_notation import parse_nltk
from stsg.adaptor.ready import ready_grammar
from stsg.adaptor.settings import READY_GRAMMARS, InputOptions
from stsg.adaptor.topics import topic_grammar

# A grammar, a file's path, or the name of a ready one.
GrammarSource = Grammar | str | os.PathLike[str]


@dataclass(frozen=True)
class Task:
    """`strings` are what the grammar derives: the corpus's lines, but in the topic model."""

    compiled: CompiledGrammar
    corpus: Corpus
    strings: Sentences
    options: InputOptions  # `segment` holds the grammar's labels if none were given
    is_topic_model: bool

    @property
    def grammar(self) -> Grammar:
        return self.compiled.grammar

    def checksums(self) -> dict[str, str]:
        grammar = json.dumps(self.grammar.to_json()).encode()
        return {"grammar": hashlib.sha256(grammar).hexdigest(), "corpus": self.corpus.checksum()}

    def underivable(self, line: int) -> InputError:
        """The error for a line, counted from 0, that has no derivation."""
        cause = f"{self.grammar.source} makes each token, but does not derive the whole line"
        return InputError(self.corpus.source, line + 1, cause)


def prepare_task(
    grammar: GrammarSource, corpus: Corpus | CorpusSource, options: InputOptions, charts: int = 1
) -> Task:
    """`charts` is how many the job holds at once, which limits the length of a line."""
    ready = grammar if grammar in READY_GRAMMARS and not Path(str(grammar)).is_file() else None
    if not ready and not isinstance(grammar, Grammar):
        grammar = read_grammar(grammar, options)
    text = (
        corpus
        if isinstance(corpus, Corpus)
        else read_corpus(corpus, characters=options.characters, encoding=options.encoding)
    )
    strings = text.lines
    if not len(strings.word):
        raise InputError(text.source, None, "there is no token in it")
    if ready == "topics":
        grounded, strings = topic_grammar(text.lines, options)
    else:
        if not isinstance(grammar, Grammar):
            grammar = ready_grammar(str(ready), strings.words, options)
        check_grammar(grammar, strings.words, options.characters)
        grounded = grammar.grounded(strings.words)
        _check_tokens(grounded, text, options)
    options = replace(options, segment=segment_labels(grounded, options.segment))
    if options.segment and ready == "topics":
        raise StsgError("the topics grammar has no segments; leave out --segment")
    compiled = compile_grammar(grounded, strings.words)
    check_lengths(compiled, strings, text.source, charts)
    return Task(compiled, text, strings, options, is_topic_model=ready == "topics")


def read_grammar(path: str | os.PathLike[str], options: InputOptions | None = None) -> Grammar:
    """Read a grammar file.

    Args:
        path: A file in py-cfg's syntax or NLTK's notation; "-" is standard input.
        options: Its `encoding` and `rule_prior` are used.

    >>> _ = Path("grammar.lt").write_text("1 1 Words --> Word Word\\nWord --> a")
    >>> list(read_grammar("grammar.lt").adaptors)
    ['Word']
    """
    options = options or InputOptions()
    if path != "-" and not Path(path).exists():
        cause = f"no such file, and the ready grammars are {', '.join(READY_GRAMMARS)}"
        raise InputError(path, None, cause)
    text = "\n".join(read_lines(path, options.encoding))
    return parse_grammar(text, source_name(path), options.rule_prior)


def parse_grammar(text: str, source: str = "the grammar", rule_prior: float = 1) -> Grammar:
    """Read the text of a grammar.

    Args:
        text: The first rule's arrow tells py-cfg's syntax (`-->`) from NLTK's notation (`->`).
        source: What messages call the grammar.
        rule_prior: The weight of a rule that states none.

    >>> parse_grammar("%adapt Word\\nWords -> Word+\\nWord -> <any>+").start
    'Words'
    """
    lines = text.replace("\r\n", "\n").split("\n")
    first = next((x for x in lines if "->" in x and not py_cfg.is_blank_or_comment(x)), "")
    is_py_cfg = first.partition("->")[0].endswith("-") and first.split()[1:2] != ["->"]
    return (py_cfg.parse_py_cfg if is_py_cfg else parse_nltk)(lines, source, rule_prior)


def segment_labels(grammar: Grammar, asked: Sequence[str]) -> tuple[str, ...]:
    """Those asked for, or else the grammar's own."""
    for label in asked:
        if label not in grammar.rules_of:
            hint = suggestion(label, grammar.rules_of)
            raise StsgError(f"--segment names {label}, which has no rules in the grammar{hint}")
    return tuple(asked) or grammar.segment


def check_lengths(compiled: CompiledGrammar, strings: Sentences, source: str, charts: int) -> None:
    lengths, limit = np.diff(strings.start), compiled.longest_line_for(charts)
    for line in np.flatnonzero(lengths > limit)[:1].tolist():
        cause = f"it has {lengths[line]:,} tokens, and the limit for this job is {limit:,}"
        raise InputError(source, line + 1, f"{cause}; split it into shorter lines")


def _check_tokens(grammar: Grammar, corpus: Corpus, options: InputOptions) -> None:
    made = set(grammar.tokens)
    lines = corpus.lines
    unmade = [number for number, word in enumerate(lines.words) if word not in made]
    if unmade:
        token = lines.words[unmade[0]]
        line = int(np.searchsorted(lines.start, np.argmax(lines.word == unmade[0]), "right"))
        cause = f"no rule of {grammar.source} makes the token {token!r}"
        if len(unmade) > 1:
            cause += f", nor {len(unmade) - 1:,} more"
        if not options.characters and made.issuperset(token):
            cause += "; to split text into characters, add --characters"
        raise InputError(corpus.source, line, cause)
    if np.diff(lines.start).max() == 1 and max(map(len, lines.words)) > 1:
        logging.getLogger(__name__).warning(
            "%s: each line is one token; to split text into characters, add --characters",
            corpus.source,
        )
