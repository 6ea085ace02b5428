"""The synchronous model, written slowly and directly from its definition.

A pair is (NLTK tree, tokens, links). A state maps a node's path to its span. A rule is
(fragment, string): a fragment is (label, child..), a variable (label,) or its number.
"""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np

from stsg.synchronous.bases.lexical import LexicalConstants


def nodes(tree):
    return [path for path in tree.treepositions() if not isinstance(tree[path], str)]


def is_below(path, ancestor):
    return path[: len(ancestor)] == ancestor


def state_of(tree, spans):
    return {path: tuple(span) for path, span in zip(nodes(tree), spans, strict=True) if span[1]}


def states_of(pairs, derivations):
    spans = iter(derivations.tolist())
    return [state_of(tree, [next(spans) for _ in nodes(tree)]) for tree, *_ in pairs]


def derivations_of(pairs, states):
    spans = [
        state.get(path, (0, 0))
        for (tree, *_), state in zip(pairs, states, strict=True)
        for path in nodes(tree)
    ]
    return np.array(spans, np.uint16)


def is_valid(state):
    for (one, (a, b)), (other, (c, d)) in product(state.items(), repeat=2):
        if is_below(other, one):
            if not a <= c < d <= b:
                return False
        elif not is_below(one, other) and a < d and c < b:
            return False
    return True


def all_spans(tokens):
    return [(a, b) for a in range(len(tokens)) for b in range(a + 1, len(tokens) + 1)]


def all_states(tree, tokens):
    states = [{(): (0, len(tokens))}]
    for path in nodes(tree)[1:]:
        grown = (state | {path: span} for state in states for span in all_spans(tokens))
        states += list(filter(is_valid, grown))
    return states


def ghkm(tree, tokens, links):
    leaves = tree.treepositions("leaves")
    state = {(): (0, len(tokens))}
    for path in nodes(tree)[1:]:
        inside = [i for i, j in links if is_below(leaves[j], path)]
        outside = [i for i, j in links if not is_below(leaves[j], path)]
        if inside and not any(min(inside) <= i <= max(inside) for i in outside):
            state[path] = (min(inside), max(inside) + 1)
    return state


def rule_at(tree, tokens, state, root, joined=()):
    """The rule at `root`, joined with those at the nodes in `joined`."""
    variables = []

    def fragment(path):
        if isinstance(tree[path], str):
            return tree[path]
        if path != root and path in state and path not in joined:
            variables.append(state[path])
            return (tree[path].label(),)
        return (tree[path].label(), *(fragment((*path, k)) for k in range(len(tree[path]))))

    left, string = fragment(root), []
    for position in range(*state[root]):
        covering = [k for k, (a, b) in enumerate(variables) if a <= position < b]
        if not covering:
            string.append(tokens[position])
        elif variables[covering[0]][0] == position:
            string.append(covering[0])
    return left, tuple(string)


def count_rules(pairs, states):
    return Counter(
        rule_at(tree, tokens, state, root)
        for (tree, tokens, *_), state in zip(pairs, states, strict=True)
        for root in state
    )


def leaves_of(fragment):
    if isinstance(fragment, str) or len(fragment) == 1:
        return [fragment]
    return [leaf for child in fragment[1:] for leaf in leaves_of(child)]


def words_of(symbols):
    return [symbol for symbol in symbols if isinstance(symbol, str)]


def expansions(fragment):
    """(label, child labels or word) for each expanded node."""
    label, *children = fragment
    if children and isinstance(children[0], str):
        return [(label, children[0])]
    below = [each for child in children for each in expansions(child)]
    return [(label, tuple(child[0] for child in children)), *below] if children else []


def as_fragment(tree):
    return tree if isinstance(tree, str) else (tree.label(), *map(as_fragment, tree))


def log_placement(string):
    return math.lgamma(len(words_of(string)) + 1) - math.lgamma(len(string) + 1)


def productions(pairs, family):
    """Every production of the trees; given `family`, once more with that on its left."""
    used = [each for tree, *_ in pairs for each in expansions(as_fragment(tree))]
    return used + [(family(label), below) for label, below in used if family]


def paper_base(pairs, family=None):
    used = productions(pairs, family)
    labels = {label for label, _ in productions(pairs, None)}
    tags = {label for label, below in used if isinstance(below, str)}
    phrases = {label for label, below in used if not isinstance(below, str)}
    tree_words = {word for tree, *_ in pairs for word in tree.leaves()}
    string_words = {word for _, tokens, *_ in pairs for word in tokens}

    def log_base(rule):
        factors = [0.5] + [0.5 / len(string_words)] * len(words_of(rule[1]))
        for label, below in expansions(rule[0]):
            factors += [0.5] * (label in tags & phrases)
            if isinstance(below, str):
                factors.append(1 / len(tree_words))
            else:
                factors += [0.5 * 0.5 / len(labels)] * len(below)
        return sum(map(math.log, factors)) + log_placement(rule[1])

    return log_base


def word_translation(pairs, smoothing=LexicalConstants.smoothing):
    seen = Counter(word for _, tokens, _ in pairs for word in tokens)
    linked = Counter()
    for tree, tokens, links in pairs:
        for i, word in enumerate(tokens):
            partners = [tree.leaves()[j] for at, j in links if at == i]
            linked.update((given, word) for given in partners or [None])

    def t(word, given):
        total = sum(count for (each, _), count in linked.items() if each == given)
        prior = smoothing * seen[word] / seen.total()
        return (linked[given, word] + prior) / (total + smoothing)

    return t


def lexical_base(pairs, family=None, constants=LexicalConstants()):
    used = Counter(productions(pairs, family))
    labels = Counter(label for label, _ in used.elements())
    seen = Counter(word for _, tokens, _ in pairs for word in tokens)
    ratio = seen.total() / sum(len(tree.leaves()) for tree, *_ in pairs)
    t = word_translation(pairs, constants.smoothing)

    def log_base(rule):
        given, words = words_of(leaves_of(rule[0])), words_of(rule[1])
        mean = constants.free_words + constants.words_per_word * ratio * len(given)
        total = len(words) * math.log(mean) - mean - math.lgamma(len(words) + 1)
        for label, below in expansions(rule[0]):
            coins = 0 if isinstance(below, str) else len(below)
            total += math.log(used[label, below] / labels[label] * 0.5**coins)
        for word in words:
            lexical = np.mean([t(word, each) for each in given or [None]])
            share = constants.null_share
            total += math.log((1 - share) * lexical + share * t(word, None))
        return total + log_placement(rule[1])

    return log_base


def log_joint(counts, log_base, alpha):
    """Draws the rules one by one. `alpha` gives each label's concentration."""
    total, drawn = 0.0, Counter()
    for rule, count in counts.items():
        label = rule[0][0]
        log_prior = math.log(alpha(label)) + log_base(rule)
        for earlier in range(count):
            total += math.log(earlier + math.exp(log_prior)) if earlier else log_prior
            total -= math.log(drawn[label] + alpha(label))
            drawn[label] += 1
    return total


def joined_rules(tree, tokens, state, limits, shape):
    """Every minimal and joined rule of one derivation."""

    def parent(path):
        return max((each for each in state if each != path and is_below(path, each)), key=len)

    for root in state:
        below = sorted(path for path in state if path != root and is_below(path, root))
        forced = [] if shape.unary else [path for path in below if state[path] == state[root]]
        choices = [[]]
        for path in below[len(forced) :]:
            choices += [[*c, path] for c in choices if parent(path) in [root, *forced, *c]]
        for chosen in choices:
            fragment, string = rule_at(tree, tokens, state, root, forced + chosen)
            leaves = leaves_of(fragment)
            variables = len(string) - len(words_of(string))
            fits = max(len(words_of(leaves)), len(words_of(string))) <= limits.words
            few = len(chosen) < limits.rules
            if not shape.adjacent and any(not words_of(two) for two in pairwise(string)):
                continue
            if not chosen or (fits and few and variables <= limits.variables):
                yield ((fragment[0], *leaves) if shape.flat else fragment), string


def rule_links(tree, tokens, links, state, root):
    """The minimal rule's links, as (leaf, symbol): both count words and variables."""
    below = [path for path in state if path != root and is_below(path, root)]
    variables = [p for p in below if not any(p != q and is_below(p, q) for q in below)]
    words = tree.treepositions("leaves")
    own = [w for w in words if is_below(w, root) and not any(is_below(w, v) for v in variables)]
    leaves = sorted(variables + own)
    covered = {position for path in variables for position in range(*state[path])}
    free = set(range(*state[root])) - covered
    symbols = sorted(free | {state[path][0] for path in variables})
    return [
        (leaves.index(words[j]), symbols.index(i))
        for i, j in links
        if i in free and words[j] in own
    ]


def link_counts(pairs):
    """By linked (tree word, string word); and by (side, word, whether it has a link)."""
    together, occurrences = Counter(), Counter()
    for tree, tokens, links in pairs:
        together.update((tree.leaves()[j], tokens[i]) for i, j in links)
        for side, words, end in ("string", tokens, 0), ("tree", tree.leaves(), 1):
            linked = {link[end] for link in links}
            occurrences.update((side, word, k in linked) for k, word in enumerate(words))
    return together, occurrences
