"""A smoothed, lexicalised TAG from a treebank.

As in Chiang (2000), attaching a tree is two choices: a template given the site, then its anchor.
A frequent pair of template and word is a tree of its own, so that its sites depend on the word.

Each choice is counted in a *context*, a tuple that runs from the general to the particular, and is
smoothed by Kneser-Ney with a discount of 1: each outcome gives up one count to the context without
its last part. In the grammar, that backing off is a tree that is nothing but the wider context's
site. So a site lists only what it has seen twice, and the file grows no faster than the treebank.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from corpora.errors import InputError
from corpora.options import CorpusOptions
from corpora.reading import read_trees
from corpora.text import TextSource, source_name
from stsg.tag.grammar import Grammar
from stsg.tag.grammar_file import grammar_output
from stsg.tag.settings import InductionSettings
from stsg.tag.templates import ANCHOR, SITE, Attachment, Extractor, Instance
from stsg.tag.trees import escape
from stsg.tag.unknown_words import UNKNOWN, classes_for, known_form

# Its first parts are whether the site adjoins, its label, and what it is for.
Context = tuple[Hashable, ...]
_WIDEST = 3  # parts


def induce(
    treebank: TextSource | Iterable[Any],
    output: str | os.PathLike[str] | None = None,
    *,
    settings: InductionSettings = InductionSettings(),
    overwrite: bool = False,
) -> Grammar:
    """Extract a lexicalised stochastic TAG that gives a probability to any words.

    Args:
        treebank: A file of trees ("-" is standard input), or NLTK trees or their text.
        output: A grammar file to write.
        settings: Which words are unknown, which get trees of their own, and the file's encoding.
        overwrite: Replace that file if it exists.

    >>> from stsg.tag import LanguageModel
    >>> trees = [f"(S (NP (NNS {noun})) (VP (VBP bark)))" for noun in ("dogs", "dogs", "seals")]
    >>> list(LanguageModel(induce(trees)).predict("").words)
    ['dogs', '<unk>']
    """
    with grammar_output(output, overwrite, reads=[treebank]) as write:
        options = CorpusOptions(encoding=settings.encoding, keep_function_tags=True)
        trees = read_trees(treebank, options)
        extractor = Extractor(trees)
        derivations = list(filter(None, map(extractor.derivation, range(len(trees)))))
        if not derivations:
            name = source_name(treebank) if isinstance(treebank, str | os.PathLike) else "the trees"
            raise InputError(name, None, "there is no tree in it")
        grammar = _Builder(derivations, settings, extractor.hidden).grammar()
        write(grammar)
    return grammar


class _Builder:
    def __init__(
        self, derivations: list[list[Instance]], settings: InductionSettings, hidden: str
    ) -> None:
        self._hidden = hidden
        self._names: dict[Hashable, str] = {}  # of the trees, by what they stand for
        self._trees: dict[str, str] = {}
        self._sites: dict[str, Context] = {}
        self._counts: dict[Context, Counter[str | None]] = defaultdict(Counter)

        instances = [instance for derivation in derivations for instance in derivation]
        words = Counter(instance.word for instance in instances)
        rare = {word for word, times in words.items() if times <= settings.rare}
        vocabulary = words.keys() - rare | classes_for(rare)
        rarest = rare or {min(words, key=words.__getitem__)}
        open_tags = Counter(x.tag for x in instances if x.word in rarest)
        for instance in instances:
            instance.word = known_form(instance.word, vocabulary)
        pairs = Counter((x.template, x.tag, x.word) for x in instances)
        self._own_trees = {
            pair
            for pair, times in pairs.items()
            if times >= settings.lexicalize and pair[2] in words and pair[2] not in rarest
        }

        self._start = Counter(self._root(derivation[0]) for derivation in derivations)
        for instance in instances:
            self._count(instance)
        # Some word is in none of the narrower classes, whether or not the treebank has one.
        [(open_tag, _)] = open_tags.most_common(1)
        self._counts[False, open_tag, "anchor"][self._word(open_tag, UNKNOWN)] += 1

    def grammar(self) -> Grammar:
        discounted = self._discounted()
        tables: dict[bool, dict[str, dict[str, float]]] = {True: {}, False: {}}
        unwritten = list(self._sites)
        for site in unwritten:
            context = self._sites[site]
            kept, given = discounted.get(context, ({}, 1))
            total = sum(kept.values()) + given
            choices = {tree: times / total for tree, times in kept.items() if tree is not None}
            if given:
                wider = context[:-1]
                while not discounted[wider][0]:
                    wider = wider[:-1]
                is_new = wider not in self._names
                choices[self._bare_site("b", wider)] = given / total
                unwritten += [next(reversed(self._sites))] * is_new
            tables[bool(context[0])][site] = choices
        start = {tree: times / self._start.total() for tree, times in self._start.items()}
        return Grammar(self._trees, start, tables[True], tables[False], self._hidden, True)

    def _discounted(self) -> dict[Context, tuple[dict[str | None, int], int]]:
        """Each context's counts, and what it gave up. The widest contexts keep all."""
        counts, discounted = self._counts, {}
        for length in range(max(map(len, counts)), _WIDEST - 1, -1):
            for context in [each for each in counts if len(each) == length]:
                own, discount = counts[context], int(length > _WIDEST)
                kept = {tree: times - discount for tree, times in own.items() if times > discount}
                discounted[context] = kept, discount * len(own)
                if discount:
                    counts[context[:-1]].update(own.keys())
        return discounted

    def _count(self, instance: Instance) -> None:
        word, context = self._word(instance.tag, instance.word), self._anchor_context(instance)
        if self._has_own_tree(instance):  # the word may anchor other templates too
            self._counts[context[:-1]][word] = 1
        else:
            self._counts[context][word] += 1
        for number, site in enumerate(instance.sites):
            context = self._site_context(instance, number)
            if site.is_argument:
                self._counts[context][self._tree(site.trees[0])] += 1
                continue
            for modifier in site.trees:
                self._counts[context][self._modifier(site, modifier.label)] += 1
                context, below = self._modifier_contexts(site, modifier.label)
                self._counts[below][self._tree(modifier)] += 1
            self._counts[context][None] += 1

    def _site_context(self, instance: Instance, number: int) -> Context:
        site = instance.sites[number]
        word = (instance.word,) if self._has_own_tree(instance) else ()
        place = site.parent, site.side
        if site.is_argument:
            wide: Context = False, site.label, "phrase", place
        else:
            wide = True, self._hidden, place, site.label
        return *wide, instance.tag, (instance.template, number), *word

    def _anchor_context(self, instance: Instance) -> Context:
        return False, instance.tag, "anchor", instance.template

    def _modifier_contexts(self, gap: Attachment, label: str) -> tuple[Context, Context]:
        """Those of the next modifier outwards, and of this one's tree."""
        place = gap.parent, gap.side
        return (True, self._hidden, place, ("after", label)), (
            False,
            label,
            "phrase",
            ("in", place),
        )

    def _has_own_tree(self, instance: Instance) -> bool:
        return (instance.template, instance.tag, instance.word) in self._own_trees

    # Each of the following gives the name of a tree, and adds the tree if it is new.

    def _root(self, instance: Instance) -> str:
        context = False, instance.label, "phrase", "start"
        self._counts[context][self._tree(instance)] += 1
        return self._bare_site("s", context)

    def _tree(self, instance: Instance) -> str:
        word = instance.word if self._has_own_tree(instance) else None
        key = "tree", instance.template, instance.tag, word
        if key not in self._names:
            number, tag = len(self._names), escape(instance.tag)
            anchor = f"({tag} {escape(word)})" if word else f"{tag}#{number}!"
            text = instance.template.replace(SITE, f"{number}.").replace(ANCHOR, anchor)
            self._add(key, f"t{number}-{word}" if word else f"t{number}", text)
            if not word:
                self._sites[f"{instance.tag}#{number}"] = self._anchor_context(instance)
            for place, site in enumerate(instance.sites):
                label = site.label if site.is_argument else self._hidden
                self._sites[f"{label}#{number}.{place}"] = self._site_context(instance, place)
        return self._names[key]

    def _word(self, tag: str, word: str) -> str:
        if ("word", tag, word) not in self._names:
            text = f"({escape(tag)} {escape(word)})"
            self._add(("word", tag, word), f"w{len(self._names)}-{word}", text)
        return self._names["word", tag, word]

    def _modifier(self, gap: Attachment, label: str) -> str:
        key = "modifier", gap.parent, gap.side, label
        if key not in self._names:
            number, hidden = len(self._names), self._hidden
            site = f"{escape(label)}#{number}!"
            both = f"{hidden}* {site}" if gap.side == "right" else f"{site} {hidden}*"
            self._add(key, f"m{number}", f"({hidden}#{number} {both})")
            contexts = self._modifier_contexts(gap, label)
            self._sites[f"{hidden}#{number}"], self._sites[f"{label}#{number}"] = contexts
        return self._names[key]

    def _bare_site(self, letter: str, context: Context) -> str:
        if context not in self._names:
            number, (adjoins, label, *_) = len(self._names), context
            text = f"{escape(str(label))}#{number}{'*' if adjoins else '!'}"
            self._add(context, f"{letter}{number}", text)
            self._sites[f"{label}#{number}"] = context
        return self._names[context]

    def _add(self, key: Hashable, name: str, text: str) -> None:
        self._names[key], self._trees[name] = name, text
