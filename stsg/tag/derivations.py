"""Derivations: which elementary tree is attached where."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from stsg.tag._brackets import LEAF
from stsg.tag.grammar import START, Grammar
from stsg.tag.trees import GrammarError, Kind, Node, Nodes, brackets, escape, unescape

if TYPE_CHECKING:
    from nltk import Tree

NO_PARENT = -1


class Step(NamedTuple):
    """`tree` is attached at `site` in the tree of step number `parent`."""

    parent: int
    site: str
    tree: str


@dataclass(frozen=True)
class Derivation:
    """Steps in preorder. As text, `(t1 (A#1 t2 (B#1 t3)))` has t2 at t1's node A#1, and so on."""

    steps: tuple[Step, ...]

    @classmethod
    def parse(cls, text: str) -> "Derivation":
        steps: list[Step] = []
        parents = [NO_PARENT]  # of each bracket still to come, the next one last
        tokens = zip(*brackets(text), strict=True)
        for token, arity in tokens:
            site, tree, is_step = START, token, arity != LEAF
            if is_step and steps:
                site, (tree, of_tree) = token, next(tokens, ("", 0))
                is_step, arity = arity > 0 and of_tree == LEAF, arity - 1
            if not is_step:
                raise GrammarError(
                    f"at {token!r}: a derivation is written (tree (node tree ..) (node tree ..))"
                )
            steps.append(Step(parents.pop(), unescape(site), unescape(tree)))
            parents += [len(steps) - 1] * arity
        return cls(tuple(steps))

    @classmethod
    def grow(cls, grammar: Grammar, choose: Callable[[str], str | None]) -> "Derivation":
        """Ask `choose` for the tree at each open site, depth first."""
        steps: list[Step] = []
        unfilled = [(NO_PARENT, START)]
        while unfilled:
            parent, site = unfilled.pop()
            if (tree := choose(site)) is not None:
                unfilled += [(len(steps), below) for below in reversed(grammar.open_sites(tree))]
                steps.append(Step(parent, site, tree))
        return cls(tuple(steps))

    def __str__(self) -> str:
        parts = []
        ancestors = [NO_PARENT]
        for number, step in enumerate(self.steps):
            while ancestors[-1] != step.parent:
                ancestors.pop()
                parts.append(")")
            ancestors.append(number)
            site = "#".join(map(escape, step.site.split("#")))
            parts.append(f" ({site} {escape(step.tree)}" if number else f"({escape(step.tree)}")
        return "".join(parts) + ")" * (len(ancestors) - 1)

    def choices(self, grammar: Grammar) -> Counter[tuple[str, str | None]]:
        """How often each site took each tree, or None for no adjunction."""
        counts = Counter[tuple[str, str | None]]((step.site, step.tree) for step in self.steps)
        for step, attached in zip(self.steps, self._attachments(grammar), strict=True):
            nodes = enumerate(grammar.trees[step.tree])
            counts.update((n.site, None) for place, n in nodes if n.site and place not in attached)
        return counts

    def log_probability(self, grammar: Grammar) -> float:
        return log_probability_of_choices(grammar, self.choices(grammar))

    def words(self, grammar: Grammar) -> list[str]:
        return [node.label for node in self.derived_nodes(grammar) if node.kind is Kind.WORD]

    def derived_tree(self, grammar: Grammar) -> "Tree":
        """The phrase structure, as an NLTK tree. Empty words are left out."""
        from nltk import Tree

        finished: list[Tree | str] = []
        for node in reversed(self.derived_nodes(grammar)):
            children = [finished.pop() for _ in range(node.arity)]
            kept = [child for child in children if child != ""]
            finished.append(Tree(node.label, kept) if children else node.label)
        return finished[0]

    def derived_nodes(self, grammar: Grammar) -> Nodes:
        """The phrase structure, for `format_tree`, without the grammar's hidden nodes."""
        attachments = self._attachments(grammar)
        # Each step's tree is walked once, pausing for a tree attached to it and at its own foot.
        cursors = [0] * len(self.steps)
        derived = []
        wanted = [(0, False)]  # a step's next subtree, and whether its adjunction is done
        while wanted:
            number, adjoined = wanted.pop()
            step, place = self.steps[number], cursors[number]
            node = grammar.trees[step.tree][place]
            cursors[number] += 1
            if node.kind is Kind.SUBSTITUTION:
                wanted.append((attachments[number][place], False))
            elif place in attachments[number] and not adjoined:
                cursors[number] = place
                wanted.append((attachments[number][place], False))
            elif node.kind is Kind.FOOT:
                wanted.append((step.parent, True))
            else:
                derived.append(Node(node.kind, node.label, arity=node.arity))
                wanted += [(number, False)] * node.arity
        return _without(grammar.hidden, derived) if grammar.hidden else tuple(derived)

    def _attachments(self, grammar: Grammar) -> list[dict[int, int]]:
        """For each step, the step attached at each node of its tree. Raises unless all fit."""
        attachments: list[dict[int, int]] = [{} for _ in self.steps]
        for number, step in enumerate(self.steps):
            if number:
                host, taken = self.steps[step.parent].tree, attachments[step.parent]
                places = [p for p, node in enumerate(grammar.trees[host]) if node.site == step.site]
                free = [place for place in places if place not in taken]
                if not free:
                    fault = "too many trees at" if places else "no"
                    raise GrammarError(f"tree {host} has {fault} node {step.site}")
                taken[free[0]] = number
            grammar.check_attachment(step.site, step.tree)
        for step, taken in zip(self.steps, attachments, strict=True):
            for place, node in enumerate(grammar.trees[step.tree]):
                if node.kind is Kind.SUBSTITUTION and place not in taken:
                    raise GrammarError(f"nothing is substituted at {node.site} of tree {step.tree}")
        return attachments


def _without(label: str, nodes: list[Node]) -> Nodes:
    """The children of each node with this label, but for the root, take its place."""
    kept: list[Node] = []
    widths: list[int] = []  # of each finished subtree: how many children it gives its parent
    for place, node in reversed(list(enumerate(nodes))):
        arity = sum(widths.pop() for _ in range(node.arity))
        is_left_out = node.kind is Kind.INNER and node.label == label and place > 0
        widths.append(arity if is_left_out else 1)
        kept += [] if is_left_out else [node._replace(arity=arity)]
    return tuple(reversed(kept))


def log_probability_of_choices(
    grammar: Grammar, counts: Mapping[tuple[str, str | None], float]
) -> float:
    terms = [(count, grammar.choices[site].get(tree)) for (site, tree), count in counts.items()]
    return math.fsum(count * math.log(p) if p else -math.inf for count, p in terms if count)
